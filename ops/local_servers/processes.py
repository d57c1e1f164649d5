"""Services that are started to be measured, on loopback and with throwaway state."""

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
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from unfurld.errors import OperatorError
from unfurld.ops.process.runner import allow_many_open_files

UNFURLD = (sys.executable, "-m", "unfurld")
_START_SECONDS = 90


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def http_status(port: int, path: str) -> int | None:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=5)
    with closing(connection), suppress(OSError, http.client.HTTPException):
        connection.request("GET", path)
        return connection.getresponse().status
    return None


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def clean_environment() -> dict[str, str]:
    """Without the operator's settings, which could lead invented load to real stores."""
    return {name: value for name, value in os.environ.items() if not name.startswith("UNFURLD_")}


def unwind_on_signals() -> None:
    """Let `kill` and a closed terminal stop what was started, as Ctrl-C does."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda caught, _: sys.exit(128 + caught))


def prepare_for_load() -> None:
    """Thousands of clients need more descriptors than a shell gives by default."""
    unwind_on_signals()
    allow_many_open_files()


@dataclass(frozen=True)
class Service:
    """A process and all that it started."""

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
        """PSS, which counts shared pages once, where the system tells it."""

        def used(process: psutil.Process) -> float:
            memory = process.memory_full_info()
            return float(getattr(memory, "pss", memory.rss))

        return self._sum(used) / 2**20


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(20)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@contextmanager
def running(
    command: Sequence[str | Path],
    port: int,
    *,
    ready: Callable[[int], bool] = listening,
    core: int | None = None,
    folder: Path | None = None,
    env: dict[str, str] | None = None,
) -> Iterator[Service]:
    """Run a server until the block ends. With `core`, it has only that one."""
    pin = () if core is None else ("taskset", "-c", str(core))
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            [*pin, *command],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=folder,
            env=clean_environment() | (env or {}),
            start_new_session=True,
        )
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not ready(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    output.seek(0)
                    said = output.read()[-2000:].decode(errors="replace")
                    raise OperatorError(f"{' '.join(map(str, command))} did not start:\n{said}")
                time.sleep(0.02)
            yield Service(process.pid, port)
        finally:
            _stop(process)


@contextmanager
def running_farm(
    *flags: str, frontends: int = 1, workers: int = 1, config: str = "", core: int | None = None
) -> Iterator[Service]:
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="unfurld-") as folder:
        Path(folder, "unfurld.toml").write_text(config)
        command = [
            *(*UNFURLD, "serve", "--port", str(port), "--allow-network", "127.0.0.0/8"),
            *("--frontends", str(frontends), "--workers", str(workers)),
            *("--state-dir", folder, "--config", f"{folder}/unfurld.toml", *flags),
        ]
        with running(
            command, port, ready=lambda port: http_status(port, "/health") == 200, core=core
        ) as farm:
            yield replace(farm, state_dir=folder)
