import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.ops.support import members, steady_load
from tests.support.waiting import wait_until


def reads(farm):
    """Whether each frontend reads each tier."""
    frontends = members(farm.state_dir, "frontend").values()
    return [{tier["name"]: tier["read"] for tier in status["tiers"]} for status in frontends]


@pytest.mark.slow
def test_scaling_under_load_fails_no_request(start_farm, site):
    farm = start_farm(workers=2)

    with steady_load(farm, site):
        for role, count in ("workers", 8), ("workers", 1), ("frontends", 3), ("frontends", 1):
            farm.command("scale", f"{role}={count}")
            assert len(farm.pids(role)) == count


@pytest.mark.slow
def test_a_rolling_restart_under_load_fails_no_request(start_farm, site):
    farm = start_farm(workers=2)
    before = farm.pids("workers") + farm.pids("frontends")

    with steady_load(farm, site):
        farm.command("restart")

    after = farm.pids("workers") + farm.pids("frontends")
    assert len(after) == 3 and not set(before) & set(after)


@pytest.mark.slow
def test_reloads_and_tier_switches_under_load_fail_no_request(start_farm, site):
    farm = start_farm()

    with steady_load(farm, site):
        farm.command("tier", "sqlite", "--read", "off", "--write", "off")
        for config in 'tiers = ["sqlite://"]', "fetch.max_per_host = 9", "no_cache = true", "":
            farm.config.write_text(config)
            farm.command("reload")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["scale", "workers=0"], "workers: must be a whole number, above 0"),
        (["scale", "workers=9999"], "at most 256"),
        (["scale", "cooks=2"], "neither workers=N nor frontends=N"),
        (["tier", "floppy", "--read", "off"], "There are: memory, sqlite"),
        (["tier", "memory"], "Give --read"),
        (["purge", "ftp://127.0.0.1/"], "Only http and https"),
    ],
)
def test_a_mistaken_command_is_refused_with_its_cause(farm, words, message):
    done = farm.command(*words, check=False)

    assert done.returncode and message in done.stderr and "Traceback" not in done.stderr


def test_a_reload_applies_a_good_config_and_refuses_a_bad_one(start_farm, site):
    farm = start_farm()
    url = site.page("<title>Tides</title>")
    farm.config.write_text('fetch.user_agent = "reloaded"')
    assert "changed: fetch" in farm.command("reload").stdout

    farm.config.write_text('fetch.user_agnet = "broken"')
    done = farm.command("reload", check=False)
    assert done.returncode == 1 and "did you mean fetch.user_agent" in done.stderr
    farm.command("restart")

    assert farm.oembed(url)["title"] == "Tides"
    assert site.asked(url)[0]["User-Agent"] == "reloaded"

    farm.config.write_text('host = "127.0.0.2"')
    assert "host: cannot change" in farm.command("reload", check=False).stderr


def test_live_changes_outlast_a_crash_and_an_unrelated_reload(start_farm):
    farm = start_farm()
    farm.command("tier", "sqlite", "--read", "off")
    farm.command("scale", "frontends=2")

    old = farm.pids("frontends")[0]
    os.kill(old, signal.SIGKILL)
    wait_until(lambda: len(members(farm.state_dir, "frontend").keys() - {old}) == 2)
    farm.config.write_text("log.access = true")
    farm.command("reload")
    assert reads(farm) == [{"memory": True, "sqlite": False}] * 2

    farm.config.write_text('tiers = ["sqlite://"]')
    farm.process.send_signal(signal.SIGHUP)
    wait_until(lambda: reads(farm) == [{"sqlite": True}] * 2)


def test_a_process_that_was_frozen_catches_up_with_the_settings(start_farm):
    farm = start_farm(config="farm.hung_seconds = 120")
    (frontend,) = farm.pids("frontends")

    os.kill(frontend, signal.SIGSTOP)
    done = farm.command("tier", "memory", "--read", "off", check=False)
    os.kill(frontend, signal.SIGCONT)

    assert done.returncode == 1 and f"frontend {frontend} does not answer" in done.stderr
    wait_until(lambda: reads(farm) == [{"memory": False, "sqlite": True}])


def test_a_purged_url_is_fetched_again(farm, site):
    url = site.page("<title>Old</title>", "/purged")
    assert farm.oembed(url)["title"] == "Old"
    site.page("<title>New</title>", "/purged")

    farm.command("purge", url + "#section")

    assert farm.oembed(url)["title"] == "New"


@pytest.mark.slow
def test_workers_follow_the_load_between_their_bounds(start_farm, site):
    farm = start_farm(
        config="farm = {max_workers = 2, max_jobs = 4, calm_seconds = 1}\n"
        "fetch.deadline_seconds = 60"
    )
    stalled = site.route(lambda exchange: site.closing.wait(60) and exchange.reply("<title>A"))

    with ThreadPoolExecutor(4) as pool:
        pool.map(farm.oembed, [f"{stalled}?n={number}" for number in range(4)])
        try:
            wait_until(lambda: len(members(farm.state_dir, "worker")) == 2)
        finally:
            site.closing.set()

    wait_until(lambda: len(members(farm.state_dir, "worker")) == 1)
    assert "farm.max_workers" in farm.command("scale", "workers=3", check=False).stderr


def test_a_farm_that_logs_json_writes_nothing_else(start_farm, site):
    farm = start_farm(config='log = {format = "json", access = true}')
    farm.oembed(site.page("<title>Tides</title>"))
    farm.stop()

    events = [json.loads(line) for line in farm.log.read_text().splitlines()]

    assert {"supervisor", "frontend"} <= {event["role"] for event in events}
    assert any("/1/oembed" in event["message"] for event in events)
