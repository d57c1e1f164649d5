"""Browser workers as a role of the farm: starting, scaling, and surviving pages and crashes."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.support import needs
from tests.support.farm import UNFURLD
from tests.support.waiting import wait_until
from tests.workers.browser.support import browser_config, shell
from unfurld.errors import OperatorError
from unfurld.settings.browser import BrowserSettings
from unfurld.workers.browser.requirements import find_chromium

slow = pytest.mark.slow


def test_a_missing_browser_or_extra_is_named(monkeypatch):
    with pytest.raises(OperatorError, match=r"/no/chromium is not a program.*apt-get install"):
        find_chromium(BrowserSettings(executable="/no/chromium"))
    monkeypatch.setenv("PATH", "")
    with pytest.raises(OperatorError, match="not on PATH"):
        find_chromium(BrowserSettings())
    monkeypatch.setitem(sys.modules, "playwright", None)
    with pytest.raises(OperatorError, match=r"pip install .*\[browser\]"):
        find_chromium(BrowserSettings())


@pytest.mark.skipif(os.geteuid() != 0, reason="only root cannot use Chromium's sandbox")
def test_as_root_the_start_stops_unless_the_sandbox_is_turned_off(tmp_path):
    command = [*UNFURLD, "serve", "--browsers", "1", "--port", "0", "--state-dir", tmp_path]
    env = os.environ | {"UNFURLD_BROWSER_EXECUTABLE": needs.chromium()}

    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)

    assert done.returncode == 1
    assert "browser.sandbox = false" in done.stderr


@slow
def test_for_an_ordinary_user_pages_run_in_the_sandbox(start_farm, site, monkeypatch):
    as_user = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]
    if subprocess.run([*as_user, *as_user, "true"]).returncode:
        pytest.skip("user namespaces, which the sandbox needs, are not available")
    monkeypatch.setattr("tests.support.farm.UNFURLD", [*as_user, *UNFURLD])
    farm = start_farm("--browsers", "1", config=f"browser.executable = '{needs.chromium()}'")

    assert farm.oembed(site.page(shell("draw('Drawn')")))["title"] == "Drawn"

    assert not any("--no-sandbox" in " ".join(each.cmdline()) for each in descendants(farm))


def test_without_browsers_a_shell_and_a_screenshot_say_what_they_need(farm, site):
    page = site.page("<title>Tide tables</title>")

    assert farm.get("/1/oembed", url=site.page(shell("draw('Late')"))).status == 401
    assert "--browsers" in farm.get("/1/screenshot", url=page).json["error_message"]
    assert "screenshot_url" not in farm.oembed(page, screenshot="true")
    assert farm.oembed(page, render="true")["title"] == "Tide tables"


def descendants(farm):
    return [each for pid in farm.pids("browsers") for each in psutil.Process(pid).children(True)]


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@slow
def test_the_pool_scales_from_nothing_and_back_and_leaves_no_process(start_farm, site):
    farm = start_farm(config=browser_config())
    url = site.page(shell("draw('Drawn')"))
    assert farm.get("/1/oembed", url=url).status == 401

    farm.command("scale", "browsers=1")

    assert farm.oembed(url)["title"] == "Drawn"
    assert "jobs: 0 of 4" in farm.command("status").stdout
    processes = descendants(farm)
    farm.command("scale", "browsers=0")
    assert farm.pids("browsers") == []
    wait_until(lambda: all(map(is_gone, processes)))


@slow
@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("while (true);", "drew nothing in time"),
        ("for (let i = 0; i < 5000; i++) fetch('/', {method: 'PUT'})", "floods"),
        ("fetch('/', {method: 'PUT', body: 'x'.repeat(6e6)})", "floods"),
        ("await sleep(20); location.reload()", "redirects"),
    ],
)
def test_a_hostile_page_costs_only_its_own_job(browser_farm, site, script, message):
    assert_only_its_own_job_fails(browser_farm, site, script, message)


@slow
def test_a_page_that_takes_too_much_memory_costs_only_its_own_job(start_farm, site):
    # A busy machine takes seconds to fill this memory, and no time limit may end the page first.
    config = browser_config(max_memory_bytes=500_000_000, settle_seconds=30)
    farm = start_farm("--browsers", "1", config=config + "[fetch]\ndeadline_seconds = 35")
    script = "for (const all = []; ; ) all.push(new Uint8Array(2e7).fill(1))"

    assert_only_its_own_job_fails(farm, site, script, "max_memory_bytes")


def assert_only_its_own_job_fails(farm, site, script, message):
    hostile = site.page(shell(script))
    neighbour = site.page(shell("await sleep(1000); draw('Neighbour')"))

    with ThreadPoolExecutor() as threads:
        failed, beside = threads.map(farm.oembed, [hostile, neighbour])

    assert message in failed["error_message"]
    assert beside["title"] == "Neighbour"
    assert farm.oembed(site.page(shell("draw('Next')")))["title"] == "Next"


@slow
@pytest.mark.parametrize(
    "victim", ["--type=renderer", "--remote-debugging-pipe", "run-driver", "worker"]
)
def test_a_crash_gives_the_plain_answer_briefly_and_the_pool_recovers(start_farm, site, victim):
    config = browser_config() + "[cache]\nfailure_seconds = 1"
    farm = start_farm("--browsers", "1", config=config)
    is_held = True
    held = site.route(lambda exchange: site.closing.wait() if is_held else exchange.reply())
    url = site.page(shell(f"await fetch('{held}'); draw('Drawn')", title="Tide tables"))

    with ThreadPoolExecutor() as threads:
        pids = farm.pids("browsers")
        reply = threads.submit(farm.get, "/1/oembed", url=url)
        wait_until(lambda: site.hits(held))
        processes = psutil.Process(pids[0]).children(True)
        if victim != "worker":
            pids = [each.pid for each in processes if victim in " ".join(each.cmdline())]
        for pid in pids:
            os.kill(pid, signal.SIGKILL)
        is_held = False

    assert reply.result().json["title"] == "Tide tables"
    assert reply.result().json["cache_age"] == 10
    wait_until(lambda: farm.oembed(url)["title"] == "Drawn")
    farm.stop()
    wait_until(lambda: all(map(is_gone, processes)))


@slow
def test_a_full_pool_gives_the_plain_answer(start_farm, site):
    config = browser_config(max_pages=1) + "[farm]\nwait_seconds = 0.1"
    farm = start_farm("--browsers", "1", config=config)
    held = site.route(lambda exchange: site.closing.wait(2) or exchange.reply())
    url = site.page(shell("draw('Drawn')", title="Tide tables"))

    with ThreadPoolExecutor() as threads:
        threads.submit(farm.oembed, site.page(shell(f"await fetch('{held}'); draw('First')")))
        wait_until(lambda: site.hits(held))
        assert farm.oembed(url)["title"] == "Tide tables"

    assert farm.oembed(url)["title"] == "Drawn"
