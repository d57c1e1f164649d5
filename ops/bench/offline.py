"""A network with nothing but loopback, for saved pages, which name real hosts, and for peers."""

import fcntl
import os
import shutil
import socket
import struct
import sys

from unfurld.errors import OperatorError
from unfurld.ops.local_servers.processes import UNFURLD

_INSIDE = "OFFLINE_BENCH"
_SET_INTERFACE_FLAGS, _UP_AND_RUNNING = 0x8914, 0x41
# It runs in the new mount namespace, so the machine's own files stay as they are.
_POINT_DNS_AT_LOOPBACK = """set -e
cover() { file=$(mktemp); echo "$2" > "$file"; mount --bind "$file" "$1"; rm "$file"; }
cover /etc/resolv.conf "nameserver 127.0.0.1"
cover /etc/hosts "127.0.0.1 localhost"
exec "$@"
"""


def go_offline() -> None:
    """Start this command again in a new namespace. There, return."""
    if _INSIDE not in os.environ:
        if not shutil.which("unshare"):
            raise OperatorError("a corpus or a peer needs Linux's `unshare`, to stay offline")
        as_root = ["--map-root-user"] if os.geteuid() else []
        shell = ["sh", "-c", _POINT_DNS_AT_LOOPBACK, "sh", *UNFURLD, *sys.argv[1:]]
        command = ["unshare", "--net", "--mount", *as_root, *shell]
        os.execvpe("unshare", command, os.environ | {_INSIDE: "1"})
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise OperatorError("the network namespace has an interface other than loopback")
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP_AND_RUNNING))
