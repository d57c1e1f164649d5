"""The state that the steps of one job share: its ticket, its timings and what it has lost."""

import logging
import time
from collections.abc import Awaitable, Iterable

from unfurld.errors import Cause, Failure
from unfurld.workers.queueing.ticket import Ticket

log = logging.getLogger(__name__)

# Optional steps end this long before the deadline, so that the job can answer without them.
_RESERVED_SECONDS = 0.3
# Like a transient failure, these keep a part from us without showing that it no longer exists.
_BLOCKED = Cause.INTERSTITIAL, Cause.ROBOTS


class JobContext:
    def __init__(
        self,
        ticket: Ticket,
        optional_seconds: float,
        *,
        force: bool = False,
        not_before: float = 0,
        isolated: bool = False,
    ) -> None:
        self.ticket, self._optional_seconds, self.force = ticket, optional_seconds, force
        self.not_before = not_before  # Nothing fetched before this monotonic time may be reused.
        self.isolated = isolated  # The job may have crashed a worker, so it parses in the pool.
        self.page_url = ""  # This is the page that names the job's images, once it is known.
        self.timings: dict[str, float] = {}  # Milliseconds by stage.
        self.missing: set[str] = set()  # See `Record.missing`.
        self.failures: dict[str, Failure] = {}  # This maps each part that was lost to the reason.
        self.lost_a_part = False  # An optional part failed, whether or not that may soon pass.

    def record_time(self, stage: str, since: float) -> None:
        self.timings[stage] = self.timings.get(stage, 0) + (time.monotonic() - since) * 1000

    def mark_lost(self, parts: Iterable[str], failure: Failure) -> None:
        self.lost_a_part |= bool(parts)
        self.failures |= dict.fromkeys(parts, failure)
        if failure.cause.is_transient or failure.cause.is_ours or failure.cause in _BLOCKED:
            self.missing.update(parts)

    def with_timeout[T](self, step: Awaitable[T], seconds: float | None = None) -> Awaitable[T]:
        return self.ticket.run(step, seconds or self._optional_seconds, _RESERVED_SECONDS)

    async def optional[T](
        self, parts: Iterable[str], step: Awaitable[T], seconds: float | None = None
    ) -> T | None:
        """Run the step that gets some optional parts. Return None if it fails or is too slow."""
        try:
            return await self.with_timeout(step, seconds)
        except Failure as failure:
            self.mark_lost(parts, failure)
        except Exception:
            log.exception("An optional step failed")
        return None
