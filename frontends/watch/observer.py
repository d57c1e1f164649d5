"""One URL's latest state, and the subscribers who are told when it differs."""

import asyncio
from collections import Counter
from collections.abc import Callable, Hashable

from unfurld.errors import Failure
from unfurld.frontends.resolve.lookup import Resolved
from unfurld.frontends.watch.diffs import Fields, difference, event
from unfurld.frontends.watch.stores.base import page_id
from unfurld.frontends.watch.subscriber import Subscriber

Render = Callable[[Resolved], Fields]


class Audience:
    """Identical subscriptions: each event is rendered, compared and encoded once for them all."""

    def __init__(self, url: str, render: Render) -> None:
        self.subscribers: set[Subscriber] = set()
        self._url, self._render = url, render
        self._shown: Fields | Failure | None = None
        self._greeting = b""

    def add(self, subscriber: Subscriber) -> None:
        self.subscribers.add(subscriber)
        if self._shown is not None:
            subscriber.greet(self._whole_state())

    def show(self, outcome: Resolved | Failure) -> None:
        old = self._shown
        new = self._shown = self._render(outcome) if isinstance(outcome, Resolved) else outcome
        self._greeting = b""
        if isinstance(old, dict) and isinstance(new, dict):
            change = difference(old, new)
            data = event("changed", {"url": self._url} | change) if change else b""
        elif isinstance(old, Failure) and isinstance(new, Failure) and old.cause == new.cause:
            data = b""
        else:
            data = self._whole_state()
        if data:
            for subscriber in list(self.subscribers):
                (subscriber.greet if old is None else subscriber.send)(data)

    def _whole_state(self) -> bytes:
        if not self._greeting:
            shown = self._shown
            if isinstance(shown, Failure):
                self._greeting = removal(self._url, shown)
            else:
                self._greeting = event("added", {"url": self._url, "fields": shown})
        return self._greeting


def removal(url: str, failure: Failure) -> bytes:
    error = {"status": failure.status, "cause": failure.cause, "message": failure.message}
    return event("removed", {"url": url, "error": error})


class Observer:
    def __init__(self, url: str) -> None:
        self.url, self.page = url, page_id(url)
        self.audiences: dict[Hashable, Audience] = {}
        self.intervals: Counter[int] = Counter()  # How many subscribers wish for each.
        self.outcome: Resolved | Failure | None = None
        self.made_at = 0.0
        self.seen_at = 0.0  # Of the last state that was read, even if it could not be shown.
        self.rung_at = 0.0
        self.opened = False
        self.fetching: asyncio.Task[None] | None = None

    def audience(self, identity: Hashable, url: str, render: Render) -> Audience:
        if identity not in self.audiences:
            self.audiences[identity] = Audience(url, render)
            if self.opened and self.outcome:
                self.audiences[identity].show(self.outcome)
        return self.audiences[identity]

    def take(self, outcome: Resolved | Failure, made_at: float) -> None:
        if self.outcome is None or made_at > self.made_at:
            self.outcome, self.made_at = outcome, made_at
            if self.opened:
                self.open()

    def open(self) -> None:
        """Nobody is told anything until the coffer and the store have both had their say."""
        assert self.outcome
        self.opened = True
        for audience in list(self.audiences.values()):
            audience.show(self.outcome)
