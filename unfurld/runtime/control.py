"""The control socket, by which commands reach a running process: one JSON line each way."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import json

from unfurld.errors import Failure, OperatorError
from unfurld.runtime.tasks import BackgroundTasks

log = logging.getLogger(__name__)

Commands = Mapping[str, Callable[..., Awaitable[Any]]]

MAX_LINE_BYTES = 16_000_000


class Unreachable(OperatorError):
    """The process has ended, or is not listening yet."""


class Unresponsive(Unreachable):
    """The process exists, but did not answer in time."""


class Server:
    """Answers commands on a Unix socket."""

    def __init__(self, path: Path, commands: Commands) -> None:
        self._path, self._commands = path, commands
        self._listening = BackgroundTasks()

    def bind(self) -> None:
        """Create the socket's file. This can be called again if the file is deleted."""
        self._path.unlink(missing_ok=True)
        listener = socket.socket(socket.AF_UNIX)
        try:
            listener.bind(str(self._path))
            listener.listen()
        except OSError:
            listener.close()
            raise
        self.close()
        self._listening.start(self._listen(listener))

    def close(self) -> None:
        """Stop listening. Commands that are running are still answered."""
        self._listening.cancel()

    async def _listen(self, listener: socket.socket) -> None:
        handle = partial(answer, self._commands)
        with closing(await asyncio.start_unix_server(handle, sock=listener, limit=MAX_LINE_BYTES)):
            await asyncio.Future()


async def answer(
    commands: Commands, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    """Answer the commands on one connection, in order, until the other end closes it."""
    with closing(writer), suppress(OSError, ValueError, asyncio.CancelledError):
        while line := await reader.readline():
            reply = await _execute(commands, line)
            if not writer.is_closing():
                writer.write(reply + b"\n")
                await writer.drain()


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


class Connection:
    """The asking end of a connection, which stays usable after a command has timed out."""

    def __init__(
        self, name: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self._name, self._reader, self._writer = name, reader, writer
        self._lock = asyncio.Lock()
        self._unread_replies = 0

    async def ask(
        self, command: str, /, *, wait_seconds: float | None = 2, **arguments: Any
    ) -> Any:
        """Return the command's result. If it fails, raise an `OperatorError`."""
        async with _reaching(self._name, wait_seconds), self._lock:
            if self._writer.is_closing():
                raise ConnectionError
            self._writer.write(json.encode([command, arguments]) + b"\n")
            self._unread_replies += 1
            while self._unread_replies:  # Late replies to earlier commands come first.
                line = await self._reader.readuntil()
                self._unread_replies -= 1
        reply = json.decode(line)
        if "error" in reply:
            raise OperatorError(reply["error"])
        return reply["result"]


async def ask(
    path: Path, command: str, /, *, wait_seconds: float | None = 2, **arguments: Any
) -> Any:
    """Connect to a control socket and run one command."""
    async with _reaching(path.stem, wait_seconds):
        reader, writer = await asyncio.open_unix_connection(str(path), limit=MAX_LINE_BYTES)
        with closing(writer):
            connection = Connection(path.stem, reader, writer)
            return await connection.ask(command, wait_seconds=None, **arguments)


@asynccontextmanager
async def _reaching(name: str, wait_seconds: float | None) -> AsyncIterator[None]:
    """Apply a timeout, and turn socket errors into errors that name the process."""
    try:
        async with asyncio.timeout(wait_seconds):
            yield
    except FileNotFoundError:
        raise Unreachable(f"{name} has ended, or its socket was deleted") from None
    except ConnectionError, asyncio.IncompleteReadError:
        raise Unreachable(f"{name} has ended") from None
    except OSError:  # It timed out, or its listen backlog filled while it was frozen.
        raise Unresponsive(f"{name} does not answer") from None
