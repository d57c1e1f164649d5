"""Throwaway stores on loopback, for the fault drill, the benchmarks and the tests."""

import signal
import socket
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from unfurld.errors import OperatorError
from unfurld.ops.local_servers.processes import free_port

_START_SECONDS = 60


class StoreServer:
    """A process that listens on one port, and can be frozen, killed and started again there."""

    def __init__(self, command: Sequence[str], port: int, folder: Path, url: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.command, self.port, self.folder, self.url = command, port, folder, url
        self.start()

    def start(self) -> None:
        log = self.folder / "server.log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                self.command, cwd=self.folder, stdout=output, stderr=output
            )
        give_up = time.monotonic() + _START_SECONDS
        while self.process.poll() is None and time.monotonic() < give_up:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), 1):
                return
            time.sleep(0.02)
        self.kill()
        raise OperatorError(f"{self.command[0]} did not start:\n{log.read_text()[-2000:]}")

    def freeze(self) -> None:
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self.process.send_signal(signal.SIGCONT)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


def start_redis(folder: Path, *options: str, program: str = "redis-server") -> StoreServer:
    port = free_port()
    command = [program, "--bind", "127.0.0.1", "--port", str(port), "--save", "", *options]
    return StoreServer(command, port, folder, f"redis://127.0.0.1:{port}")


def start_memcached(folder: Path, *options: str, program: str = "memcached") -> StoreServer:
    port = free_port()
    command = [program, "-l", "127.0.0.1", "-p", str(port), "-U", "0", "-u", "nobody", *options]
    return StoreServer(command, port, folder, f"memcached://127.0.0.1:{port}")


def start_mongod(folder: Path) -> StoreServer:
    port = free_port()
    options = f"--bind_ip 127.0.0.1 --port {port} --nounixsocket --dbpath ."
    return StoreServer(
        ["mongod", *options.split()], port, folder, f"mongodb://127.0.0.1:{port}/unfurld"
    )
