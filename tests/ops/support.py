import asyncio
import itertools
import subprocess
import threading
from contextlib import contextmanager, suppress

import psutil

from tests.support.farm import UNFURLD
from tests.support.waiting import wait_until
from unfurld.ops.box import survey
from unfurld.rundir import RunDir


def unfurld(*words, env=None):
    return subprocess.run([*UNFURLD, *words], env=env, capture_output=True, text=True, timeout=90)


def members(state_dir, role):
    """What `unfurld status` would list, cheaply enough to ask again and again."""
    found = asyncio.run(survey(RunDir(str(state_dir))))
    return {pid: status for (its_role, pid), status in found.items() if its_role == role}


def ended(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


@contextmanager
def steady_load(farm, site, callers=4):
    """Ask for new URLs all the while, and require the right answer to every one."""
    page = site.route(lambda exchange: exchange.reply(f"<title>n{exchange.path[-8:]}</title>"))
    numbers, stop, answered, faults = itertools.count(), threading.Event(), [], []

    def call():
        while not stop.wait(0.005):
            number = f"{next(numbers):08}"
            try:
                embed = farm.oembed(f"{page}?n={number}")
            except Exception as error:
                embed = {"error": repr(error)}
            (answered if embed.get("title") == f"n{number}" else faults).append(embed)

    def flowing():
        count = len(answered)
        wait_until(lambda: faults or len(answered) > count + 10, what="answers")

    threads = [threading.Thread(target=call) for _ in range(callers)]
    for thread in threads:
        thread.start()
    try:
        flowing()
        yield
        flowing()
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    assert faults == []
