"""Ways to harm a farm. Each returns at the moment from which the farm can recover."""

import math
import os
import signal
import socket
import sqlite3
import time
from contextlib import closing, suppress

import psutil

from unfurld.ops.drill.farm import Farm, wait_until
from unfurld.ops.local_servers.stores import StoreServer

Excused = float | None  # How many connections the harm may break.

_HARM_SECONDS = 2  # Twice what a worker may be silent for.
_RESTART_SECONDS = 1  # As in the systemd unit.
_ENDED, _STOPPED = psutil.STATUS_ZOMBIE, psutil.STATUS_STOPPED


def _busiest_worker(farm: Farm) -> int:
    workers: dict[int, int] = {}

    def any_busy() -> bool:
        workers.update({pid: one["jobs"] for pid, one in farm.members("worker").items()})
        return any(workers.values())

    wait_until(any_busy, "a worker with jobs in hand")
    return max(workers, key=workers.__getitem__)


def signal_worker(number: signal.Signals, farm: Farm) -> None:
    os.kill(_busiest_worker(farm), number)


def kill_all_workers(farm: Farm) -> None:
    for pid in farm.members("worker"):
        os.kill(pid, signal.SIGKILL)


def _pause(pid: int) -> None:
    os.kill(pid, signal.SIGSTOP)
    time.sleep(_HARM_SECONDS)
    os.kill(pid, signal.SIGCONT)


def pause_worker(farm: Farm) -> None:
    _pause(_busiest_worker(farm))


def _side_processes(farm: Farm) -> list[list[psutil.Process]]:
    """For each worker, those that can run."""
    return [
        [side for side in psutil.Process(pid).children() if _state(side) not in (_ENDED, _STOPPED)]
        for pid in farm.members("worker")
    ]


def wait_for_side_processes(farm: Farm) -> None:
    wait_until(lambda: all(_side_processes(farm) or [[]]), "each worker to have a side process")


def signal_side_processes(number: signal.Signals, farm: Farm) -> None:
    wait_for_side_processes(farm)
    victims = [side for sides in _side_processes(farm) for side in sides]
    # Calls come to them meanwhile, so that the signal finds some with one in hand.
    for side in victims:
        side.suspend()
    time.sleep(0.5)
    for side in victims:
        with suppress(psutil.NoSuchProcess):
            side.send_signal(number)
    if number == signal.SIGKILL:
        _wait_for_the_end(victims)


def signal_frontend(number: signal.Signals, farm: Farm) -> Excused:
    def held(pid: int) -> int:
        sockets = psutil.Process(pid).net_connections("tcp")
        return sum(bool(one.raddr) and one.laddr[1:] == (farm.port,) for one in sockets)

    victim = max(farm.members("frontend"), key=held)
    os.kill(victim, signal.SIGSTOP)  # So that it takes no more while they are counted.
    wait_until(lambda: _state(psutil.Process(victim)) == _STOPPED, "it to stop")
    connections = held(victim)
    os.kill(victim, number)
    return connections


def pause_supervisor(farm: Farm) -> None:
    _pause(farm.service.pid)


def kill_supervisor(farm: Farm) -> Excused:
    """It takes its farm with it, so every connection fails until `restart`."""
    processes = farm.service.processes()
    processes[0].kill()
    _wait_for_the_end(processes)
    return math.inf


def restart(farm: Farm) -> None:
    farm.close()
    time.sleep(_RESTART_SECONDS)
    farm.start()


def _wait_for_the_end(processes: list[psutil.Process]) -> None:
    wait_until(lambda: all(_state(each) == _ENDED for each in processes), "processes to end")


def _state(process: psutil.Process) -> str:
    with suppress(psutil.NoSuchProcess):
        return process.status()
    return _ENDED


def _outage(farm: Farm) -> None:
    wait_until(lambda: "sick" in farm.tier_states(), "the farm to notice")
    time.sleep(_HARM_SECONDS)


def kill_store(store: StoreServer, farm: Farm) -> None:
    store.kill()
    _outage(farm)
    store.start()


def freeze_store(store: StoreServer, farm: Farm) -> None:
    store.freeze()
    _outage(farm)
    store.thaw()


def lock_sqlite(farm: Farm) -> None:
    with closing(sqlite3.connect(farm.state / "cache.sqlite", 30, isolation_level=None)) as db:
        db.execute("BEGIN EXCLUSIVE")
        _outage(farm)


def corrupt_sqlite(farm: Farm) -> None:
    def scribble() -> bool:  # Again and again, since the journal may write good pages back.
        if (farm.state / "cache.sqlite.corrupt").exists():
            return True
        with suppress(FileNotFoundError), (farm.state / "cache.sqlite").open("r+b") as file:
            file.write(os.urandom(os.fstat(file.fileno()).st_size))
        return False

    wait_until(scribble, "the file to be set aside")


def fill_disk(farm: Farm) -> None:
    """A worker is lost meanwhile, so its successor has to start on the full disk."""
    ballast = farm.state / "ballast"
    with suppress(OSError):
        ballast.write_bytes(bytes(20_000_000))
    signal_worker(signal.SIGKILL, farm)
    _outage(farm)
    wait_until(lambda: len(farm.members("worker")) > 1, "a new worker")
    ballast.unlink()


class Statsd:
    """All that a farm can know of statsd is its UDP socket."""

    def __init__(self) -> None:
        self.port = 0
        self._listen()

    def _listen(self) -> None:
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)  # Full after one packet.
        self._socket.bind(("127.0.0.1", self.port))
        self._socket.setblocking(False)
        self.port = self._socket.getsockname()[1]

    def close(self) -> None:
        self._socket.close()

    def _heard(self) -> bool:
        with suppress(BlockingIOError):
            return bool(self._socket.recv(65_536))
        return False

    def kill(self, _: Farm) -> None:
        self.close()
        time.sleep(_HARM_SECONDS)
        self._listen()

    def freeze(self, _: Farm) -> None:
        time.sleep(_HARM_SECONDS)
        while self._heard():
            pass

    def wait_for_metrics(self, _: Farm) -> None:
        wait_until(self._heard, "metrics")
