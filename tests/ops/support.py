import asyncio
import http.client
import itertools
import json
import subprocess
import threading
from contextlib import closing, contextmanager, suppress

import psutil

from tests.support.farm import UNFURLD
from tests.support.waiting import wait_until
from unfurld.ops.process.control_client import ControlClient
from unfurld.runtime.rundir import RunDir


def unfurld(*words, env=None):
    return subprocess.run([*UNFURLD, *words], env=env, capture_output=True, text=True, timeout=90)


def members(state_dir, role):
    """Return what `unfurld status` would list, by pid. This is cheap enough for polling."""
    found = asyncio.run(ControlClient(RunDir(str(state_dir))).statuses())
    return {pid: status for (its_role, pid), status in found.items() if its_role == role}


def ended(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


@contextmanager
def steady_load(farm, site):
    """Request new URLs on both new and keep-alive connections, and check every reply."""
    page = site.route(lambda exchange: exchange.reply(f"<title>n{exchange.path[-8:]}</title>"))
    numbers, stop, answered, failures = itertools.count(), threading.Event(), [], []

    def call(keep_alive):
        with closing(http.client.HTTPConnection("127.0.0.1", farm.port, timeout=40)) as connection:
            while not failures and not stop.wait(0.005):
                number = f"{next(numbers):08}"
                try:
                    connection.request("GET", f"/1/oembed?url={page}%3Fn={number}")
                    embed = json.load(connection.getresponse())
                except Exception as error:
                    embed = {"error": repr(error)}
                (answered if embed.get("title") == f"n{number}" else failures).append(embed)
                if not keep_alive:
                    connection.close()

    def wait_for_replies():
        count = len(answered)
        wait_until(lambda: failures or len(answered) > count + 10, what="answers")

    threads = [threading.Thread(target=call, args=[kept]) for kept in [True, False] * 2]
    for thread in threads:
        thread.start()
    try:
        wait_for_replies()
        yield
        wait_for_replies()
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    assert failures == []
