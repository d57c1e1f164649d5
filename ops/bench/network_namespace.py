"""Enters a loopback-only network namespace, so that saved pages and peers reach no real host."""

import fcntl
import os
import shutil
import socket
import struct
import sys

from unfurld.errors import OperatorError
from unfurld.ops.local_servers.processes import UNFURLD

_IN_NAMESPACE_VARIABLE = "OFFLINE_BENCH"
_SIOCSIFFLAGS, _UP_AND_RUNNING = 0x8914, 0x41
# This script runs in a new mount namespace, so the machine's own files do not change.
_POINT_DNS_AT_LOOPBACK = """set -e
override() { file=$(mktemp); echo "$2" > "$file"; mount --bind "$file" "$1"; rm "$file"; }
override /etc/resolv.conf "nameserver 127.0.0.1"
override /etc/hosts "127.0.0.1 localhost"
exec "$@"
"""


def enter_offline_namespace() -> None:
    """Execute this command again in a new namespace. This returns only in that second process."""
    if _IN_NAMESPACE_VARIABLE not in os.environ:
        if not shutil.which("unshare"):
            raise OperatorError("a corpus or a peer needs Linux's `unshare`, to stay offline")
        as_root = ["--map-root-user"] if os.geteuid() else []
        shell = ["sh", "-c", _POINT_DNS_AT_LOOPBACK, "sh", *UNFURLD, *sys.argv[1:]]
        command = ["unshare", "--net", "--mount", *as_root, *shell]
        os.execvpe("unshare", command, os.environ | {_IN_NAMESPACE_VARIABLE: "1"})
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise OperatorError("the network namespace has an interface other than loopback")
    with socket.socket() as sock:
        fcntl.ioctl(sock, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _UP_AND_RUNNING))
