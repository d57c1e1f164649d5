"""The seed corpus for each fuzz target, and the mutator that splices edge cases into it."""

import json
import re
import zlib
from compression import zstd

import brotli
from msgspec import msgpack

from tests.fuzz.invariants import URL
from tests.fuzz.sites import SITE_SEEDS
from tests.fuzz.targets import RECORD
from tests.workers.extract.reading import PROSE, UTF_8, linked, page, tags
from tests.workers.files import samples as files
from tests.workers.images.samples import SVG, encoded, halves
from unfurld import wire
from unfurld.cache import entries
from unfurld.records import Redirects, Transform

EDGE_CASES = [
    *(piece.encode() for piece in "² ٣ İ ß \u2028 \ufeff \uffff \xa0 😀 é".split(" ")),
    *rb"""\ud800 \u0000 &#xD800; &#0; &#1; &#99999999999; &amp; &lt; %00 %ud800 %ff %0d%0a 1e999
    NaN null true [] {} -1 0 99999999999999999999 0000-00-00 9999-12-31T23:59:60-23:59 +99:99
    javascript:x //a:b@c/ http://[ http://xn--/ <!-- --> <![CDATA[ ]]> <script> </script> <svg>
    </head> <body> <frameset> <template> <table> <pre> " ' = < > # ? & , ; utf-16
    utf-7 hex idna punycode unicode_escape rot13 undefined onload=x
    1.5e308 0001-01-01 24:61""".split(),
    *(b"\0", b"\x0b", b"\x0c", b"\r\n", b" ", b"\xff\xfe", b"\xed\xa0\x80", b"\xff" * 4, b"9" * 40),
]

_VALUE_PATTERNS = [
    re.compile(pattern)
    for pattern in (rb'"([^"<>]*)"', rb">([^<]*)<", rb"=([^&\s]*)", rb"(\d+)", rb"(\w+)", rb"(.?)")
]


def spliced(data, random):
    """Put a piece in place of a whole value, or beside one, so that the rest still parses."""
    spans = [found.span(1) for found in random.choice(_VALUE_PATTERNS).finditer(data)] or [(0, 0)]
    start, end = random.choice(spans)
    piece = random.choice(
        [random.choice(EDGE_CASES)] * 4 + [b"", data[slice(*random.choice(spans))]]
    )
    start, end = random.choice([(start, end), (start, end), (start, start), (end, end)])
    rest = data[end:] if random.random() < 0.95 else b""
    return data[:start] + piece * random.choice((1, 1, 1, 1, 2, 200)) + rest


_JSON_LD = {
    "@type": ["NewsArticle", "Event", "Place"],
    "headline": "Pruning pears",
    "author": [{"@type": "Person", "name": "Ann Lee", "url": "/ann"}],
    "image": {"url": "/pear.jpg", "width": 800, "height": "420"},
    "datePublished": "2024-02-03T04:05:06+01:00",
    "startDate": "2024-02-03",
    "location": {"name": "Orchard", "geo": {"latitude": 51.5, "longitude": "-0.1"}},
}
_BODY = (
    '<article><h1>Pruning pears</h1><p class="byline">By <a rel="author" href="/ann">Ann Lee</a>'
    ' <time datetime="2024-02-03">3 February 2024, 4:05 pm EST</time></p><figure><img src="/a.jpg"'
    f' srcset="/b.jpg 900w" width="600"><figcaption>A tree</figcaption></figure>{PROSE}'
    '<iframe src="https://www.youtube.com/embed/abcdefghijk"></iframe></article>'
)
_HEADS = [
    '<meta charset="utf-8"><title>Pears | Orchard</title><base href="/x/"><!-- <body> -->'
    '<link rel="icon" sizes="32x32" href="i.png"><script>"</head>"</script>'
    '<link rel="alternate" type="application/json+oembed" href="/oembed?url=a">',
    tags(og_title="Pears", og_image="/p.jpg", og_image_width="800", og_description="In winter.")
    + tags(twitter_player="https://v.test/1", twitter_player_width="640", al_ios_url="a://b"),
    linked(json.dumps(_JSON_LD)),
    '<meta http-equiv="refresh" content="0; url=/next">',
    '<script>var to = "https:\\/\\/news.test/a?b=1"; location.href = to + location.hash;</script>',
    "<script>window.opener = null; window.location.replace('/next')</script>",
]
_PAGES = [f"{UTF_8}\n{page(head, body)}" for head in _HEADS for body in ("", _BODY)]
_REPLY = {
    "title": "Pears",
    "author_name": "Ann",
    "author_url": "/ann",
    "url": "https://v.test/a.jpg",
    "thumbnail_url": "//v.test/t.jpg",
    "width": 640,
    "height": "360",
    "cache_age": 60,
    "html": "<iframe src='https://player.vimeo.com/video/1' style='width:640px'></iframe>",
}
_JOB_RESULT = wire.JobResult(wire.Unfurled(RECORD, Redirects(hops=[URL]), True), 1.0, 2.0, "policy")
_TASKS = wire.Unfurl(URL), wire.Display(URL, Transform(width=9))
_STORED = msgpack.encode({"type": "record", "record": RECORD})

_SEEDS = {
    "http": [
        "GET /echo?url=é HTTP/1.1\r\nHost: a\r\nA: b\r\nA:\r\n\r\nHEAD /later HTTP/1.0\r\n\r\n",
        "POST /echo HTTP/1.1\r\nContent-Length: 3\r\nExpect: 100-continue\r\n\r\nabc\r\n" * 2,
        "POST /echo HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\nA: b\r\n\r\n" * 2,
        "GET /later HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n\r\n" * 2,
    ],
    "query": [
        "url=a.test%2F%u00e9%23t%3D1m2s&maxwidth=300&maxheight=200&autoplay=true&chars=9&format=xml",
        "urls=http://a.test,b&callback=f&frame=true&secure=1&lang=pt-BR&words=2&width=9&nostyle=1",
        "image_method=fill&image_width=9&image_height=9&image_color=fff&image_error_url=x&height=5",
    ],
    "url": [
        "https://Bücher.test:8443/a/../b c?utm_source=x&q=1#t=5",
        "[::ffff:1.2.3.4]/?fbclid",
        '</oembed>; rel=alternate; type="application/json+oembed"',
    ],
    "card": _PAGES,
    "article": _PAGES,
    "file": [
        *(f"text/xml\n{feed}" for feed in (files.RSS, files.RDF, files.ATOM)),
        f"application/json\n{files.JSON_FEED}",
        *(
            "\n" + files.long_feed(form, range(3), "<p>a<br><img src=a> & <!--b--></i>")[:-40]
            for form in files.FEED_FORMS
        ),
        "\n<rss><channel>" + "<item><guid>1</guid></item>" * 101,
        "text/plain; charset=utf-8\nSome words.",
        "text/html\n<b>Warning</b>: an old call<br>" + files.RSS,
        b"\n" + files.mp4(),
        b"\n" + files.pdf(Title="Pears", Author="Ann"),
    ],
    "oembed": [
        *(f"\n{json.dumps(_REPLY | {'type': kind})}" for kind in ("video", "rich", "photo")),
        "text/xml\n<oembed><type>link</type><title>Pears &eacute;</title></oembed>",
    ],
    "image": [
        *(encoded(halves(32, 16), form, 6) for form in ("JPEG", "PNG", "WEBP", "AVIF")),
        *(encoded(halves(32, 16), form) for form in ("GIF", "ICO", "BMP", "TIFF")),
        encoded(halves(80, 80), "JPEG", progressive=True),
        SVG % (b'width="3cm" viewBox="0 0 4 2.5"', b"<script/>"),
    ],
    "site": SITE_SEEDS,
    "blocklist": ['# A list\nhttp://a.test/b?c\n0.0.0.0 d.test\ne.test/f\n"1","https://g.test/"\n'],
    "inflating": [
        PROSE,
        zlib.compress(PROSE.encode(), 9, 31),
        brotli.compress(PROSE.encode()),
        zstd.compress(PROSE.encode()),
    ],
    "url_list": [
        "# Mine\r\nhttps://a.test/1,2\r\n\r\nb.test\r\n".encode("utf-16"),
        'Export\ntitle;url\n"One;\n""1""";https://a.test/\n;\nTwo;\n',
        "1\thttps://a.test/\tOne, two\n",
    ],
    "message": [
        msgpack.encode([wire.Job(1, b"1:", task, "someone", 1.0, 2.0) for task in _TASKS]),
        msgpack.encode([wire.JobReply(1, 2, _JOB_RESULT), wire.Heartbeat(1, False)]),
    ],
    "stored": [
        _STORED,
        entries.encode("key", entries.StoredEntry(entries.Entry("page", _STORED, 1, 2, 3), 1, 3))[
            :-4
        ],
    ],
}
SEEDS = {
    name: [seed.encode() if isinstance(seed, str) else seed for seed in seeds]
    for name, seeds in _SEEDS.items()
}
