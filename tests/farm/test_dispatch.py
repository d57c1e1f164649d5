"""Jobs get done through deaths, freezes and overload."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from tests.support.waiting import wait_until

TITLED = "<title>Tide tables</title>"


def held(site, release):
    """A page that is titled by its query, and that comes only once `release` is set."""

    def handle(exchange):
        release.wait(30)
        exchange.reply(f"<title>{exchange.path.partition('?')[2]}</title>")

    return site.route(handle)


def settled(farm):
    def all_seen():
        status = farm.status()
        workers = {worker["pid"] for worker in status["workers"]}
        seen = (set(frontend.get("workers_seen", ())) for frontend in status["frontends"])
        return all(one == workers for one in seen) and workers

    return sorted(wait_until(all_seen))


def killer(site, farm):
    """A page that kills whichever of the farm's workers asks for it."""

    def handle(exchange):
        for child in psutil.Process(farm.process.pid).children():
            with suppress(psutil.Error):
                if exchange.client_address in [link.laddr for link in child.net_connections()]:
                    child.kill()

    return site.route(handle)


def test_500_callers_over_4_frontends_share_one_fetch(start_farm, site):
    farm = start_farm(frontends=4, workers=2)
    settled(farm)
    release = threading.Event()
    url = held(site, release) + "?tides"

    with ThreadPoolExecutor(500) as pool:
        answers = pool.map(farm.oembed, [url] * 500)
        wait_until(lambda: site.hits(url))
        release.set()
        assert {answer["title"] for answer in answers} == {"tides"}
        assert {answer["title"] for answer in pool.map(farm.oembed, [url] * 200)} == {"tides"}

    assert site.hits(url) == 1


@pytest.mark.parametrize(
    ("workers", "fault"), [(2, signal.SIGKILL), (1, signal.SIGKILL), (2, signal.SIGSTOP)]
)
def test_a_worker_lost_with_jobs_in_hand_costs_no_request(start_farm, site, workers, fault):
    farm = start_farm(frontends=2, workers=workers)
    victim = settled(farm)[0]
    release = threading.Event()
    url = held(site, release)

    with ThreadPoolExecutor(30) as pool:
        answers = pool.map(farm.oembed, [f"{url}?{n}" for n in range(30)])
        wait_until(lambda: len(site.requests) == 30)
        os.kill(victim, fault)
        release.set()
        assert [answer.get("title") for answer in answers] == [str(n) for n in range(30)]

    assert len(site.requests) > 30
    with suppress(ProcessLookupError):
        os.kill(victim, signal.SIGCONT)


def test_a_url_that_keeps_killing_workers_is_given_up_but_not_banned(start_farm, site):
    farm = start_farm(workers=3)
    url = killer(site, farm)

    assert (farm.get("/1/oembed", url=url).status, site.hits(url)) == (503, 4)

    site.page(TITLED, url.removeprefix(site.base))
    assert farm.oembed(url)["title"] == "Tide tables"


def test_jobs_that_lose_two_workers_all_run_again_together_in_the_pool(start_farm, site):
    farm, release = start_farm(), threading.Event()
    url = held(site, release)

    with ThreadPoolExecutor(20) as pool:
        answers = pool.map(farm.oembed, [f"{url}?{n}" for n in range(20)])
        for attempt in 1, 2, 3:
            wait_until(lambda attempt=attempt: len(site.requests) == 20 * attempt)
            if attempt < 3:
                os.kill(*farm.pids("workers"), signal.SIGKILL)
        release.set()

    assert [answer.get("title") for answer in answers] == [str(n) for n in range(20)]
    assert psutil.Process(*farm.pids("workers")).children()


def test_a_full_worker_sheds_load_and_hits_are_still_served(start_farm, site):
    farm = start_farm(config="[farm]\nmax_jobs = 4\nwait_seconds = 0.1")
    cached, release = site.page(TITLED), threading.Event()
    farm.oembed(cached)
    url = held(site, release)

    with ThreadPoolExecutor() as pool:
        answers = pool.map(farm.oembed, [f"{url}?{n}" for n in range(4)])
        wait_until(lambda: len(site.requests) == 5)
        shed = farm.get("/1/oembed", url=f"{url}?late")
        assert (shed.status, shed.headers["Retry-After"]) == (503, "1")
        assert farm.oembed(cached)["title"] == "Tide tables"
        release.set()

    assert [answer["title"] for answer in answers] == list("0123")
    wait_until(lambda: farm.oembed(f"{url}?late").get("title") == "late")


def test_a_frozen_side_process_holds_up_no_card_and_its_death_costs_nothing(start_farm, site):
    farm = start_farm(config="[farm]\nsilence_seconds = 30")
    farm.extract(site.page(TITLED))
    (side,) = psutil.Process(*farm.pids("workers")).children()
    side.suspend()
    url = site.page(TITLED)

    with ThreadPoolExecutor() as pool:
        article = pool.submit(farm.extract, url)
        wait_until(lambda: site.hits(url))
        assert farm.oembed(site.page(TITLED))["title"] == "Tide tables"
        assert not article.done()
        side.kill()

    assert article.result()["title"] == "Tide tables"
