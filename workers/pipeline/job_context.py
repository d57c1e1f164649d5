"""The state that the steps of one job share: its deadline, its timings and what it has lost."""

import asyncio
import logging
import time
from collections.abc import Awaitable
from typing import TypeVar

from unfurld.errors import Cause, Failure

T = TypeVar("T")
log = logging.getLogger(__name__)

# Optional steps end this long before the deadline, so that the job can answer without them.
_RESERVED_SECONDS = 0.2


class JobContext:
    def __init__(self, deadline: float, optional_seconds: float, force: bool) -> None:
        self.force = force
        self.timings: dict[str, float] = {}  # Milliseconds by stage.
        self.incomplete = False  # An optional step failed, and a later attempt might succeed.
        self._deadline, self._optional_seconds = deadline, optional_seconds

    def record_time(self, stage: str, since: float) -> None:
        self.timings[stage] = self.timings.get(stage, 0) + (time.monotonic() - since) * 1000

    def mark_incomplete(self, failure: Failure) -> None:
        self.incomplete |= failure.cause in (
            Cause.TIMEOUT,
            Cause.CONNECT,
            Cause.ORIGIN,
            Cause.OVERLOADED,
        )

    async def with_timeout(self, step: Awaitable[T], seconds: float | None = None) -> T:
        left = self._deadline - time.monotonic() - _RESERVED_SECONDS
        try:
            async with asyncio.timeout(min(left, seconds or self._optional_seconds)):
                return await step
        except TimeoutError:
            raise Failure(Cause.TIMEOUT, "Timed out") from None

    async def optional(self, step: Awaitable[T], seconds: float | None = None) -> T | None:
        """Run a step that the job can do without. Return None if it fails or is too slow."""
        try:
            return await self.with_timeout(step, seconds)
        except Failure as failure:
            self.mark_incomplete(failure)
        except Exception:
            log.exception("An optional step failed")
        return None
