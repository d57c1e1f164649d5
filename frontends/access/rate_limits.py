"""Per-key rate limits by the generic cell rate algorithm (GCRA), shared between frontends.

A key's only state is its theoretical arrival time (TAT). Each URL advances it by 1/rate seconds,
and the key is refused while its backlog, the time from now until the TAT, exceeds its burst.
"""

import fcntl
import math
import os
import struct
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Self

from unfurld.cache.tiers import REDIS_SCHEMES, scheme_name
from unfurld.errors import Cause, Failure
from unfurld.runtime.rundir import RunDir
from unfurld.settings import Settings
from unfurld.settings.api import KeySettings

if TYPE_CHECKING:
    from unfurld.frontends.access.rate_limit_sync import RateLimitSync

_TAT_FORMAT = struct.Struct("d")
_LOCK_TIMEOUT_SECONDS = 0.05


class _Bucket:
    """A key's TAT, in a file that a box's frontends share, or in memory if the disk fails."""

    def __init__(self, rundir: RunDir, name: str) -> None:
        self.tat = 0.0
        self._rundir, self._path = rundir, rundir.folder / f"key-{name}.rate"
        self._lock_timeout = _LOCK_TIMEOUT_SECONDS
        self._fd = os.open(os.devnull, os.O_RDWR)
        with suppress(OSError):
            rundir.maintain(self._path, self._open)

    def __enter__(self) -> Self:
        self._lock()
        with suppress(OSError, struct.error):
            self.tat = max(self.tat, *_TAT_FORMAT.unpack(os.pread(self._fd, _TAT_FORMAT.size, 0)))
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            try:
                os.pwrite(self._fd, _TAT_FORMAT.pack(self.tat), 0)
            finally:
                fcntl.flock(self._fd, fcntl.LOCK_UN)

    def close(self) -> None:
        self._rundir.forget(self._path)
        os.close(self._fd)

    def _open(self) -> None:
        old, self._fd = self._fd, os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)
        os.close(old)
        with self:  # This writes the TAT into a new file, so that deleting one resets no limit.
            pass

    def _lock(self) -> None:
        """A frozen frontend may never unlock, so after one timeout we stop waiting for it."""
        deadline = time.monotonic() + self._lock_timeout
        while True:
            try:
                fcntl.flock(self._fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError:
                if time.monotonic() >= deadline:
                    self._lock_timeout = 0
                    return
                os.sched_yield()
            else:
                self._lock_timeout = _LOCK_TIMEOUT_SECONDS
                return


class RateLimiter:
    def __init__(self, rundir: RunDir) -> None:
        self._rundir = rundir
        self._buckets: dict[str, _Bucket] = {}
        self._sync: RateLimitSync | None = None

    async def apply(self, settings: Settings) -> None:
        await self.close()
        # A tier's read and write switches are for cache entries, so they do not apply here.
        redis = [tier for tier in settings.tiers if scheme_name(tier.url) in REDIS_SCHEMES]
        if redis and any(key.urls_per_second for key in settings.api.keys):
            # The import is deferred so that a farm without Redis never loads its client.
            from unfurld.frontends.access.rate_limit_sync import RateLimitSync

            self._sync = RateLimitSync(redis[0], self._rundir.state, self._set_min_backlog)

    async def close(self) -> None:
        sync, self._sync = self._sync, None
        if sync:
            await sync.close()
        while self._buckets:
            self._buckets.popitem()[1].close()

    def charge(self, key: KeySettings, url_count: int) -> None:
        """A batch is allowed if a single URL would be. Its excess delays the next request."""
        rate = key.urls_per_second or math.inf
        burst = key.burst_urls or math.ceil(rate)
        # A backlog in seconds is valid for one rate only, so a new rate gets a new bucket.
        name = f"{key.name}-{rate:g}"
        with self._bucket(name) as bucket:
            now = time.time()
            backlog = max(bucket.tat - now, 0)
            retry_after = backlog - (burst - 1) / rate
            if retry_after > 1e-6:
                message = f"This key may ask for {rate:g} URLs a second"
                raise Failure(Cause.RATE_LIMITED, message, retry_after)
            bucket.tat = now + backlog + url_count / rate
        if self._sync:
            self._sync.report(name, url_count / rate)

    def _set_min_backlog(self, name: str, seconds: float) -> None:
        with self._bucket(name) as bucket:
            bucket.tat = max(bucket.tat, time.time() + seconds)

    def _bucket(self, name: str) -> _Bucket:
        if name not in self._buckets:
            self._buckets[name] = _Bucket(self._rundir, name)
        return self._buckets[name]
