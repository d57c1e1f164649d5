"""Starting a whole farm, or one role by itself, in this process."""

import asyncio
import fcntl
import logging
import os
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from unfurld.errors import OperatorError
from unfurld.ops.process.banner import greet
from unfurld.ops.process.reload import checked
from unfurld.ops.process.roles import role_maker
from unfurld.ops.process.runner import Runner
from unfurld.ops.process.sockets import address_of, listen, listen_with_siblings
from unfurld.ops.supervisor.supervisor import Supervisor
from unfurld.runtime.rundir import RoleName, RunDir
from unfurld.settings.load import Sources

log = logging.getLogger(__name__)


def run_farm(sources: Sources, hint: str) -> None:
    """Supervise until stopped. The hint ends the greeting, once requests can be served."""
    settings = checked(sources.load())
    runner = Runner("supervisor", settings, sources)
    with _claim(runner.rundir):
        _sweep_the_dead(runner.rundir)
        supervisor = Supervisor(settings, runner.rundir, listen(settings))

        async def supervise() -> None:
            await supervisor.open()
            greet(supervisor.address, settings, hint)
            await supervisor.watch()

        asyncio.run(runner.run(supervisor, until=supervise))


def run_alone(name: RoleName, sources: Sources) -> None:
    """Play one role under another process manager."""
    import uvloop

    settings = checked(sources.load())
    runner = Runner(name, settings, sources)
    _sweep_the_dead(runner.rundir)
    make = role_maker(name)
    listeners: list[socket.socket] = []
    if name == "frontend":
        listeners = listen_with_siblings(settings, runner.rundir)
        log.info("Listening on %s", address_of(listeners[0]))

    async def serve() -> None:
        await runner.run(make(settings, runner.rundir, listeners))

    uvloop.run(serve())


@contextmanager
def _claim(rundir: RunDir) -> Iterator[None]:
    """The kernel lets go of the lock however the supervisor ends."""
    with (rundir.folder / "farm.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise OperatorError(
                f"state_dir: {rundir.state} is in use by another farm; "
                "stop that one, or give this one its own --state-dir"
            ) from None
        yield


def _sweep_the_dead(rundir: RunDir) -> None:
    for path in rundir.folder.iterdir():
        owner = re.match(r"[a-z]+-(\d+)\.", path.name)
        if owner and not _is_another_process(int(owner[1])):
            path.unlink(missing_ok=True)


def _is_another_process(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return pid != os.getpid()  # In a container, each start gets the same few numbers.
