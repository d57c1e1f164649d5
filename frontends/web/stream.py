"""A streaming reply, for server-sent events. It lasts until either side closes the connection."""

from collections.abc import Callable

from unfurld.frontends.web.reply import start_head
from unfurld.frontends.web.request import Request


class Stream:
    """A handler returns one in place of a `Reply`. Writes are queued until the head is sent.

    `on_close` is called exactly once, whether the client, `close` or a drain ends the stream.
    """

    def __init__(self, request: Request, content_type: str, on_close: Callable[[], None]) -> None:
        self._connection = request.connection
        self._content_type, self._on_close = content_type, on_close
        self._queued: list[bytes] | None = []

    @property
    def unsent(self) -> int:
        """The number of bytes that are buffered in this process because the client is slow."""
        return self._connection.unsent_bytes

    def write(self, data: bytes) -> None:
        if self._queued is None:
            self._connection.send(data)
        else:
            self._queued.append(data)

    def close(self) -> None:
        self._connection.close()

    def begin(self, headers: str) -> None:
        queued, self._queued = self._queued or [], None
        headers += f"Content-Type: {self._content_type}\r\nCache-Control: no-store\r\n"
        headers += "X-Accel-Buffering: no\r\nConnection: close\r\n"
        head = f"{start_head(200, headers)}\r\n".encode("latin-1")
        self._connection.begin_stream(b"".join([head, *queued]), self._on_close)
