"""One streamed HTTP response, which is decompressed only as far as its reader asks."""

import asyncio
import re
from collections import deque
from collections.abc import Callable

from pycurl import WRITEFUNC_PAUSE

from unfurld.admission_policy import decompress_microseconds, parse_microseconds
from unfurld.errors import Cause, Failure
from unfurld.workers.fetch.decompress import DECOMPRESSION_ERRORS, Decompressor, decompressor_for
from unfurld.workers.offload.loop_budget import LoopBudget
from unfurld.workers.queueing.fair_semaphore import FairSemaphore, Permit
from unfurld.workers.queueing.ticket import Ticket

_STEP_BYTES = 24_576
# A larger body must first reserve its memory, which all of a worker's downloads share.
SMALL_BODY_BYTES = 1_000_000
# The transfer is paused when it is this far ahead of its reader.
_MAX_BUFFERED_BYTES = 400_000
# Reading this much unwanted body costs less than the handshake that it saves.
DRAIN_BYTES = 300_000
_DRAIN_SECONDS = 1.0
# Waiting for the body of a redirect frees its connection for the next hop.
_UNUSED_BODY_SECONDS = 0.25
# Decompressing more than this is charged to the event loop's budget, a step at a time.
_UNPACED_BYTES, _PACED_STEP_BYTES = 50_000, 500_000
_ABORT = -1
_STATUS_LINE = re.compile(rb"HTTP/([\d.]+)\s+(\d{3})", re.IGNORECASE)


def _nothing() -> None:
    pass


class Download:
    """libcurl pushes into the `on_` methods. The reader pulls with `more` and `read`."""

    def __init__(self, url: str, max_bytes: int, memory: FairSemaphore, ticket: Ticket) -> None:
        self.url = url
        self.redirected_from: tuple[str, ...] = ()  # `RedirectChain` lists the earlier URLs here.
        self.status = 0
        self.headers: dict[str, str] = {}  # Names are in lower case.
        self.body = bytearray()
        self.header_lines: list[bytes] = []
        self.abort: Callable[[], object] = _nothing
        self.resume: Callable[[], object] = _nothing
        self.loop_budget: LoopBudget | None = None
        self._memory, self._ticket = memory, ticket
        self._reservation: Permit | None = None
        self._bytes_left = max_bytes
        self._chunks: deque[bytes] = deque()
        self._decompressor: Decompressor | None = None
        self._waiter: asyncio.Future[None] | None = None
        self._drain_timer: asyncio.TimerHandle | None = None
        self._buffered = 0
        self._request_sent = self._ended = self._closed = self._reusable = self._paused = False
        self._failure: Failure | None = None

    @classmethod
    def from_bytes(
        cls, url: str, headers: dict[str, str], body: bytes, memory: FairSemaphore, ticket: Ticket
    ) -> Download:
        """Wrap a body that is already in memory as a complete reply with status 200."""
        download = cls(url, len(body), memory, ticket)
        download.status, download.headers = 200, headers
        download.on_data(body)
        download.on_end(None)
        return download

    def on_request(self, *_addresses: object) -> int:
        """Whatever came before this was a proxy's reply, and not the origin's."""
        self._request_sent = True
        return 0

    def on_header(self, line: bytes) -> None:
        if self.status or not self._request_sent:  # After the head come only trailers.
            return
        if not line.isspace():
            self.header_lines.append(line)
            return
        found = _STATUS_LINE.match(b"".join(self.header_lines[:1]))
        if not found or int(found[2]) < 200:
            self.header_lines.clear()
            return
        self.status, self._reusable = int(found[2]), found[1] == b"1.1"
        self.headers = _parse_headers(self.header_lines[1:])
        if self.status >= 300:
            asyncio.get_running_loop().call_later(_UNUSED_BODY_SECONDS, self._wake)

    def on_data(self, chunk: bytes) -> int | None:
        if self._bytes_left < 0:
            return _ABORT
        if self._buffered > _MAX_BUFFERED_BYTES:
            self._paused = True
            return WRITEFUNC_PAUSE
        self._bytes_left -= len(chunk)
        if not self._closed:
            self._chunks.append(chunk)
            self._buffered += len(chunk)
            self._wake()
        return None

    def on_end(self, failure: Failure | None) -> None:
        self._ended = True
        self._failure = failure if self._bytes_left >= 0 else None
        self.abort = self.resume = _nothing  # libcurl's handle will now serve another transfer.
        if self._drain_timer:
            self._drain_timer.cancel()
        self._wake()

    @property
    def has_arrived(self) -> bool:
        """Reading the rest will not have to wait for the network."""
        return self._ended

    @property
    def content_type(self) -> str:
        return self.headers.get("content-type", "")

    @property
    def ends_at_close(self) -> bool:
        """Nothing but the end of the connection marks the end of this body."""
        framed = "content-length" in self.headers or "transfer-encoding" in self.headers
        return bool(self.status) and not framed and self.header_lines[0][5:6] == b"1"

    @property
    def length(self) -> int | None:
        """The size that the origin declares for the whole resource, before decompression."""
        declared = self.headers.get("content-range" if self.status == 206 else "content-length", "")
        digits = declared.rpartition("/")[2]
        return int(digits) if digits.isdecimal() and len(digits) < 16 else None

    async def start(self) -> None:
        """Wait for the status and headers."""
        await self._wait_for_data()
        # A redirect or a refusal stands, whatever becomes of its body.
        if self._failure and not self._chunks and self.status < 300:
            raise self._failure
        if not self.status:
            raise Failure(Cause.ORIGIN, "The reply ended within its headers")

    async def more(self, limit: int, step: int = _STEP_BYTES) -> bool:
        """Lengthen `body` by about `step`, on the way to `limit`. Return False at the end."""
        if limit > SMALL_BODY_BYTES and not self._reservation:
            # Reserving all of it at once means that two downloads never wait for each other.
            size = None if "content-encoding" in self.headers else self.length
            if len(self.body) >= SMALL_BODY_BYTES or min(size or 0, step) > SMALL_BODY_BYTES:
                amount = min(max(size or limit, SMALL_BODY_BYTES), limit)
                acquire = self._memory.acquire(self._ticket, "", amount, droppable=False)
                self._reservation = await acquire
            else:
                step = min(step, SMALL_BODY_BYTES - len(self.body))
        if len(self.body) < _UNPACED_BYTES:
            step = min(step, _UNPACED_BYTES)
        elif self.loop_budget and "content-encoding" in self.headers:
            step = min(step, _PACED_STEP_BYTES)
            cost = decompress_microseconds(step)
            if not self.loop_budget.try_spend(self._ticket, cost):
                # The time slice is long enough to parse these bytes too.
                await self.loop_budget.spend(self._ticket, cost + parse_microseconds(step))
        while not (piece := self._decompress(step)):
            if self._ended and not self._chunks:
                if self._failure:
                    raise self._failure
                return False
            await self._wait_for_data()
        self.body += piece
        return True

    async def read(self, size: int) -> bytes:
        """The first `size` bytes, or all if there are fewer."""
        while (missing := size - len(self.body)) > 0:
            if not await self.more(size, max(missing, _STEP_BYTES)):
                break
        return bytes(memoryview(self.body)[:size])

    async def whole(self, limit: int) -> bytes | None:
        """Hand over all of the body, or return None as soon as it is known to be too large."""
        if (self.length or 0) > limit:
            return None
        body = await self.read(limit + 1)
        self.body = bytearray()
        return body if len(body) <= limit else None

    def close(self) -> None:
        """Drain a short remainder, so that the connection can be reused. Abort a long one."""
        if self._closed:
            return
        self._closed = True
        self._chunks.clear()
        self.body, self._buffered = bytearray(), 0
        if self._reservation:
            self._memory.release(self._reservation)
        if self._ended:
            return
        kept_alive = self._reusable and self.headers.get("connection", "").lower() != "close"
        if kept_alive and (self.status == 206 or (self.length or 0) <= DRAIN_BYTES):
            self._bytes_left = DRAIN_BYTES
            self._drain_timer = asyncio.get_running_loop().call_later(_DRAIN_SECONDS, self.abort)
            self._unpause()
        else:
            self.abort()

    def _unpause(self) -> None:
        if self._paused:
            self._paused = False
            self.resume()

    def _decompress(self, limit: int) -> bytes:
        data = self._chunks.popleft() if self._chunks else b""
        if self._decompressor is None:
            self._decompressor = decompressor_for(self.headers.get("content-encoding", ""), data)
        try:
            piece, rest = self._decompressor.decompress(data, limit)
        except DECOMPRESSION_ERRORS:
            raise Failure(Cause.ORIGIN, "The reply's compression is damaged") from None
        if rest:
            self._chunks.appendleft(rest)
        self._buffered += len(rest) - len(data)
        return piece

    async def _wait_for_data(self) -> None:
        if not self._chunks:
            self._unpause()  # libcurl may deliver data at once.
        if not (self._chunks or self._ended):
            self._waiter = asyncio.get_running_loop().create_future()
            await self._waiter

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)


def _parse_headers(lines: list[bytes]) -> dict[str, str]:
    fields: dict[str, str] = {}
    for line in lines:
        name, _, value = line.decode(errors="replace").partition(":")
        name, value = name.lower(), value.strip()
        fields[name] = f"{fields[name]}, {value}" if name == "link" and name in fields else value
    return fields
