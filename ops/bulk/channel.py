"""The wire protocol between a bulk run and its worker processes. The settings are sent first."""

import asyncio
import socket
from typing import Any, Self

from msgspec import msgpack

from unfurld.ops.library.backend import Call
from unfurld.wire import Failed
from unfurld.workers.offload.framing import LENGTH, read_frame

Request = tuple[int, Call]  # The number pairs a reply with its request.
Reply = tuple[int, bytes | Failed]

decode_requests = msgpack.Decoder(list[Request]).decode
decode_replies = msgpack.Decoder(list[Reply]).decode

_BUFFER_BYTES = 1 << 20


class Channel:
    """The messages of one turn of the event loop are sent together, which saves system calls."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._unsent: list[Any] = []

    @classmethod
    async def open(cls, connected: socket.socket) -> Self:
        return cls(*await asyncio.open_unix_connection(sock=connected, limit=_BUFFER_BYTES))

    def send(self, message: Request | Reply) -> None:
        if not self._unsent:
            asyncio.get_running_loop().call_soon(self._flush)
        self._unsent.append(message)

    def send_frame(self, data: bytes) -> None:
        if not self._writer.is_closing():
            self._writer.write(LENGTH.pack(len(data)) + data)

    async def receive_frame(self) -> bytes | None:
        """Return None if the other process has closed its end."""
        try:
            return await read_frame(self._reader)
        except ConnectionError, asyncio.IncompleteReadError:
            return None

    def close(self) -> None:
        self._writer.transport.abort()

    def _flush(self) -> None:
        messages, self._unsent = self._unsent, []
        self.send_frame(msgpack.encode(messages))
