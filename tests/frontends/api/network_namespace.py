"""Runs a command in a network namespace that holds only a farm and its origin server.

Embedly's clients default to the real service. Here its name resolves to the farm, on port 80.
The command finds the origin's URLs in PAGE, PLAYER and MISSING, and the API key is K.
The key C has `card = true` as a default.
"""

import fcntl
import os
import socket
import struct
import subprocess
import sys
from pathlib import Path
from unittest import mock

from tests.frontends.api.conftest import ADDRESSES, ONLY_LOOPBACK, Provider, article
from tests.support.farm import Farm
from tests.support.needs import missing, program

SIOCSIFFLAGS, IFF_UP_AND_RUNNING = 0x8914, 0x41
KEYS = '[{name = "client", key = "K"}, {name = "cards", key = "C", defaults = {card = true}}]'


def run_in_namespace(folder, *command):
    unshare = [program("unshare"), "--map-root-user", "--net", "--mount"]
    if subprocess.run([*unshare, "true"]).returncode:
        missing("unshare that may make namespaces")
    if not Path(command[0]).exists():
        missing(command[0])
    done = subprocess.run(
        [*unshare, sys.executable, "-m", __name__, folder, *command],
        cwd=Path(__file__).parents[3],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Traceback" not in (folder / "farm.log").read_text()
    return done.stdout


def main(folder, command):
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP_AND_RUNNING))
    (folder / "hosts").write_text("127.0.0.1 localhost api.embed.ly\n")
    subprocess.run(["mount", "--bind", folder / "hosts", "/etc/hosts"], check=True)
    origin = Provider()
    urls = {
        "PAGE": origin.page(article(origin), "/a,b") + "?x=1&y=c d+é#f",
        "PLAYER": origin.embed(),
        "MISSING": origin.base + "/missing",
    }
    samples = ", ".join(f'"{url}"' for url in (*urls.values(), origin.image()))
    api = f"{ADDRESSES}keys = {KEYS}\nsample_urls = [{samples}]"
    with mock.patch("tests.support.farm.free_port", return_value=80):
        farm = Farm(folder, config=f"{ONLY_LOOPBACK}[api]\n{api}\n{origin.config}")
    try:
        direct = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
        return subprocess.run(command, cwd=folder, env=direct | urls, timeout=150).returncode
    finally:
        farm.stop()


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
