"""A reply that goes on until one side closes it."""

from collections.abc import Callable

from unfurld.frontends.web.request import Request


class Stream:
    """A handler returns one in place of a `Reply`. What it writes before then follows the head.

    `on_close` is called once, whoever ends it: the client, `close`, or a drain.
    """

    def __init__(self, request: Request, content_type: str, on_close: Callable[[], None]) -> None:
        self.content_type = content_type
        self._connection = request.connection
        self._on_close = on_close
        self._early: list[bytes] | None = []

    @property
    def unsent(self) -> int:
        """Bytes that wait in this process because the client is slow."""
        return self._connection.stream.buffered

    def write(self, data: bytes) -> None:
        if self._early is None:
            self._connection.send(data)
        else:
            self._early.append(data)

    def close(self) -> None:
        self._connection.close()

    def begin(self, head: bytes) -> None:
        early, self._early = self._early or [], None
        if self._connection.stream.closed():
            self._on_close()
            return
        self._connection.stream.endless = True
        self._connection.on_close = self._on_close
        self._connection.send(b"".join([head, *early]))
