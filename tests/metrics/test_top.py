import asyncio
import os
import pty
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

from tests.support.farm import UNFURLD
from tests.support.waiting import wait_until
from unfurld.runtime import control
from unfurld.runtime.rundir import RunDir


def test_top_shows_the_load_by_process_and_tier(farm, site):
    url = site.page("<title>Tides</title>")
    with ThreadPoolExecutor() as pool:
        top = pool.submit(farm.command, "top", "--once")
        while not top.done():
            farm.oembed(url)
    screen = top.result().stdout

    assert re.search(r"(?m)^URLs/s +[1-9]", screen)
    assert re.search(r"(?m)^memory +ok +[1-9]", screen)
    assert re.search(rf"(?m)^frontend {farm.pids('frontends')[0]} +serving +[1-9]", screen)
    assert re.search(rf"(?m)^worker {farm.pids('workers')[0]} +serving", screen)


def test_the_memory_of_side_processes_is_counted(farm, site):
    farm.get("/1/display/resize", url=site.image(), width=50)
    path = RunDir(farm.state_dir).path("supervisor", farm.process.pid, "control")

    def side_bytes():
        return asyncio.run(control.ask(path, "metrics"))["gauges"].get("memory.side", 0)

    wait_until(lambda: side_bytes() > 5_000_000)


def test_top_shows_a_frozen_process_beside_the_others(start_farm):
    farm = start_farm(frontends=2)
    frozen, other = farm.pids("frontends")
    os.kill(frozen, signal.SIGSTOP)
    try:
        screen = farm.command("top", "--interval", "0.1").stdout
    finally:
        os.kill(frozen, signal.SIGCONT)

    assert re.search(rf"frontend {frozen} +silent", screen)
    assert re.search(rf"frontend {other} +serving", screen)


def test_top_gives_the_terminal_back(farm):
    ours, theirs = pty.openpty()
    output = bytearray()

    def shows(text, times=1):
        output.extend(os.read(ours, 65536))
        return output.count(text) >= times

    command = [*UNFURLD, "top", "--interval", "0.1"]
    with subprocess.Popen(command, env=farm.env, stdout=theirs) as top:
        os.close(theirs)
        wait_until(lambda: shows(b"UUPS", times=2))
        top.terminate()
        wait_until(lambda: shows(b"\x1b[?25h\x1b[?1049l"))
    os.close(ours)
    assert top.returncode == 143


def test_top_says_when_no_farm_is_running(tmp_path):
    done = subprocess.run(
        [*UNFURLD, "top", "--state-dir", tmp_path], capture_output=True, text=True
    )

    assert done.returncode == 1
    assert "No farm is running" in done.stderr
