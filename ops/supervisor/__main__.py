"""The start of a supervised process. Its standard input is a socket to the supervisor."""

import asyncio
import ctypes
import logging
import signal
import socket
import sys
from contextlib import suppress
from typing import cast

import uvloop
from msgspec import json

from unfurld.errors import OperatorError
from unfurld.ops.process.roles import role_maker
from unfurld.ops.process.runner import Runner
from unfurld.runtime.rundir import RoleName
from unfurld.settings import Settings

log = logging.getLogger("unfurld.ops.supervisor")

_PR_SET_PDEATHSIG = 1


async def _serve(name: RoleName, listeners: list[socket.socket]) -> None:
    make = role_maker(name)
    reader, writer = await asyncio.open_connection(sock=socket.socket(fileno=0), limit=2**24)
    writer.write(b"loaded\n")
    if line := await reader.readline():
        settings = json.decode(line, type=Settings)
        runner = Runner(name, settings)
        await runner.run(make(settings, runner.rundir, listeners), until=reader.read)


def main(name: str, *descriptors: str) -> None:
    # A frozen or hung process would never notice the socket closing; Linux can end it for us.
    with suppress(AttributeError):
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    listeners = [socket.socket(fileno=int(descriptor)) for descriptor in descriptors]
    for listener in listeners:
        listener.set_inheritable(False)
        listener.setblocking(False)
    try:
        uvloop.run(_serve(cast(RoleName, name), listeners))
    except Exception as error:
        log.error("%s", error, exc_info=not isinstance(error, OperatorError))
        sys.exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
