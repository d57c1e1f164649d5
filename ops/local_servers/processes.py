"""Runs a server or a whole farm as a subprocess, and measures its CPU time and memory."""

import asyncio
import http.client
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from unfurld.errors import OperatorError
from unfurld.ops.process.runner import raise_open_file_limit

UNFURLD = (sys.executable, "-m", "unfurld")


class WaitTimeout(OperatorError):
    """A condition did not come true in time."""


def wait_until(condition: Callable[[], object], what: str, timeout_seconds: float = 60) -> None:
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        if time.monotonic() > deadline:
            raise WaitTimeout(f"waited {timeout_seconds} s for {what}")
        time.sleep(0.05)


def free_port() -> int:
    """Reserve a port for a server that takes a moment to start.

    The port is left in TIME_WAIT. For a minute, the kernel then gives it only to a program that
    asks for it by its number and sets SO_REUSEADDR, as servers do.
    """
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
        with socket.create_connection(address):
            server.accept()[0].close()  # The side that closes first is the one that waits.
        return int(address[1])


def http_status(port: int, path: str) -> int | None:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=5)
    with closing(connection), suppress(OSError, http.client.HTTPException):
        connection.request("GET", path)
        return connection.getresponse().status
    return None


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for_start(process: subprocess.Popen[bytes], port: int, health_path: str = "") -> bool:
    """Wait until the port is open, or `health_path` gives 200. Return whether that happened."""
    deadline = time.monotonic() + 90
    while process.poll() is None and time.monotonic() < deadline:
        if http_status(port, health_path) == 200 if health_path else is_listening(port):
            return True
        time.sleep(0.02)
    return False


def clean_environment() -> dict[str, str]:
    """Leave out the operator's settings, which could send synthetic load to real stores."""
    return {name: value for name, value in os.environ.items() if not name.startswith("UNFURLD_")}


def exit_on_signals(loop: asyncio.AbstractEventLoop | None = None) -> None:
    """Make `kill` and a closed terminal run the clean-up code, as Ctrl-C does.

    A coroutine must pass its loop. An exit from the middle of asyncio's own code can leave the
    loop unable to cancel its tasks, so the loop makes the exit between two callbacks.
    """
    for number in (signal.SIGTERM, signal.SIGHUP):
        if loop:
            loop.add_signal_handler(number, sys.exit, 128 + number)
        else:
            signal.signal(number, lambda caught, _: sys.exit(128 + caught))


def prepare_for_load() -> None:
    exit_on_signals()
    raise_open_file_limit()  # Thousands of clients need more than a shell allows by default.


class Service(NamedTuple):
    """A process and all of its descendants."""

    pid: int
    port: int = 0
    state_dir: str = ""

    def processes(self) -> list[psutil.Process]:
        root = psutil.Process(self.pid)
        return [root, *root.children(recursive=True)]

    def _sum(self, measure: Callable[[psutil.Process], float]) -> float:
        total = 0.0
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                total += measure(process)
        return total

    def cpu_seconds(self) -> float:
        return self._sum(lambda process: sum(process.cpu_times()[:4]))

    def megabytes(self) -> float:
        """Use PSS where the system reports it, because it counts shared pages only once."""

        def used(process: psutil.Process) -> float:
            memory = process.memory_full_info()
            return float(getattr(memory, "pss", memory.rss))

        return self._sum(used) / 2**20


@contextmanager
def running_service(
    command: Sequence[str | Path],
    port: int,
    *,
    health_path: str = "",
    core: int | None = None,
    cwd: Path | None = None,
    env: dict[str, str] | None = None,
) -> Iterator[Service]:
    """Run a server until the block ends. If `core` is given, the server is pinned to it."""
    pin = () if core is None else ("taskset", "-c", str(core))
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            [*pin, *command],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=cwd,
            env=clean_environment() | (env or {}),
            start_new_session=True,
        )
        try:
            if not wait_for_start(process, port, health_path):
                output.seek(0)
                log = output.read()[-2000:].decode(errors="replace")
                raise OperatorError(f"{' '.join(map(str, command))} did not start:\n{log}")
            yield Service(process.pid, port)
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(20)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@contextmanager
def running_farm(
    *flags: str,
    frontends: int = 1,
    workers: int = 1,
    config: str = "",
    core: int | None = None,
    port: int = 0,
    state_dir: str = "",
    prefix: Sequence[str] = (),
) -> Iterator[Service]:
    """By default, the farm gets a free port and temporary state. `prefix` wraps its command."""
    with tempfile.TemporaryDirectory(prefix="unfurld-") as folder:
        port, state_dir = port or free_port(), state_dir or folder
        Path(folder, "unfurld.toml").write_text(config)
        command = [
            *(*prefix, *UNFURLD, "serve", "--port", str(port), "--allow-network", "127.0.0.0/8"),
            *("--frontends", str(frontends), "--workers", str(workers)),
            *("--state-dir", state_dir, "--config", f"{folder}/unfurld.toml", *flags),
        ]
        with running_service(command, port, health_path="/health", core=core) as farm:
            yield farm._replace(state_dir=state_dir)
