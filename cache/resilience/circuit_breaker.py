"""A circuit breaker. It opens when calls keep failing, and closes at the first that succeeds."""

import time
from collections.abc import Callable

_FAILURES_TO_OPEN = 3
_SECONDS_TO_OPEN = 0.25  # One brief fault can fail many calls at once, so a count is not enough.


class CircuitBreaker:
    def __init__(self, on_change: Callable[[], None]) -> None:
        self.open = False
        self.reason = ""
        self.failed_at = float("-inf")
        self.consecutive_failures = 0
        self._on_change = on_change
        self._failing_since = 0.0

    def record_success(self) -> None:
        self.consecutive_failures = 0
        if self.open:
            self.open = False
            self._on_change()

    def record_failure(self, reason: str) -> None:
        self.reason, self.failed_at = reason, time.monotonic()
        if not self.consecutive_failures:
            self._failing_since = self.failed_at
        self.consecutive_failures += 1
        sustained = self.failed_at - self._failing_since >= _SECONDS_TO_OPEN
        if sustained and self.consecutive_failures >= _FAILURES_TO_OPEN and not self.open:
            self.open = True
            self._on_change()
