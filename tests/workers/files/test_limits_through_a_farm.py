import gzip

import pytest

from tests.support.farm import Farm
from tests.workers.files.samples import FEED_FORMS, long_feed, pdf

LIMIT = 300_000
UNTYPED = "application/octet-stream"


@pytest.fixture(scope="module")
def small_farm(tmp_path_factory):
    config = f"[fetch]\nmax_file_bytes = {LIMIT}\nmax_page_bytes = {LIMIT}"
    farm = Farm(tmp_path_factory.mktemp("small"), config=config)
    yield farm
    farm.stop()


def serve(site, text, transfer="plain"):
    body = text.encode()

    def chunked(exchange):
        exchange.start(headers={"Content-Type": UNTYPED, "Transfer-Encoding": "chunked"})
        for at in range(0, len(body), 50_000):
            chunk = body[at : at + 50_000]
            exchange.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        exchange.wfile.write(b"0\r\n\r\n")

    if transfer == "gzip":
        headers = {"Content-Type": UNTYPED, "Content-Encoding": "gzip"}
        return site.page(gzip.compress(body), headers=headers)
    return site.route(chunked) if transfer == "chunked" else site.file(body, UNTYPED)


def ids(reply):
    return [int(entry["id"]) for entry in reply["entries"]]


@pytest.mark.parametrize("form", FEED_FORMS)
@pytest.mark.parametrize(("transfer", "step"), [("plain", 1), ("gzip", 1), ("chunked", -1)])
def test_a_feed_over_the_page_limit_gives_its_newest_entries(farm, site, form, transfer, step):
    feed = long_feed(form, range(2000)[::step], "word " * 600)

    reply = farm.extract(serve(site, feed, transfer))

    assert ids(reply) == list(range(1900, 2000)[::step])
    assert reply["truncated"] == ["max_entries"]


def test_unclosed_tags_lose_no_entries(farm, site):
    reply = farm.extract(serve(site, long_feed("rss", range(50), "a<br>" * 20)))

    assert ids(reply) == list(range(50))
    assert "truncated" not in reply


@pytest.mark.parametrize("form", FEED_FORMS)
@pytest.mark.parametrize("transfer", ["plain", "gzip", "chunked"])
def test_a_feed_over_the_file_limit_says_so(small_farm, site, form, transfer):
    feed = long_feed(form, range(50), "é" * 5000)

    reply = small_farm.extract(serve(site, feed, transfer))

    assert (reply["title"], ids(reply)) == ("Café notes", list(range(29)))
    assert reply["truncated"] == ["max_file_bytes"]


@pytest.mark.parametrize("excess", [0, 1])
@pytest.mark.parametrize(
    ("start", "limit"),
    [
        ("<title>Tides</title><p>High water.", "max_page_bytes"),
        ("<rss><channel><title>Tides</title></channel></rss>", "max_file_bytes"),
    ],
)
def test_only_a_body_longer_than_its_limit_is_truncated(small_farm, site, start, limit, excess):
    url = serve(site, start.ljust(LIMIT + excess), "chunked")

    for path in "/1/extract", "/1/preview", "/2/objectify":
        reply = small_farm.get(path, url=url).json
        assert (reply["title"], reply.get("truncated", [])) == ("Tides", [limit] * excess)


def test_a_pdf_over_the_file_limit_says_so(small_farm, site):
    reply = small_farm.extract(site.file(pdf(Title="Tides").ljust(LIMIT + 1), UNTYPED, "/a.pdf"))

    assert (reply["title"], reply["truncated"]) == ("a.pdf", ["max_file_bytes"])


@pytest.mark.parametrize(
    ("kind", "start", "row"),
    [
        ("xml", "<urlset>", "<url><loc>/feed</loc></url>"),
        ("xml", "<rdf:RDF>", "<rdf:Description/>"),
        ("json", "[", '{"content_html": "a"},'),
        ("json", '{"items": [', '{"id": 1, "price": 2},'),
    ],
)
def test_data_that_is_not_a_feed_is_answered_from_its_start(farm, site, kind, start, row):
    def never_ending(exchange):
        exchange.start(headers={"Content-Type": f"application/{kind}", "Content-Length": "9000000"})
        exchange.wfile.write((start + row * 10_000).encode())
        site.closing.wait()

    reply = farm.extract(site.route(never_ending))

    assert (reply["type"], reply["entries"], reply.get("truncated")) == (kind, [], None)
