"""Fault injectors. Each returns at the moment from which the farm is able to recover."""

import math
import os
import signal
import socket
import sqlite3
import time
from contextlib import closing, suppress

import psutil

from unfurld.ops.drill.farm import DrillFarm
from unfurld.ops.local_servers.processes import wait_until
from unfurld.ops.local_servers.stores import StoreServer

_OUTAGE_SECONDS = 2  # This is twice as long as a worker may go without a heartbeat.
_RESTART_DELAY_SECONDS = 1  # The systemd unit waits for this long too.
_ENDED, _STOPPED = psutil.STATUS_ZOMBIE, psutil.STATUS_STOPPED


def _busiest_worker(farm: DrillFarm, role: str = "worker") -> int:
    jobs: dict[int, int] = {}

    def any_busy() -> bool:
        jobs.update({pid: status["jobs"] for pid, status in farm.statuses(role).items()})
        return any(jobs.values())

    wait_until(any_busy, "a worker with jobs in hand")
    return max(jobs, key=jobs.__getitem__)


def signal_worker(number: signal.Signals, farm: DrillFarm, role: str = "worker") -> None:
    os.kill(_busiest_worker(farm, role), number)


def kill_all_workers(farm: DrillFarm, role: str = "worker") -> None:
    for pid in farm.statuses(role):
        os.kill(pid, signal.SIGKILL)


def _pause(pid: int) -> None:
    os.kill(pid, signal.SIGSTOP)
    time.sleep(_OUTAGE_SECONDS)
    os.kill(pid, signal.SIGCONT)


def pause_worker(farm: DrillFarm, role: str = "worker") -> None:
    _pause(_busiest_worker(farm, role))


def kill_chromiums(farm: DrillFarm) -> None:
    _busiest_worker(farm, "browser")
    for pid in farm.statuses("browser"):
        for process in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if "chrom" in process.name():
                    process.kill()


def _offload_pools(farm: DrillFarm) -> list[list[psutil.Process]]:
    """List each worker's runnable offload processes, which the report calls side processes."""
    pools = (psutil.Process(pid).children() for pid in farm.statuses("worker"))
    return [[each for each in pool if _state(each) not in (_ENDED, _STOPPED)] for pool in pools]


def wait_for_offload_pools(farm: DrillFarm) -> None:
    wait_until(lambda: all(_offload_pools(farm) or [[]]), "each worker to have a side process")


def signal_offload_processes(number: signal.Signals, farm: DrillFarm) -> None:
    wait_for_offload_pools(farm)
    targets = [process for pool in _offload_pools(farm) for process in pool]
    # Calls pile up while the processes are suspended, so that the signal interrupts some.
    for process in targets:
        process.suspend()
    time.sleep(0.5)
    for process in targets:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)
    if number == signal.SIGKILL:
        _wait_for_exit(targets)


def signal_frontend(number: signal.Signals, farm: DrillFarm) -> float:
    """Signal the busiest frontend, and return how many connections it had."""

    def count_connections(pid: int) -> int:
        sockets = psutil.Process(pid).net_connections("tcp")
        return sum(bool(each.raddr) and each.laddr[1:] == (farm.service.port,) for each in sockets)

    target = max(farm.statuses("frontend"), key=count_connections)
    os.kill(target, signal.SIGSTOP)  # It must not accept more connections while they are counted.
    wait_until(lambda: _state(psutil.Process(target)) == _STOPPED, "it to stop")
    connections = count_connections(target)
    os.kill(target, number)
    return connections


def pause_supervisor(farm: DrillFarm) -> None:
    _pause(farm.service.pid)


def kill_supervisor(farm: DrillFarm) -> float:
    """Its children die with it, so any number of connections may break until `restart_farm`."""
    processes = farm.service.processes()
    processes[0].kill()
    _wait_for_exit(processes)
    return math.inf


def restart_farm(farm: DrillFarm) -> None:
    farm.close()
    time.sleep(_RESTART_DELAY_SECONDS)
    farm.start()


def _wait_for_exit(processes: list[psutil.Process]) -> None:
    wait_until(lambda: all(_state(each) == _ENDED for each in processes), "processes to end")


def _state(process: psutil.Process) -> str:
    with suppress(psutil.NoSuchProcess):
        return process.status()
    return _ENDED


def _hold_outage(farm: DrillFarm) -> None:
    wait_until(lambda: "sick" in farm.tier_states(), "the farm to notice")
    time.sleep(_OUTAGE_SECONDS)


def kill_store(store: StoreServer, farm: DrillFarm) -> None:
    store.kill()
    _hold_outage(farm)
    store.start()


def freeze_store(store: StoreServer, farm: DrillFarm) -> None:
    store.freeze()
    _hold_outage(farm)
    store.thaw()


def lock_sqlite(farm: DrillFarm) -> None:
    path = farm.state / "cache.sqlite"
    with closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as db:
        db.execute("BEGIN EXCLUSIVE")
        _hold_outage(farm)


def corrupt_sqlite(farm: DrillFarm) -> None:
    def overwrite() -> bool:  # This repeats, because the journal may write good pages back.
        if (farm.state / "cache.sqlite.corrupt").exists():
            return True
        with suppress(FileNotFoundError), (farm.state / "cache.sqlite").open("r+b") as file:
            file.write(os.urandom(os.fstat(file.fileno()).st_size))
        return False

    wait_until(overwrite, "the file to be set aside")


def fill_disk(farm: DrillFarm) -> None:
    """Also kill a worker, so that its replacement has to start on the full disk."""
    filler = farm.state / "filler"
    with suppress(OSError):
        filler.write_bytes(bytes(20_000_000))
    signal_worker(signal.SIGKILL, farm)
    _hold_outage(farm)
    wait_until(lambda: len(farm.statuses("worker")) > 1, "a new worker")
    filler.unlink()


class FakeStatsd:
    """A bare UDP socket, which a farm cannot tell from the real statsd."""

    def __init__(self) -> None:
        self._listen(0)

    def _listen(self, port: int) -> None:
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)  # One packet fills it.
        self._socket.bind(("127.0.0.1", port))
        self._socket.setblocking(False)
        self.port: int = self._socket.getsockname()[1]

    def close(self) -> None:
        self._socket.close()

    def _receive(self) -> bool:
        with suppress(BlockingIOError):
            return bool(self._socket.recv(65_536))
        return False

    def kill(self, _: DrillFarm) -> None:
        self.close()
        time.sleep(_OUTAGE_SECONDS)
        self._listen(self.port)

    def freeze(self, _: DrillFarm) -> None:
        time.sleep(_OUTAGE_SECONDS)
        while self._receive():
            pass

    def wait_for_metrics(self, _: DrillFarm) -> None:
        wait_until(self._receive, "metrics")
