"""One reply, read only as far as its reader asks."""

import asyncio
import re
from collections import deque
from collections.abc import Callable

from unfurld.errors import Cause, Failure
from unfurld.workers.fetch.inflating import DAMAGE, Inflater, inflater_for

_STEP_BYTES = 24_576
_ALWAYS_HELD_BYTES = 1_000_000
# Reading this much unwanted body costs less than the handshake that it saves.
_DRAIN_BYTES = 300_000
_DRAIN_SECONDS = 1.0
_ABORT = -1
_STATUS_LINE = re.compile(r"HTTP/([\d.]+)\s+(\d{3})", re.ASCII | re.IGNORECASE)


class Allowance:
    """The bytes that all of a worker's downloads may hold between them."""

    def __init__(self, left: int) -> None:
        self.left = left


class Download:
    """libcurl pushes into the `on_` methods. The reader pulls with `more` and `read`."""

    def __init__(self, url: str, max_bytes: int, allowance: Allowance) -> None:
        self.url = url
        self.status = 0
        self.headers: dict[str, str] = {}  # Names are in lower case.
        self.body = bytearray()
        self.header_lines: list[bytes] = []
        self.hang_up: Callable[[], object] = lambda: None
        self._allowance = allowance
        self._room = max_bytes
        self._chunks: deque[bytes] = deque()
        self._inflater: Inflater | None = None
        self._waiter: asyncio.Future[None] | None = None
        self._drain_timer: asyncio.TimerHandle | None = None
        self._ended = self._closed = self._reusable = False
        self._failure: Failure | None = None

    def on_data(self, chunk: bytes) -> int | None:
        if self._room < 0:
            return _ABORT
        self._room -= len(chunk)
        if not self._closed:
            self._chunks.append(chunk)
            self._wake()
        return None

    def on_end(self, failure: Failure | None) -> None:
        self._ended = True
        self._failure = failure if self._room >= 0 else None
        if self._drain_timer:
            self._drain_timer.cancel()
        self._wake()

    @property
    def content_type(self) -> str:
        return self.headers.get("content-type", "")

    @property
    def length(self) -> int | None:
        """The size that the origin declares for the whole resource, before inflating."""
        declared = self.headers.get("content-range" if self.status == 206 else "content-length", "")
        digits = declared.rpartition("/")[2]
        return int(digits) if digits.isdecimal() and len(digits) < 16 else None

    async def start(self) -> None:
        """Wait for the status and headers."""
        await self._arrival()
        if self._failure and not self._chunks:
            raise self._failure
        for line in self.header_lines:
            text = line.decode(errors="replace")
            if found := _STATUS_LINE.match(text):  # Interim replies and a proxy's come first.
                self.status, self.headers = int(found[2]), {}
                self._reusable = found[1] == "1.1"
                continue
            name, _, value = text.partition(":")
            name, value = name.lower(), value.strip()
            if name == "link" and name in self.headers:
                value = f"{self.headers[name]}, {value}"
            self.headers[name] = value

    async def more(self, most: int = _STEP_BYTES) -> bool:
        """Lengthen `body`. Return False at the end of the reply."""
        while not (piece := self._inflate(most)):
            if self._ended and not self._chunks:
                if self._failure:
                    raise self._failure
                return False
            await self._arrival()
        self.body += piece
        self._allowance.left -= len(piece)
        if self._allowance.left < 0 and len(self.body) > _ALWAYS_HELD_BYTES:
            raise Failure(Cause.OVERLOADED, "Too many large downloads are under way", 1)
        return True

    async def read(self, size: int) -> bytes:
        """The first `size` bytes, or all if there are fewer."""
        while (lacking := size - len(self.body)) > 0 and await self.more(max(lacking, _STEP_BYTES)):
            pass
        return bytes(memoryview(self.body)[:size])

    async def whole(self, limit: int) -> bytes | None:
        """All of the body, or None as soon as it is known to be over the limit."""
        if (self.length or 0) > limit:
            return None
        body = await self.read(limit + 1)
        return body if len(body) <= limit else None

    def close(self) -> None:
        """Let a short remainder run out, so that the connection is kept. Otherwise hang up."""
        if self._closed:
            return
        self._closed = True
        self._allowance.left += len(self.body)
        self._chunks.clear()
        if self._ended:
            return
        kept_alive = self._reusable and self.headers.get("connection", "").lower() != "close"
        if kept_alive and (self.status == 206 or (self.length or 0) <= _DRAIN_BYTES):
            self._room = _DRAIN_BYTES
            self._drain_timer = asyncio.get_running_loop().call_later(_DRAIN_SECONDS, self.hang_up)
        else:
            self.hang_up()

    def _inflate(self, most: int) -> bytes:
        data = self._chunks.popleft() if self._chunks else b""
        if self._inflater is None:
            self._inflater = inflater_for(self.headers.get("content-encoding", ""), data)
        try:
            piece, rest = self._inflater.inflate(data, most)
        except DAMAGE:
            raise Failure(Cause.ORIGIN, "The reply's compression is damaged") from None
        if rest:
            self._chunks.appendleft(rest)
        return piece

    async def _arrival(self) -> None:
        if not (self._chunks or self._ended):
            self._waiter = asyncio.get_running_loop().create_future()
            await self._waiter

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)
