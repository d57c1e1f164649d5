"""An injectable clock, so that tests of time-dependent decisions need not wait."""

import asyncio
import time
from collections.abc import Callable
from typing import Any


class Clock:
    """The real clock. Tests substitute one that they advance by hand."""

    now = staticmethod(time.time)  # For times that are stored, or compared between boxes.
    monotonic = staticmethod(time.monotonic)  # All processes of a box share this one.

    def call_later(
        self, seconds: float, callback: Callable[..., object], *arguments: Any
    ) -> asyncio.TimerHandle:
        return asyncio.get_running_loop().call_later(seconds, callback, *arguments)
