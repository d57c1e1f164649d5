"""Chooses which due pages to refresh next, so that no key and no host can delay the others.

A refresh cannot be interrupted, so a fair order is not enough: some capacity must stay free. As
in the workers' queues, what is running may be only a multiple of what is free. Those queues hold
jobs that wait in memory. This one is rebuilt from the store, where other schedulers take work too.
"""

import time
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterable
from typing import NamedTuple

from cachetools import LRUCache

from unfurld.admission_policy import REFRESH_THRESHOLD
from unfurld.frontends.watch.stores.base import DuePage
from unfurld.urls import host_of

_FAST_SECONDS = 2.5
_REMEMBERED_HOSTS = 50_000


class Account(NamedTuple):
    """Each key has two shares, so that its slow and untried hosts cannot delay its fast ones."""

    owner: str
    fast: bool


class RefreshPermit(NamedTuple):
    url: str
    host: str
    account: Account


class _HostHistory(NamedTuple):
    finished_at: float = 0
    fast: bool = False


class FairQueue:
    """The account with the fewest refreshes running goes next, and its hosts take turns."""

    def __init__(self) -> None:
        self._queues: dict[Account, OrderedDict[str, deque[str]]] = {}
        self._running: dict[str, RefreshPermit] = {}
        self._history: LRUCache[str, _HostHistory] = LRUCache(_REMEMBERED_HOSTS)
        self._last_turn: dict[Account, float] = {}

    def replace(self, pages: Iterable[DuePage]) -> None:
        """A page that several keys share is queued for each, and runs at its earliest turn."""
        by_host: dict[str, list[DuePage]] = defaultdict(list)
        for page in sorted(pages, key=lambda page: page.due_at):
            by_host[host_of(page.url)].append(page)
        history = {host: self._history.get(host, _HostHistory()) for host in by_host}
        busy = {permit.host for permit in self._running.values()}
        self._queues = {}
        # The host that has waited longest is first. Among untried hosts, the one that fell due last
        # is first, so that a new watch need not wait until a whole backlog has been tried.
        rank = {h: (h in busy, history[h].finished_at, -by_host[h][0].due_at) for h in by_host}
        for host in sorted(by_host, key=rank.__getitem__):
            for page in by_host[host]:
                # A page with no subscription must still be claimed, because that deletes it.
                for owner in set(page.owners) or {""}:
                    hosts = self._queues.setdefault(
                        Account(owner, history[host].fast), OrderedDict()
                    )
                    hosts.setdefault(host, deque()).append(page.url)

    def take(self, capacity: int) -> list[RefreshPermit]:
        """Return the pages that may start now. Each permit must be released."""
        by_account = Counter(permit.account for permit in self._running.values())
        by_host = Counter(permit.host for permit in self._running.values())
        permits, accounts = [], set(self._queues)
        while accounts and (free := capacity - len(self._running)) > 0:
            account = min(accounts, key=lambda a: (by_account[a], self._last_turn.get(a, 0)))
            hosts, room = self._queues[account], REFRESH_THRESHOLD * free - by_account[account]
            host = (
                next((each for each in hosts if by_host[each] < room), None) if room > 0 else None
            )
            if host is None:
                accounts.remove(account)
                continue
            url = hosts[host].popleft()
            hosts.move_to_end(host)
            if not hosts[host]:
                del hosts[host]
            if url not in self._running:
                self._running[url] = RefreshPermit(url, host, account)
                permits.append(self._running[url])
                by_account[account] += 1
                by_host[host] += 1
                self._last_turn[account] = time.monotonic()
        return permits

    def release(self, permit: RefreshPermit, seconds: float | None = None) -> None:
        """`seconds` is how long the refresh took, if there was one."""
        del self._running[permit.url]
        if seconds is not None:
            self._history[permit.host] = _HostHistory(time.monotonic(), seconds < _FAST_SECONDS)

    def drop(self, account: Account) -> None:
        """Start nothing more for this account until the pages are next replaced."""
        self._queues.pop(account, None)
