"""Starts temporary Redis, memcached and MongoDB servers on loopback."""

import shutil
import signal
import subprocess
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from unfurld.errors import OperatorError
from unfurld.ops.local_servers.processes import free_port, wait_for_start


class StoreServer:
    """A server process that can be frozen, or killed and started again on the same port."""

    def __init__(self, command: Sequence[str], port: int, folder: Path, url: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.command, self.port, self.folder, self.url = command, port, folder, url
        self.start()

    def start(self) -> None:
        path = self.folder / "server.log"
        with path.open("ab") as log:
            self.process = subprocess.Popen(self.command, cwd=self.folder, stdout=log, stderr=log)
        if not wait_for_start(self.process, self.port):
            self.kill()
            raise OperatorError(f"{self.command[0]} did not start:\n{path.read_text()[-2000:]}")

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
    command = f"mongod --bind_ip 127.0.0.1 --port {port} --nounixsocket --dbpath .".split()
    return StoreServer(command, port, folder, f"mongodb://127.0.0.1:{port}/unfurld")


class StoreKind(NamedTuple):
    name: str
    program: str
    client_module: str
    start: Callable[[Path], StoreServer]

    def is_installed(self) -> bool:
        return bool(shutil.which(self.program) and find_spec(self.client_module))


STORE_KINDS = (
    StoreKind("Redis", "redis-server", "redis", start_redis),
    StoreKind("memcached", "memcached", "emcache", start_memcached),
    StoreKind("MongoDB", "mongod", "pymongo", start_mongod),
)
