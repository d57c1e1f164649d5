"""One caller's load costs the others nothing, and a site is not blamed for our own queues."""

import io
import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import psutil
import pytest
from PIL import Image

from tests.support.waiting import wait_until

TITLED = "<title>Tide tables</title>"
A, B = "a" * 20, "b" * 20
KEYS = f'api.keys = [{{name = "a", key = "{A}"}}, {{name = "b", key = "{B}"}}]\n'


def send_batches(farm, urls, arguments):
    """Send the URLs in batches, and return the open connections without reading any reply."""
    connections = []
    for start in range(0, len(urls), 20):
        batch = ",".join(quote(url, safe="") for url in urls[start : start + 20])
        connections.append(socket.create_connection(("127.0.0.1", farm.port)))
        request = f"GET /1/oembed?{arguments}&urls={batch} HTTP/1.1\r\nHost: localhost\r\n\r\n"
        connections[-1].sendall(request.encode())
    return connections


def jobs(farm):
    return sum(worker["jobs"] for worker in farm.status()["workers"])


def held(site, release):
    return site.route(lambda exchange: release.wait(60) and exchange.reply(TITLED))


@pytest.mark.parametrize("keys", [True, False], ids=["another key", "the same address"])
def test_a_flood_on_dead_hosts_fails_no_other_request_and_is_dropped_on_hang_up(
    start_farm, start_site, keys
):
    farm = start_farm(config=(KEYS if keys else "") + "fetch.deadline_seconds = 60")
    dead = [start_site(f"127.0.0.{number}") for number in (2, 3)]
    urls = [f"{url}?{n}" for url in [held(s, s.closing) for s in dead] for n in range(660)]
    flood = send_batches(farm, urls, f"key={A}&wait=60")
    wait_until(lambda: jobs(farm) == 1320)

    # With a key of its own, a caller can even use the host whose slots the flood has taken.
    for site in start_site(), *dead[: int(keys)]:
        assert farm.oembed(site.page(TITLED), key=B)["title"] == "Tide tables"

    for connection in flood:
        connection.close()
    wait_until(lambda: jobs(farm) <= 64)
    assert all(len(site.requests) <= 33 for site in dead)


def test_waiting_for_a_busy_host_is_a_503_that_is_not_remembered(start_farm, site):
    config = "farm.wait_seconds = 0.2\nfetch.max_per_host = 2"
    farm, release = start_farm(config=config), threading.Event()
    url = held(site, release)
    running = send_batches(farm, [f"{url}?{n}" for n in range(2)], "")
    wait_until(lambda: len(site.requests) == 2)

    refused = farm.get("/1/oembed", url=url)
    release.set()

    assert (refused.status, refused.headers["Retry-After"], site.hits(url)) == (503, "1", 0)
    assert farm.oembed(url, wait=30)["title"] == "Tide tables"
    running[0].close()


def test_a_patient_caller_queues_for_longer_than_the_fetch_deadline(start_farm, site):
    config = (
        "farm = {wait_seconds = 0, max_jobs = 4}\nfetch = {max_per_host = 1, deadline_seconds = 2}"
    )
    farm = start_farm(config=config)
    url = site.route(lambda exchange: site.closing.wait(0.2) or exchange.reply(TITLED))

    batch = farm.get("/1/oembed", urls=[f"{url}?{n}" for n in range(20)], wait=30).json

    assert [item.get("title") for item in batch] == ["Tide tables"] * 20


@pytest.mark.parametrize("wait", ["61", "-1", "soon", "nan"])
def test_a_bad_wait_is_named(farm, site, wait):
    reply = farm.get("/1/oembed", url=site.page(TITLED), wait=wait)

    assert (reply.status, reply.json["error_message"][:13]) == (400, "wait must be ")


def test_one_caller_cannot_take_every_process_of_the_pool(start_farm, site):
    farm = start_farm(config=KEYS + "farm.silence_seconds = 60\nfetch.deadline_seconds = 60")
    worker = psutil.Process(*farm.pids("workers"))
    huge = io.BytesIO()
    Image.new("RGB", (7000, 7000)).save(huge, "PNG", compress_level=1)
    url = site.file(huge.getvalue(), "image/png")

    def resize(width):
        return farm.get("/1/display/resize", url=url, width=width, key=A, wait=60).status

    def busy():
        return [child for child in worker.children() if child.memory_info().rss > 120e6]

    with ThreadPoolExecutor(6) as pool:
        resizes = pool.map(resize, range(100, 106))
        frozen = []
        while len(frozen) < 2:  # A frozen process stands for a call that takes very long.
            frozen.append(wait_until(lambda: next((c for c in busy() if c not in frozen), None)))
            frozen[-1].suspend()
        article = farm.extract(site.page(TITLED), key=B)
        for child in frozen:
            child.resume()

    assert article["title"] == "Tide tables"
    assert (list(resizes), site.hits(url)) == ([200] * 6, 1)


def test_large_photos_are_all_analysed_within_the_limit_on_memory(start_farm, site):
    farm = start_farm(config="fetch.max_held_bytes = 40_000_000")
    worker = psutil.Process(*farm.pids("workers"))
    small = io.BytesIO()
    Image.new("RGB", (800, 420), "teal").save(small, "JPEG")
    photo = site.file(small.getvalue() + os.urandom(10_000_000), "image/jpeg")
    url = site.route(
        lambda it: it.reply(f'{TITLED}<meta property="og:image" content="{photo}?{it.path[-2:]}">')
    )
    peak = before = worker.memory_info().rss

    with ThreadPoolExecutor() as pool:
        urls = [f"{url}?{n}" for n in range(10, 30)]
        batch = pool.submit(farm.get, "/1/extract", urls=urls, wait=60)
        while not batch.done():
            peak = max(peak, worker.memory_info().rss)

    assert all(item["images"][0]["colors"] for item in batch.result().json)
    assert peak - before < 3 * 40_000_000
