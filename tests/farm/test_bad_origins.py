"""Each bad origin gets a clear result within the deadline, and the worker lives on."""

import gzip
import socket
from concurrent.futures import ThreadPoolExecutor

import brotli
import psutil
import pytest

from tests.support.farm import Farm
from tests.support.waiting import wait_until
from tests.workers.images.samples import encoded, noise, png_claiming
from unfurld.ops.local_servers.processes import free_port

TITLED = b"<html><head><title>Tide tables</title></head><body>"
MOST_WORKER_BYTES = 300_000_000


@pytest.fixture(scope="module")
def hasty(tmp_path_factory, dns):
    config = f"[fetch]\ndeadline_seconds = 3\nextra_seconds = 1\n{dns.setting}"
    farm = Farm(tmp_path_factory.mktemp("farm"), config=config)
    (worker,) = farm.pids("workers")
    yield farm
    try:
        assert farm.pids("workers") == [worker]
        assert psutil.Process(worker).memory_info().rss < MOST_WORKER_BYTES
    finally:
        farm.stop()


def endless(site, start, piece, pause=0, headers=None):
    def handle(exchange):
        exchange.start(headers=headers)
        exchange.wfile.write(start)
        while not site.closing.wait(pause):
            exchange.wfile.write(piece)

    return site.route(handle)


def test_an_endless_page_is_answered_from_what_was_read(farm, site):
    url = endless(site, TITLED, b"<!-- more -->" * 5000)

    assert farm.oembed(url)["title"] == farm.extract(url)["title"] == "Tide tables"


@pytest.mark.parametrize("kind", ["video/mp4", "application/pdf", "application/zip"])
def test_an_endless_file_is_still_a_card(farm, site, kind):
    url = endless(site, b"", b"\0" * 65_536, headers={"Content-Type": kind})

    assert farm.oembed(url)["type"] in ("video", "link")


@pytest.mark.parametrize("encoding", ["gzip", "br"])
def test_a_compression_bomb_is_cut_at_the_page_limit(farm, site, encoding):
    if encoding == "gzip":
        bomb = gzip.compress(TITLED) + gzip.compress(b" " * 10_000_000) * 200
    else:
        packer = brotli.Compressor(quality=2)
        pieces = [TITLED, *[b" " * 10_000_000] * 50]
        bomb = b"".join(map(packer.process, pieces)) + packer.finish()

    answer = farm.oembed(site.page(bomb, headers={"Content-Encoding": encoding}))

    assert answer["title"] == "Tide tables"
    assert psutil.Process(*farm.pids("workers")).memory_info().rss < MOST_WORKER_BYTES


def test_damaged_compression_is_named(hasty, site):
    url = site.page(b"\x1f\x8b" + b"junk" * 50, headers={"Content-Encoding": "gzip"})

    assert "compression" in hasty.oembed(url)["error_message"]


def test_origins_that_stall_at_any_stage_time_out_and_delay_nobody(hasty, site, dns):
    with socket.create_server(("127.0.0.3", 0)) as mute, ThreadPoolExecutor(45) as pool:
        place = "{}:{}".format(*mute.getsockname())
        urls = [f"https://{place}/", f"http://{place}/", endless(site, b"<", b"a", pause=1)]
        for number in range(40):
            dns.names[f"stalled{number}.test"] = lambda: None
            urls.append(f"http://stalled{number}.test:{site.port}/")
        stalled = [pool.submit(hasty.oembed, url) for url in urls]
        wait_until(lambda: site.requests)

        site.page(TITLED, "/healthy")
        assert hasty.oembed(f"http://healthy.test:{site.port}/healthy")["title"] == "Tide tables"
        assert not any(one.done() for one in stalled)

    assert {one.result()["error_message"] for one in stalled} == {"Timed out after 3 seconds"}


def test_a_body_that_trickles_after_the_head_costs_only_what_it_would_add(hasty, site):
    assert (
        hasty.oembed(endless(site, TITLED.ljust(2000), b"a", pause=0.5))["title"] == "Tide tables"
    )


def test_a_stalled_image_or_provider_costs_only_its_own_field(hasty, site):
    stalled = site.route(lambda _: site.closing.wait())
    url = site.page(
        f"""<title>Tide tables</title><meta property="og:image" content="{stalled}">
        <link rel="alternate" type="application/json+oembed" href="{stalled}">"""
    )

    answer = hasty.oembed(url)

    assert answer["title"] == "Tide tables"
    assert "thumbnail_url" not in answer


@pytest.mark.parametrize(
    "raw",
    [
        b"",
        b"SSH-2.0-OpenSSH\r\n",
        b"HTTP/1.1 200 OK\r\nX: " + b"a" * 2_000_000 + b"\r\n\r\n",
        b"HTTP/1.1 200 OK\r\n" + b"X: a\r\n" * 200_000 + b"\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Length: 5000\r\n\r\n<html><he",
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n",
    ],
    ids=["nothing", "not http", "huge header", "countless headers", "cut short", "bad chunks"],
)
def test_a_broken_reply_is_an_error_that_blames_the_origin(hasty, site, raw):
    def handle(exchange):
        exchange.close_connection = True
        exchange.wfile.write(raw)

    reply = hasty.get("/1/oembed", url=site.route(handle))

    assert reply.status == 500
    assert "sent no usable reply" in reply.json["error_message"]


def test_a_closed_port_and_an_unknown_name_are_named(hasty, dns):
    dns.names["nowhere.test"] = list

    closed = hasty.oembed(f"http://127.0.0.1:{free_port()}/")
    unknown = hasty.oembed("http://nowhere.test/")

    assert (closed["error_code"], unknown["error_code"]) == (500, 404)
    assert "Could not connect" in closed["error_message"]
    assert "Could not resolve nowhere.test" in unknown["error_message"]


@pytest.mark.parametrize("tags", [b"<div>", b"<p>a</p>", b'<meta name="a" content="b">'])
def test_a_hundred_thousand_tags_are_read(farm, site, tags):
    url = site.page(TITLED + tags * 100_000)

    assert farm.oembed(url)["title"] == farm.extract(url)["title"] == "Tide tables"


def test_headers_that_trickle_for_ever_time_out(hasty, site):
    def handle(exchange):
        exchange.wfile.write(b"HTTP/1.1 200 OK\r\n")
        while not site.closing.wait(0.5):
            exchange.wfile.write(b"X: a\r\n")

    assert hasty.oembed(site.route(handle))["error_message"] == "Timed out after 3 seconds"


def test_a_bad_image_is_refused_by_display_and_spoils_no_article(farm, site):
    whole, jpeg = encoded(noise(), "JPEG"), {"Content-Type": "image/jpeg"}
    bomb = gzip.compress(whole) + gzip.compress(bytes(10_000_000)) * 200
    for image, named in (
        (site.file(png_claiming(60_000, 60_000), "image/png"), "pixels"),
        (site.page(whole[: len(whole) // 2], headers=jpeg), "image"),
        (site.page(bomb, headers=jpeg | {"Content-Encoding": "gzip"}), "over 20000000 bytes"),
        (endless(site, whole, bytes(65_536), headers=jpeg), "over 20000000 bytes"),
    ):
        url = site.page(f'<title>Tide tables</title><meta property="og:image" content="{image}">')

        assert named in farm.get("/1/display/resize", url=image, width=100).json["error_message"]
        assert farm.extract(url)["title"] == "Tide tables"


def test_a_hostile_oembed_reply_costs_only_what_it_would_add(farm, site):
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    swelling = f'<!DOCTYPE oembed [<!ENTITY e0 "ha">{laughs}]><oembed><html>&e9;</html></oembed>'
    for endpoint in (
        site.file(swelling, "text/xml"),
        site.file('{"a":' * 100_000, "application/json"),
        endless(site, b'{"title": "', b"a" * 65_536),
    ):
        link = f'<link rel="alternate" type="application/json+oembed" href="{endpoint}">'

        answer = farm.oembed(site.page(f"<title>Tide tables</title>{link}"))

        assert (answer["title"], answer["type"], site.hits(endpoint)) == ("Tide tables", "link", 1)
