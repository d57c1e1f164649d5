"""The control socket, by which commands reach a running process: one JSON line each way."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from msgspec import json

from unfurld.errors import Failure, OperatorError

log = logging.getLogger(__name__)

Commands = Mapping[str, Callable[..., Awaitable[Any]]]

_MAX_LINE_BYTES = 16_000_000


class Unreachable(OperatorError):
    """The process has ended, or is not listening yet."""


class Unresponsive(Unreachable):
    """The process exists, but did not answer in time."""


async def serve(path: Path, commands: Commands) -> asyncio.Server:
    """Answer commands until the returned server is closed."""

    async def handle(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, ValueError, asyncio.CancelledError):
            if line := await reader.readline():
                reply = await _execute(commands, line)
                if not writer.is_closing():
                    writer.write(reply + b"\n")
                    await writer.drain()

    return await asyncio.start_unix_server(handle, str(path), limit=_MAX_LINE_BYTES)


async def _execute(commands: Commands, line: bytes) -> bytes:
    try:
        command, arguments = json.decode(line, type=tuple[str, dict[str, Any]])
        if command not in commands:
            raise OperatorError(f"This process has no command {command!r}")
        return json.encode({"result": await commands[command](**arguments)})
    except (OperatorError, Failure) as error:
        return json.encode({"error": str(error)})
    except Exception as error:
        log.exception("A control command failed")
        return json.encode({"error": f"The command failed ({type(error).__name__}): see the log"})


async def ask(
    path: Path, command: str, /, *, wait_seconds: float | None = 2, **arguments: Any
) -> Any:
    """Return the command's result. If it fails, raise an `OperatorError`."""
    try:
        async with asyncio.timeout(wait_seconds):
            reader, writer = await asyncio.open_unix_connection(str(path), limit=_MAX_LINE_BYTES)
            with closing(writer):
                writer.write(json.encode([command, arguments]) + b"\n")
                reply = json.decode(await reader.readuntil())
    except (FileNotFoundError, ConnectionError, asyncio.IncompleteReadError):
        raise Unreachable(f"{path.stem} has ended") from None
    except OSError:  # It timed out, or its listen backlog filled while it was frozen.
        raise Unresponsive(f"{path.stem} does not answer") from None
    if "error" in reply:
        raise OperatorError(reply["error"])
    return reply["result"]
