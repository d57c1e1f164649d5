import io
import json
import struct
from datetime import datetime, timedelta

from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

RSS = """<?xml version="1.0" encoding="UTF-8"?>
<rss version="2.0" xmlns:dc="http://purl.org/dc/elements/1.1/"
     xmlns:atom="http://www.w3.org/2005/Atom" xmlns:media="http://search.yahoo.com/mrss/">
<channel>
  <atom:link rel="self" href="/feed"/>
  <title>Café notes</title>
  <description>Weekly &amp; short.</description>
  <managingEditor>ann@example.test (Ann Lee)</managingEditor>
  <item>
    <media:title>A photo</media:title>
    <title>Slugs again</title>
    <link>/slugs</link>
    <guid isPermaLink="false">n1</guid>
    <description><![CDATA[<p>They found</p><p>the <b>let</b>tuce.</p>]]></description>
    <dc:creator>Bo Ray</dc:creator>
    <pubDate>Fri, 24 Aug 2012 02:00:00 +0200</pubDate>
  </item>
</channel>
</rss>"""

RDF = """<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
    xmlns="http://purl.org/rss/1.0/" xmlns:d="http://purl.org/dc/elements/1.1/">
<channel><title>Café notes</title><description>Weekly &amp; short.</description>
  <d:creator>Ann Lee</d:creator></channel>
<item><title>Slugs again</title><link>/slugs</link><d:creator>Bo Ray</d:creator>
  <description>They found the lettuce.</description><d:date>2012-08-24</d:date></item>
</rdf:RDF>"""

ATOM = """<?xml version="1.0"?>
<feed xmlns="http://www.w3.org/2005/Atom">
  <title>Café notes</title>
  <subtitle type="html">Weekly &amp;amp; short.</subtitle>
  <author><name>Ann Lee</name></author>
  <entry>
    <id>n1</id>
    <title type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml">Slugs <b>again</b></div></title>
    <link rel="edit" href="/edit"/><link href="/slugs"/>
    <summary>They found the lettuce.</summary>
    <author><name>Bo Ray</name></author>
    <updated>2020-01-01T00:00:00Z</updated><published>2012-08-24T00:00:00Z</published>
  </entry>
</feed>"""

JSON_FEED = json.dumps(
    {
        "title": "Café notes",
        "description": "Weekly & short.",
        "author": {"name": "Ann Lee"},
        "items": [
            {
                "id": 1,
                "title": "Slugs again",
                "url": "/slugs",
                "content_html": "<p>They found the lettuce.</p><script>x()</script>",
                "authors": [{"name": "Bo Ray"}],
                "date_published": "2012-08-24T00:00:00Z",
            }
        ],
        "version": "https://jsonfeed.org/version/1.1",
    },
    ensure_ascii=False,
)


def _dictionary(members):
    return DictionaryObject({NameObject(key): value for key, value in members.items()})


def pdf(password=None, xmp=None, text="", outline=(), algorithm=None, **metadata):
    """`text` has the first page's text operators. `outline` lists each root with its children."""
    writer, out = PdfWriter(), io.BytesIO()
    page = writer.add_blank_page(600, 800)
    if text:
        names = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
        font = _dictionary({key: NameObject(value) for key, value in names.items()})
        page[NameObject("/Resources")] = _dictionary({"/Font": _dictionary({"/F": font})})
        content = ContentStream(None, writer)
        content.set_data(f"BT 70 700 Td {text} ET".encode())
        page.replace_contents(content)
    for title, *children in outline:
        root = writer.add_outline_item(title=title, page_number=0)
        for child in children:
            writer.add_outline_item(title=child, page_number=0, parent=root)
    writer.add_metadata({f"/{name}": value for name, value in metadata.items()})
    if xmp:
        writer.xmp_metadata = xmp.encode()
    if password is not None:
        writer.encrypt(password, "owner", algorithm=algorithm)
    writer.write(out)
    return out.getvalue()


def mp4(width=1920, height=1080, sideways=False):
    matrix = (0, 1 << 16, 0, -(1 << 16), 0) if sideways else (1 << 16, 0, 0, 0, 1 << 16)
    track = struct.pack(">I4s40x5i16xII", 92, b"tkhd", *matrix, width << 16, height << 16)
    return b"\0\0\0\x14ftypisom\0\0\0\0mp41\0\0\0\x6cmoov\0\0\0\x64trak" + track


# Each form has a start, a template for one entry, a separator and an end.
_LONG_FEEDS = {
    "rss": (
        "<rss><channel><title>Café notes</title>",
        "<item><guid>{id}</guid><description>{text}</description><title>Entry {id}</title>"
        "<pubDate>{date:%a, %d %b %Y %H:%M:%S} GMT</pubDate></item>",
        "\n",
        "</channel></rss>",
    ),
    "rdf": (
        RDF.partition("<item>")[0],
        "<item><guid>{id}</guid><description>{text}</description><title>Entry {id}</title>"
        "<d:date>{date:%FT%TZ}</d:date></item>",
        "\n",
        "</rdf:RDF>",
    ),
    "atom": (
        ATOM.partition("<entry>")[0],
        '<entry><id>{id}</id><content type="html">{text}</content><title>Entry {id}</title>'
        "<updated>{date:%FT%TZ}</updated></entry>",
        "\n",
        "</feed>",
    ),
    "json": (
        '{"version": "https://jsonfeed.org/version/1.1", "title": "Café notes", "items": [',
        '{{"id": "{id}", "content_html": "{text}", "title": "Entry {id}", '
        '"date_published": "{date:%FT%TZ}"}}',
        ",\n",
        "]}",
    ),
}
FEED_FORMS = list(_LONG_FEEDS)


def long_feed(form, ids, text="Words."):
    """An entry with a higher id is newer. `text` is inserted without being escaped."""
    start, entry, separator, end = _LONG_FEEDS[form]
    entries = (
        entry.format(id=n, text=text, date=datetime(2020, 1, 1) + timedelta(hours=n)) for n in ids
    )
    return start + separator.join(entries) + end
