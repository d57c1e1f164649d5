"""One client's stream of events."""

from collections.abc import Callable

from unfurld.frontends.web.stream import Stream
from unfurld.metrics.names import LIVE_DROPPED


class Subscriber:
    def __init__(self, stream: Stream, urls: int, max_unsent: int, ready: Callable[[], bytes]):
        self.stream = stream
        self._awaited, self._ready = urls, ready
        self._max_unsent = max_unsent
        self._greetings = 0  # They come all at once, and may be large: that is not slowness.
        self._unsent_at_beat = 0
        self._dropped = False

    def greet(self, data: bytes) -> None:
        """Send the first event of one of its URLs."""
        self._greetings += len(data)
        self._awaited -= 1
        self.stream.write(data if self._awaited else data + self._ready())

    def send(self, data: bytes) -> None:
        unsent = self.stream.unsent
        self._greetings = min(self._greetings, unsent)
        if unsent > self._max_unsent + self._greetings:
            self._drop()
        else:
            self.stream.write(data)

    def beat(self) -> None:
        """Keep proxies from closing a quiet stream, and drop a client that has stopped reading."""
        if 0 < self._unsent_at_beat <= self.stream.unsent:
            self._drop()
        else:
            self.send(b":\n\n")
            self._unsent_at_beat = self.stream.unsent

    def _drop(self) -> None:
        if not self._dropped:
            self._dropped = True
            LIVE_DROPPED.add()
            self.stream.close()
