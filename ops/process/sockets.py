"""Binds the ports. With SO_REUSEPORT, the public one is shared only by one farm's frontends."""

import errno
import fcntl
import os
import socket

from unfurld.errors import OperatorError
from unfurld.runtime.rundir import RunDir
from unfurld.settings import Settings

_BACKLOG = 4096


def listen(settings: Settings, shared: bool = False) -> list[socket.socket]:
    return _bind("", settings.host, settings.port, shared)


def listen_admin(settings: Settings) -> list[socket.socket]:
    return _bind("admin_", settings.admin_host, settings.admin_port) if settings.admin_port else []


def _bind(setting_prefix: str, host: str, port: int, shared: bool = False) -> list[socket.socket]:
    """Listen on every address of the host, because `localhost` usually has two."""
    from tornado.netutil import bind_sockets

    try:
        return bind_sockets(port, host.strip("[]"), backlog=_BACKLOG, reuse_port=shared)
    except socket.gaierror, UnicodeError:
        message = f"host: {host!r} is not an address or a known name"
    except OSError as error:
        setting = "host" if error.errno == errno.EADDRNOTAVAIL else "port"
        message = f"{setting}: cannot listen on {host}:{port}: {error.strerror}"
    raise OperatorError(setting_prefix + message)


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
