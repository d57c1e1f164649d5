"""Fans one URL's changes out to its subscribers. Slow ones are dropped, to bound our buffers."""

import asyncio
from collections import Counter
from collections.abc import Callable, Hashable

from unfurld.errors import Failure
from unfurld.frontends.resolve.lookup import Resolved
from unfurld.frontends.watch.delivery.events import (
    Fields,
    changed_event,
    refresh_event,
    state_event,
)
from unfurld.frontends.watch.publishing.snapshots import filled
from unfurld.frontends.watch.stores.base import page_id, supersedes
from unfurld.frontends.web.stream import Stream
from unfurld.metrics.names import LIVE_DROPPED

Render = Callable[[Resolved], Fields]


class Subscriber:
    def __init__(
        self, stream: Stream, url_count: int, max_unsent: int, ready_event: Callable[[], bytes]
    ) -> None:
        self.stream, self._max_unsent = stream, max_unsent
        self._urls_pending, self._ready_event = url_count, ready_event
        self._initial_bytes = 0  # First events come in one burst, so they do not count as lag.
        self._unsent_at_keepalive = 0
        self._dropped = False
        self._after_ready: dict[str, bytes] = {}

    def send_initial(self, event: bytes) -> None:
        """Send the first event of one URL. The last URL's is followed by `ready`."""
        self._initial_bytes += len(event)
        self._urls_pending -= 1
        if not self._urls_pending:
            event += self._ready_event() + b"".join(self._after_ready.values())
        self.stream.write(event)

    def send_refresh_error(self, url: str, error: str | None) -> None:
        """It waits until `ready`, because clients may take all that comes before it as state."""
        if not self._urls_pending:
            self.send(refresh_event(url, error))
        elif error:
            self._after_ready[url] = refresh_event(url, error)
        else:
            self._after_ready.pop(url, None)

    def send(self, event: bytes) -> None:
        self._initial_bytes = min(self._initial_bytes, self.stream.unsent)
        if self.stream.unsent > self._max_unsent + self._initial_bytes:
            self._drop()
        else:
            self.stream.write(event)

    def keep_alive(self) -> None:
        """Keep proxies from closing a quiet stream, and drop a client that has stopped reading."""
        if 0 < self._unsent_at_keepalive <= self.stream.unsent:
            self._drop()
        else:
            self.send(b":\n\n")
            self._unsent_at_keepalive = self.stream.unsent

    def _drop(self) -> None:
        if not self._dropped:
            self._dropped = True
            LIVE_DROPPED.add()
            self.stream.close()


class SubscriberGroup:
    """Subscribers with the same URL and options, for whom each event is rendered only once."""

    def __init__(self, url: str, render: Render) -> None:
        self.subscribers: set[Subscriber] = set()
        self._url, self._render = url, render
        self._state: Fields | Failure | None = None
        self._state_event = b""
        self._error: str | None = None

    def add(self, subscriber: Subscriber) -> None:
        self.subscribers.add(subscriber)
        if self._state is not None:
            self._state_event = self._state_event or state_event(self._url, self._state)
            subscriber.send_initial(self._state_event)
        if self._error:
            subscriber.send_refresh_error(self._url, self._error)

    def broadcast_error(self, error: str | None) -> None:
        if error != self._error:
            self._error = error
            for subscriber in list(self.subscribers):
                subscriber.send_refresh_error(self._url, error)

    def broadcast(self, outcome: Resolved | Failure) -> None:
        old = self._state
        new = self._state = self._render(outcome) if isinstance(outcome, Resolved) else outcome
        event = self._state_event = b""
        if isinstance(old, dict) and isinstance(new, dict):
            event = changed_event(self._url, old, new)
        elif not (isinstance(old, Failure) and isinstance(new, Failure) and old.cause == new.cause):
            event = self._state_event = state_event(self._url, new)
        if event:
            for subscriber in list(self.subscribers):
                (subscriber.send_initial if old is None else subscriber.send)(event)


class UrlObserver:
    """Holds a URL's latest outcome. It sends nothing until `start_broadcasting` is called."""

    def __init__(self, url: str) -> None:
        self.url, self.page = url, page_id(url)
        self.groups: dict[Hashable, SubscriberGroup] = {}
        # This counts the subscribers for each pair of an API key's name and an interval.
        self.subscriptions: Counter[tuple[str, int]] = Counter()
        self.error: str | None = None  # This is why the latest scheduled refresh failed.
        self.refresh_now = False  # Whether the first scheduled refresh is due at once.
        self.outcome: Resolved | Failure | None = None
        self.made_at = 0.0
        self.skipped_at = 0.0  # The time of the latest snapshot that we could not use.
        self.notified_at = 0.0
        self.fetch_task: asyncio.Task[None] | None = None
        self._broadcasting = False

    def group(self, key: Hashable, url: str, render: Render) -> SubscriberGroup:
        if key not in self.groups:
            self.groups[key] = SubscriberGroup(url, render)
            if self._broadcasting and self.outcome:
                self.groups[key].broadcast(self.outcome)
                self.groups[key].broadcast_error(self.error)
        return self.groups[key]

    def update(self, outcome: Resolved | Failure, made_at: float) -> None:
        if self.outcome is None or supersedes(made_at, self.made_at):
            self.outcome, self.made_at = filled(outcome, self.outcome), made_at
            self._broadcast()

    def update_error(self, error: str | None) -> None:
        self.error = error
        if self._broadcasting:
            for group in list(self.groups.values()):
                group.broadcast_error(error)

    def start_broadcasting(self) -> None:
        self._broadcasting = True
        self._broadcast()
        self.update_error(self.error)

    def _broadcast(self) -> None:
        if self._broadcasting and self.outcome:
            for group in list(self.groups.values()):
                group.broadcast(self.outcome)
