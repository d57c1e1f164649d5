"""Rate limits that hold across the frontends of a box, and across boxes that share Redis.

A key's whole state is one time: when what it has spent will have been paid off. Each URL moves
that time on, and a key is refused while it lies more than a burst ahead.
"""

import fcntl
import math
import os
import struct
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from unfurld.errors import Cause, Failure
from unfurld.runtime.rundir import RunDir
from unfurld.settings import Settings
from unfurld.settings.api import KeySettings

if TYPE_CHECKING:
    from unfurld.frontends.access.rate_limit_sync import RateLimitSync

_TIME = struct.Struct("d")
_LOCK_SECONDS = 0.05


class _Account:
    """Kept in a file that the box's frontends share, or in this process if the disk fails."""

    def __init__(self, path: Path) -> None:
        self.paid_at = 0.0
        self._patience = _LOCK_SECONDS
        try:
            self._file = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        except OSError:
            self._file = os.open(os.devnull, os.O_RDWR)

    def __enter__(self) -> None:
        self._lock()
        try:
            (shared,) = _TIME.unpack(os.pread(self._file, _TIME.size, 0))
        except (OSError, struct.error):
            return
        self.paid_at = max(self.paid_at, shared)

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            try:
                os.pwrite(self._file, _TIME.pack(self.paid_at), 0)
            finally:
                fcntl.flock(self._file, fcntl.LOCK_UN)

    def close(self) -> None:
        os.close(self._file)

    def _lock(self) -> None:
        """A frozen frontend may hold the lock for ever, so wait for it only once."""
        deadline = time.monotonic() + self._patience
        while True:
            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError:
                if time.monotonic() >= deadline:
                    self._patience = 0
                    return
                os.sched_yield()
            else:
                self._patience = _LOCK_SECONDS
                return


class RateLimiter:
    def __init__(self, rundir: RunDir) -> None:
        self._rundir = rundir
        self._accounts: dict[str, _Account] = {}
        self._fleet: RateLimitSync | None = None

    async def apply(self, settings: Settings) -> None:
        await self.close()
        shared = [t for t in settings.tiers if t.url.startswith("redis") and t.read and t.write]
        if shared and any(key.urls_per_second for key in settings.api.keys):
            from unfurld.frontends.access.rate_limit_sync import RateLimitSync

            self._fleet = RateLimitSync(shared[0], self._rundir.state, self._owe)

    async def close(self) -> None:
        fleet, self._fleet = self._fleet, None
        if fleet:
            await fleet.close()
        while self._accounts:
            self._accounts.popitem()[1].close()

    def spend(self, key: KeySettings, urls: int) -> None:
        """A batch passes if one URL would, and its debt delays the next request."""
        rate = key.urls_per_second or math.inf
        burst = key.burst_urls or math.ceil(rate)
        # Debt is in seconds at one rate, so a key whose rate is changed starts afresh.
        name = f"{key.name}-{rate:g}"
        account = self._account(name)
        with account:
            now = time.time()
            debt = max(account.paid_at - now, 0)
            wait = debt - (burst - 1) / rate
            if wait > 1e-6:
                message = f"This key may ask for {rate:g} URLs a second"
                raise Failure(Cause.RATE_LIMITED, message, wait)
            account.paid_at = now + debt + urls / rate
        if self._fleet:
            self._fleet.report(name, urls / rate)

    def _owe(self, name: str, seconds: float) -> None:
        account = self._account(name)
        with account:
            account.paid_at = max(account.paid_at, time.time() + seconds)

    def _account(self, name: str) -> _Account:
        if name not in self._accounts:
            self._accounts[name] = _Account(self._rundir.folder / f"key-{name}.rate")
        return self._accounts[name]
