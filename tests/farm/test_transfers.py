"""Where libcurl, left to itself, would not do as a browser does."""

import asyncio
import gzip
import subprocess
from contextlib import closing

import psutil
import pytest

from tests.support.needs import program
from tests.support.waiting import wait_until
from tests.support.web import Authority
from unfurld.errors import Cause, Failure
from unfurld.settings import Settings
from unfurld.settings.fetch import FetchSettings
from unfurld.workers.fetch import curl_handles
from unfurld.workers.fetch.curl_client import CurlClient
from unfurld.workers.fetch.redirects import RedirectChain
from unfurld.workers.queueing.ticket import Ticket

OK = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
MOVED = b"HTTP/1.1 302 Found\r\nLocation: /next\r\n"


@pytest.fixture
async def start_client(dns):
    clients = []

    def start(**options):
        fetch = FetchSettings(nameservers=(f"127.0.0.1:{dns.server_address[1]}",), **options)
        clients.append(CurlClient(Settings(allow_network=("127.0.0.0/8",), fetch=fetch)))
        return clients[-1]

    yield start
    for client in clients:
        await client.close()


@pytest.fixture
def authority(tmp_path, monkeypatch):
    authority = Authority(tmp_path)
    monkeypatch.setenv("SSL_CERT_FILE", authority.env["SSL_CERT_FILE"])
    return authority


def raw(site, reply, stall=False):
    def send(exchange):
        exchange.wfile.write(reply)
        exchange.close_connection = True
        if stall:
            site.closing.wait()

    return site.route(send)


async def get(client, url):
    async with asyncio.timeout(20):
        with closing(RedirectChain(client, Ticket("", 1, 1), url, {})) as chain:
            return await (await chain.open()).read(1000)


@pytest.mark.parametrize(
    "reply",
    [
        OK + b"Transfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\nContent-Encoding: gzip\r\n\r\n",
        b"HTTP/1.1 103 Early Hints\r\nContent-Encoding: gzip\r\n\r\n" + OK + b"\r\nhi",
        OK + b"Content-Encoding: none, UTF-8\r\n\r\nhi",
        OK + b"Content-Encoding: identity, x-gzip\r\n\r\n" + gzip.compress(b"hi", mtime=0),
    ],
    ids=["trailer", "interim", "no coding", "one coding"],
)
async def test_only_a_real_coding_in_the_final_head_counts(start_client, site, reply):
    assert await get(start_client(), raw(site, reply)) == b"hi"


@pytest.mark.parametrize("stall", [False, True])
async def test_a_redirect_is_followed_though_its_body_never_comes(start_client, site, stall):
    site.page("hi", "/next")

    assert (
        await get(start_client(), raw(site, MOVED + b"Content-Length: 9\r\n\r\n", stall)) == b"hi"
    )


async def test_a_reply_that_ends_within_its_headers_is_not_an_empty_page(start_client, site):
    with pytest.raises(Failure, match="within its headers"):
        await get(start_client(), raw(site, OK))


async def test_closing_tls_abruptly_ends_a_body_unless_it_declared_more(
    start_client, start_site, authority
):
    client, site = start_client(), start_site(tls=authority.context("127.0.0.1"))

    assert await get(client, raw(site, OK + b"\r\nhi")) == b"hi"
    with pytest.raises(Failure):
        await get(client, raw(site, OK + b"Content-Length: 9\r\n\r\nhi"))


async def test_escapes_in_a_path_are_sent_as_they_were_spelled(start_client, site):
    assert await get(start_client(), site.page("hi", "/caf%c3%A9")) == b"hi"


@pytest.mark.parametrize("host", [".", "1..", "127.0.0.1.."])
async def test_digits_and_dots_that_are_no_address_are_an_unknown_name(start_client, dns, host):
    dns.names[""] = list
    with pytest.raises(Failure) as failed:
        await get(start_client(), f"http://{host}/")

    assert failed.value.cause is Cause.DNS


async def test_a_kept_connection_that_dies_at_its_next_use_is_replaced(start_client, site):
    def once(exchange):
        exchange.reply("hi")
        exchange.rfile.readline()
        exchange.close_connection = True

    client, url = start_client(), site.route(once)

    assert [await get(client, url) for _ in range(3)] == [b"hi"] * 3


async def test_a_connection_in_constant_use_is_not_kept_for_ever(start_client, site, monkeypatch):
    monkeypatch.setattr(curl_handles, "_MAX_CONNECTION_SECONDS", 1)
    client, url = start_client(), site.page("hi")

    async with asyncio.timeout(20):
        while site.connections < 2:
            assert await get(client, url) == b"hi"
            await asyncio.sleep(0.1)


async def test_a_large_download_is_paused_until_its_memory_is_free(start_client, site):
    client, body = start_client(max_held_bytes=1), bytes(range(256)) * 20_000
    url = site.file(body, "application/octet-stream")
    first, second = [await client.open(Ticket("", 1, 1), url, {}) for _ in range(2)]

    with closing(first), closing(second):
        reading = [asyncio.create_task(each.whole(len(body))) for each in (first, second)]
        assert await reading[0] == body
        assert sum(map(len, second._chunks)) < 1_000_000
        first.close()
        assert await reading[1] == body


async def test_a_paused_http2_download_can_be_cut_off_as_it_resumes(
    start_client, http2, tmp_path, monkeypatch
):
    base, env = http2
    monkeypatch.setenv("SSL_CERT_FILE", env["SSL_CERT_FILE"])
    client, log = start_client(max_page_bytes=1, max_file_bytes=600_000), tmp_path / "access.log"
    (tmp_path / "large").write_bytes(bytes(900_000))

    with closing(await client.open(Ticket("", 1, 1), f"{base}/files/large", {})) as download:
        await asyncio.to_thread(wait_until, log.read_text)
        # This shares the connection, so the whole file has reached libcurl when it is answered.
        await get(client, f"{base}/")

        assert await download.read(600_001) == bytes(600_001)


async def test_a_folder_of_certificates_is_trusted(
    start_client, start_site, authority, tmp_path, monkeypatch
):
    await asyncio.to_thread(subprocess.check_call, [program("openssl"), "rehash", tmp_path])
    monkeypatch.delenv("SSL_CERT_FILE")
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    site = start_site(tls=authority.context("127.0.0.1"))

    assert await get(start_client(), site.page("hi")) == b"hi"


async def test_a_proxy_behind_tls_is_verified_like_a_site(start_client, start_site, authority):
    proxy = start_site(tls=authority.context("127.0.0.1"))
    proxy.page("hi", "http://orchard.test/")

    assert await get(start_client(proxy=proxy.base), "http://orchard.test/") == b"hi"


def test_a_side_process_holds_none_of_the_workers_connections(start_farm, site):
    farm = start_farm()
    assert farm.extract(site.page("<title>Pears</title>"))["title"] == "Pears"

    (worker,) = map(psutil.Process, farm.pids("workers"))

    assert worker.net_connections("tcp")
    assert [child.net_connections("tcp") for child in worker.children()] == [[]]
