"""The entry point of a supervised process. Its standard input is a socket to the supervisor."""

import asyncio
import logging
import socket
import sys
from typing import cast

import uvloop
from msgspec import json

from unfurld.errors import OperatorError
from unfurld.ops.process.roles import role_factory
from unfurld.ops.process.runner import RoleRunner
from unfurld.runtime.control import MAX_LINE_BYTES
from unfurld.runtime.parent_death import die_with_parent
from unfurld.runtime.rundir import RoleName
from unfurld.settings import Settings

log = logging.getLogger("unfurld.ops.supervisor")


async def _serve(name: RoleName, listeners: list[socket.socket]) -> None:
    """Wait for the supervisor to send the settings, then serve until it closes the socket."""
    create_role = role_factory(name)
    channel = socket.socket(fileno=0)
    reader, writer = await asyncio.open_connection(sock=channel, limit=MAX_LINE_BYTES)
    writer.write(b"loaded\n")
    if line := await reader.readline():
        settings = json.decode(line, type=Settings)
        runner = RoleRunner(name, settings)
        role = create_role(settings, runner.rundir, listeners)
        await runner.run(role, until=lambda: runner.answer_supervisor(reader, writer))


def main(name: str, *descriptors: str) -> None:
    die_with_parent()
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
