"""A farm heals when its run folder or its whole state folder is deleted."""

import os
import shutil
import signal
import subprocess
from contextlib import ExitStack, contextmanager

import pytest

from tests.ops.support import members, steady_load, unfurld
from tests.support.farm import UNFURLD
from tests.support.waiting import wait_until
from unfurld.ops.local_servers.processes import free_port
from unfurld.runtime.rundir import RunDir

HUNG_SECONDS = 4
FOLDERS = pytest.mark.parametrize("folder", ["run", "state"])


def delete(state_dir, folder):
    """The farm may recreate a file while `rm` is still at work, which makes `rm` fail."""
    path = state_dir if folder == "state" else RunDir(str(state_dir)).folder
    wait_until(lambda: subprocess.run(["rm", "-rf", path], capture_output=True).returncode == 0)


def keys(*names):
    listed = ", ".join(f'{{name = "app-{name}", key = "{name}"}}' for name in names)
    return f"api.keys = [{listed}]"


def pids(farm):
    return {*members(farm.state_dir, "frontend"), *members(farm.state_dir, "worker")}


@contextmanager
def frozen(*processes):
    for pid in processes:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in processes:
            os.kill(pid, signal.SIGCONT)


def wait_for_uptime(farm, seconds):
    """Wait until the supervisor has run for this much longer."""

    def uptime():
        return farm.status()["supervisor"]["uptime_seconds"]

    end = uptime() + seconds
    wait_until(lambda: uptime() > end)


@FOLDERS
def test_a_process_that_is_starting_makes_the_folders_again(tmp_path, folder):
    rundir = RunDir(str(tmp_path / "state"))
    path = rundir.path("frontend", 1, "marker")

    delete(rundir.state, folder)
    rundir.maintain(path, path.touch)

    assert path.exists()


@FOLDERS
@pytest.mark.slow
def test_no_request_fails_no_process_is_killed_and_new_processes_join(start_farm, site, folder):
    farm = start_farm(config=f"farm.hung_seconds = {HUNG_SECONDS}")
    before = pids(farm)

    with steady_load(farm, site):
        delete(farm.state_dir, folder)
        wait_for_uptime(farm, HUNG_SECONDS + 1)
        assert pids(farm) == before

        farm.command("scale", "frontends=2", "workers=2")

        def workers_seen():
            frontends = members(farm.state_dir, "frontend").values()
            return [len(frontend["workers_seen"]) for frontend in frontends]

        wait_until(lambda: workers_seen() == [2, 2])

    second = unfurld("serve", "--port", str(free_port()), "--state-dir", farm.state_dir)
    assert "in use by another farm" in second.stderr
    assert "Traceback" not in farm.log.read_text()


def test_no_process_is_killed_while_the_run_folder_cannot_be_recreated(start_farm, site):
    farm = start_farm(config=f"farm.hung_seconds = {HUNG_SECONDS}")
    before, folder = pids(farm), RunDir(str(farm.state_dir)).folder
    slow = site.route(
        lambda exchange: site.closing.wait(HUNG_SECONDS + 1) or exchange.reply("<title>Late")
    )

    with steady_load(farm, site):
        with frozen(farm.process.pid, *before):
            shutil.rmtree(folder)
            folder.touch()
        assert farm.oembed(slow)["title"] == "Late"
        assert farm.command("reload", check=False).returncode == 1
        folder.unlink()

        assert pids(farm) == before
    assert "Cannot recreate" in farm.log.read_text()


@FOLDERS
def test_a_reload_removes_a_key_from_every_frontend(start_farm, site, folder):
    farm, url = start_farm(config=keys("kept", "removed"), frontends=2), site.page("<title>A")

    delete(farm.state_dir, folder)
    farm.config.write_text(keys("kept"))
    farm.command("reload")

    assert {farm.get("/1/oembed", url=url, key="removed").status for _ in range(20)} == {401}


def test_old_and_new_frontends_share_purges_and_rate_limits(start_farm, site):
    limited = '{name = "slow", key = "limited", urls_per_second = 0.001, burst_urls = 4}'
    config = f'api.keys = [{{name = "app", key = "k"}}, {limited}]\nfarm.hung_seconds = 120'
    farm, url = start_farm(config=config), site.page("<title>Old", "/news")
    (old,) = members(farm.state_dir, "frontend")
    assert farm.oembed(url, key="limited")["title"] == "Old"

    delete(farm.state_dir, "state")
    farm.command("scale", "frontends=2")
    (new,) = members(farm.state_dir, "frontend").keys() - {old}
    site.page("<title>New", "/news")

    with frozen(old):
        assert farm.oembed(url, key="k", force="true")["title"] == "New"
        statuses = [farm.get("/1/oembed", url=url, key="limited").status for _ in range(4)]
    with frozen(new):
        wait_until(lambda: farm.oembed(url, key="k")["title"] == "New", 10)
        assert farm.get("/1/oembed", url=url, key="limited").status == statuses[-1] == 429


@pytest.mark.parametrize("role", ["supervisor", "frontend"])
def test_a_reload_that_misses_a_frozen_process_says_so(start_farm, role):
    farm = start_farm(config="farm.hung_seconds = 120", frontends=2)
    wait_until(lambda: len(pids(farm)) == 3)
    pid = min(members(farm.state_dir, role))

    with frozen(pid):
        delete(farm.state_dir, "run")
        reload = farm.command("reload", check=False)

    assert reload.returncode == 1 and str(pid) in reload.stderr
    wait_until(lambda: farm.command("reload", check=False).returncode == 0)


def test_without_a_supervisor_a_reload_misses_no_frontend_silently(tmp_path):
    state, port = tmp_path / "state", str(free_port())
    with ExitStack() as stack:
        for _ in range(2):
            command = [*UNFURLD, "frontend", "--port", port, "--state-dir", state]
            frontend = stack.enter_context(subprocess.Popen(command))
            stack.callback(frontend.kill)
        wait_until(lambda: len(RunDir(str(state)).pids("frontend")) == 2, 60)

        with frozen(frontend.pid):
            delete(state, "run")
            done = unfurld("reload", "--state-dir", state)

        assert done.returncode == 1 and str(frontend.pid) in done.stderr
        assert unfurld("reload", "--state-dir", state).returncode == 0
