"""Length-prefixed framing, for the messages between a process and its children."""

import struct
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # A process of the pool has no event loop, and starts sooner without asyncio.
    from asyncio import StreamReader

LENGTH = struct.Struct("!I")


async def read_frame(reader: StreamReader) -> bytes:
    (length,) = LENGTH.unpack(await reader.readexactly(LENGTH.size))
    return await reader.readexactly(length)
