import asyncio
import os
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.ops.support import ended, members, steady_load, unfurld
from tests.support.waiting import wait_until
from unfurld.ops.local_servers.processes import free_port
from unfurld.runtime import control
from unfurld.runtime.rundir import RunDir


def wait_for_replacement(farm, role, old):
    """Wait until the role's only process is a new one, and return its pid."""

    def found():
        pids = list(members(farm.state_dir, role))
        return len(pids) == 1 and pids[0] != old and pids[0]

    return wait_until(found, 60, f"a new {role}")


def refuses_connections(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


@pytest.fixture
def broken_workers(tmp_path):
    """Variables under which workers cannot start for as long as a file exists."""
    switch = tmp_path / "broken"
    (tmp_path / "sitecustomize.py").write_text(
        f"import os, sys\nif 'worker' in sys.orig_argv and os.path.exists({str(switch)!r}):"
        " os._exit(3)"
    )
    return switch, {"PYTHONPATH": str(tmp_path)}


def test_a_healthy_farm_lists_all_its_processes(start_farm):
    farm = start_farm(frontends=2, workers=3)

    status = farm.status()

    assert (len(status["frontends"]), len(status["workers"])) == (2, 3)
    listed = {member["pid"] for member in status["frontends"] + status["workers"]}
    assert listed == {child.pid for child in psutil.Process(farm.process.pid).children()}
    table = farm.command("status").stdout
    assert all(word in table for word in (farm.base, "memory", "sqlite", *map(str, listed)))


def test_what_dies_is_replaced_and_leaves_no_file(start_farm, site):
    farm = start_farm()

    for role in "worker", "frontend":
        (old,) = members(farm.state_dir, role)
        os.kill(old, signal.SIGKILL)
        wait_for_replacement(farm, role, old)
        assert not list(RunDir(str(farm.state_dir)).folder.glob(f"{role}-{old}.*"))

    assert farm.oembed(site.page("<title>Back</title>"))["title"] == "Back"
    supervisor = RunDir(str(farm.state_dir)).path("supervisor", farm.process.pid, "control")
    counters = asyncio.run(control.ask(supervisor, "metrics", wait_seconds=30))["counters"]
    assert counters == {"restarts.frontend": 1, "restarts.worker": 1}


def test_a_worker_told_to_stop_is_replaced_while_it_drains(start_farm, site):
    farm = start_farm(config="fetch.deadline_seconds = 60")
    (old,) = members(farm.state_dir, "worker")
    url = site.route(lambda exchange: site.closing.wait(60) and exchange.reply("<title>Late"))

    with ThreadPoolExecutor() as pool:
        embed = pool.submit(farm.oembed, url)
        wait_until(lambda: site.hits(url))
        os.kill(old, signal.SIGTERM)
        wait_until(lambda: len(members(farm.state_dir, "worker")) == 2)
        site.closing.set()

    assert embed.result()["title"] == "Late"
    wait_for_replacement(farm, "worker", old)


def test_a_hung_worker_is_killed_and_replaced(start_farm):
    farm = start_farm(config="farm.hung_seconds = 2")
    (old,) = members(farm.state_dir, "worker")

    os.kill(old, signal.SIGSTOP)

    wait_for_replacement(farm, "worker", old)
    assert not psutil.pid_exists(old)


@pytest.mark.slow
def test_a_worker_past_its_memory_limit_is_replaced_with_no_failed_request(start_farm, site):
    farm = start_farm(config="farm.max_worker_bytes = 1_000_000")
    (old,) = members(farm.state_dir, "worker")

    with steady_load(farm, site):
        wait_for_replacement(farm, "worker", old)

    assert "farm.max_worker_bytes" in farm.log.read_text()


def test_a_crash_loop_slows_down_and_ends_when_its_cause_does(start_farm, broken_workers):
    switch, env = broken_workers
    farm = start_farm(env=env)
    (old,) = members(farm.state_dir, "worker")

    switch.touch()
    os.kill(old, signal.SIGKILL)
    wait_until(lambda: "another starts in 1 s" in farm.log.read_text())

    assert farm.log.read_text().count("another starts") <= 6
    assert farm.get("/health").status == 503
    switch.unlink()
    wait_until(lambda: farm.get("/health").status == 200, 60)


def test_a_restart_into_broken_code_keeps_the_old_processes(start_farm, broken_workers, site):
    switch, env = broken_workers
    farm = start_farm(env=env)
    before = farm.pids("workers")

    switch.touch()
    done = farm.command("restart", check=False)

    assert done.returncode == 1 and "could not start" in done.stderr
    assert farm.pids("workers") == before
    assert farm.oembed(site.page("<title>Still here</title>"))["title"] == "Still here"


def test_a_farm_whose_workers_cannot_start_says_so_and_ends(tmp_path, broken_workers):
    switch, env = broken_workers
    switch.touch()

    done = unfurld("serve", "--port", "0", "--state-dir", tmp_path / "s", env=os.environ | env)

    assert done.returncode == 1 and "A worker could not start" in done.stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_stopping_finishes_the_requests_in_progress(start_farm, site, number):
    farm = start_farm()
    descendants = psutil.Process(farm.process.pid).children(recursive=True)
    release = threading.Event()
    url = site.route(lambda exchange: release.wait(30) and exchange.reply("<title>Late</title>"))

    with ThreadPoolExecutor() as pool:
        embed = pool.submit(farm.oembed, url)
        wait_until(lambda: site.hits(url))
        os.killpg(farm.process.pid, number)  # As a terminal does.
        wait_until(lambda: refuses_connections(farm.port))
        release.set()
        assert embed.result()["title"] == "Late"

    assert farm.process.wait(30) == 0
    assert all(map(ended, descendants))
    assert "Traceback" not in farm.log.read_text()
    assert not list(RunDir(str(farm.state_dir)).folder.glob("*-*.control"))


def test_a_killed_supervisor_leaves_no_orphan_and_the_farm_can_start_again(start_farm, site):
    farm = start_farm(workers=2)
    assert farm.get("/1/display/resize", url=site.image(), width=50).status == 200
    descendants = psutil.Process(farm.process.pid).children(recursive=True)
    os.kill(farm.pids("workers")[0], signal.SIGSTOP)

    farm.process.kill()
    farm.process.wait()

    wait_until(lambda: all(map(ended, descendants)))
    assert "No farm is running" in farm.command("status", check=False).stderr
    farm.start()
    assert len(farm.pids("workers")) == 2


@pytest.mark.slow
def test_a_frozen_supervisor_stops_no_request_and_kills_no_child(start_farm, site):
    farm = start_farm(config="farm.hung_seconds = 3")
    before = farm.pids("workers")

    with steady_load(farm, site):
        farm.process.send_signal(signal.SIGSTOP)
        try:
            assert farm.status()["supervisor"]["state"] == "silent"
            assert "silent" in farm.command("scale", "workers=2", check=False).stderr
        finally:
            farm.process.send_signal(signal.SIGCONT)

    status = farm.status()
    assert [worker["pid"] for worker in status["workers"]] == before
    assert status["supervisor"]["restarts"] == {"frontends": 0, "workers": 0}


@pytest.mark.parametrize("command", ["serve", "frontend"])
def test_a_second_farm_on_a_port_in_use_is_refused(farm, tmp_path, command):
    done = unfurld(command, "--port", str(farm.port), "--state-dir", tmp_path)

    assert done.returncode == 1
    assert f"port: cannot listen on 127.0.0.1:{farm.port}" in done.stderr


def test_a_second_farm_on_a_state_folder_in_use_is_refused(farm):
    done = unfurld("serve", "--port", str(free_port()), "--state-dir", farm.state_dir)

    assert done.returncode == 1 and "in use by another farm" in done.stderr
    assert farm.get("/health").status == 200
