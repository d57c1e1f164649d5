"""Binds the public port. With SO_REUSEPORT, it is shared only by the frontends of one farm."""

import fcntl
import os
import socket

from unfurld.errors import OperatorError
from unfurld.runtime.rundir import RunDir
from unfurld.settings import Settings

_BACKLOG = 4096


def listen(settings: Settings, shared: bool = False) -> list[socket.socket]:
    """Listen on every address of the host, because `localhost` usually has two."""
    from tornado.netutil import bind_sockets

    host = settings.host.strip("[]")
    try:
        return bind_sockets(settings.port, host, backlog=_BACKLOG, reuse_port=shared)
    except (socket.gaierror, UnicodeError):
        raise OperatorError(f"host: {settings.host!r} is not an address or a known name") from None
    except OSError as error:
        raise OperatorError(
            f"port: cannot listen on {settings.host}:{settings.port}: {error.strerror}"
        ) from None


def listen_shared(settings: Settings, rundir: RunDir) -> list[socket.socket]:
    """Share the port with the other unsupervised frontends of this state folder, and no others."""
    purpose = f"port{settings.port}"
    with (rundir.folder / "port.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not rundir.pids("frontend", purpose):
            # An exclusive bind fails if another farm has the port, which a shared one would not.
            for probe in listen(settings):
                probe.close()
        listeners = listen(settings, shared=True)
        marker = rundir.path("frontend", os.getpid(), purpose)
        rundir.maintain(marker, marker.touch)
    return listeners


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
