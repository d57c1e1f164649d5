"""POST /1/oembed and /1/extract read a page that the caller holds."""

import asyncio
import gzip
import http.client
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest

import unfurld
from tests.library.support import LOOPBACK, article, held_page, with_image
from tests.support.farm import Reply
from tests.support.waiting import wait_until
from unfurld.errors import Failure
from unfurld.frontends.endpoints.supplied_pages import SuppliedPages
from unfurld.frontends.resolve.lookup import Caller
from unfurld.settings import Settings
from unfurld.settings.api import ApiSettings


def post(farm, path, body, headers=None, **arguments):
    with closing(http.client.HTTPConnection("127.0.0.1", farm.port, timeout=40)) as connection:
        body = body.encode() if isinstance(body, str) else body
        connection.request("POST", f"{path}?{urlencode(arguments)}", body, headers or {})
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read())


def test_it_gives_what_the_library_gives_and_fetches_nothing(farm, site):
    url, html = f"{site.base}/post#top", article(head=with_image(site.image()))

    reply = post(farm, "/1/extract", html, url=url, content_format="text")

    assert reply.json == unfurld.extract(url, html=html, content_format="text", settings=LOOPBACK)
    assert (reply.headers["Cache-Control"], reply.headers["ETag"]) == ("no-store", None)
    assert site.connections == 0


def test_it_neither_reads_nor_fills_any_cache(farm, site):
    url = site.page(article("Public"))

    titles = [post(farm, "/1/oembed", article("Secret 1"), url=url).json["title"]]
    titles += [farm.oembed(url)["title"] for _ in range(3)]  # These reach the reply cache.
    titles += [
        post(farm, "/1/oembed", article(f"Secret {n}"), url=url).json["title"] for n in (2, 3)
    ]
    titles += [farm.oembed(url)["title"]]

    assert titles == ["Secret 1", "Public", "Public", "Public", "Secret 2", "Secret 3", "Public"]


def test_it_does_not_join_a_fetch_of_the_same_url(farm, site):
    url, release = held_page(site)

    with ThreadPoolExecutor() as threads:
        fetched = threads.submit(farm.oembed, url)
        wait_until(lambda: site.hits(url))
        posted = post(farm, "/1/oembed", article("Secret"), url=url).json
        release.set()

    assert (posted["title"], fetched.result()["title"]) == ("Secret", "Held")


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        ("<title>Приливы</title>", {"Content-Type": "application/x-www-form-urlencoded"}),
        ("<title>Приливы</title>".encode("koi8-r"), {"Content-Type": "text/plain; charset=koi8-r"}),
        (gzip.compress(article("Приливы").encode(), mtime=0), {"Content-Encoding": "gzip"}),
        ([b"<title>", "Приливы</title>".encode()], {}),
    ],
    ids=["curl's default type", "charset", "gzip", "chunked"],
)
def test_the_body_may_come_as_any_client_sends_it(farm, body, headers):
    reply = post(farm, "/1/oembed", body, headers, url="https://example.test/")

    assert (reply.json["type"], reply.json["title"]) == ("link", "Приливы")


@pytest.mark.parametrize(
    ("body", "headers", "arguments", "message"),
    [
        ("", {}, {"url": "https://example.test/"}, "is empty"),
        ("<p>", {}, {}, "url="),
        ("<p>", {}, {"urls": "https://example.test/"}, "not as urls="),
        ("<p>", {}, {"url": "file:///saved.html"}, "Only http"),
        ("<p>", {"Content-Encoding": "gzip"}, {"url": "example.test"}, "cannot be decompressed"),
        ("--a", {"Content-Type": "multipart/form-data"}, {"url": "example.test"}, "not in a form"),
        ("", {"Content-Length": "20000001"}, {"url": "example.test"}, "longer than 20000000"),
    ],
)
def test_a_bad_request_is_explained(farm, body, headers, arguments, message):
    reply = post(farm, "/1/oembed", body, headers, **arguments)

    assert reply.status == 400 and message in reply.json["error_message"]


def test_a_compressed_page_is_read_only_up_to_the_page_limit(farm):
    bomb = gzip.compress(f"{article()}<!--{' ' * 6_000_000}".encode(), 1)

    reply = post(farm, "/1/extract", bomb, {"Content-Encoding": "gzip"}, url="example.test")

    assert (reply.json["title"], reply.json["truncated"]) == ("Tide tables", ["max_page_bytes"])


async def test_one_callers_waiting_pages_cannot_fill_the_frontend():
    settings = Settings(api=ApiSettings(max_buffered_bytes=1000))
    silent_workers = SimpleNamespace(submit=lambda *_: None, recent_refusal=lambda *_: None)
    pages = SuppliedPages(SimpleNamespace(settings=settings, dispatcher=silent_workers))
    request = SimpleNamespace(is_batch=False, headers={}, body=b"x" * 300)

    reads = [
        asyncio.create_task(pages.read(request, "https://example.test/", "card", Caller(name)))
        for name in ("busy", "busy", "busy", "other")
    ]
    with pytest.raises(Failure, match="Too many pages"):
        await reads[2]

    assert [read.cancel() for read in reads] == [True, True, False, True]


@pytest.mark.slow
def test_an_address_on_a_blocklist_gets_no_card(start_farm, tmp_path):
    (tmp_path / "phishing.txt").write_text("listed.test\n")
    farm = start_farm(config=f'[fetch]\nphishing_lists = ["{tmp_path}/phishing.txt"]')

    card = post(farm, "/1/oembed", article(), url="https://listed.test/a")
    listed = post(farm, "/1/extract", article(), url="https://listed.test/a").json
    other = post(farm, "/1/extract", article(), url="https://other.test/a").json

    assert (card.status, card.headers["X-Error-Cause"]) == (404, "phishing")
    assert (listed["safe"], listed["title"], listed["content"]) == (False, None, None)
    assert (other["safe"], other["safe_checked"], other["title"]) == (True, True, "Tide tables")
