"""Warns of boxes that share a cache tier but not a signing secret, which breaks signed URLs.

Each frontend regularly writes a fingerprint of its secret to the shared tiers. All use the same
cache key, so each can compare its own fingerprint with the one that it overwrites.
"""

import asyncio
import logging
import math
import socket
import time
from pathlib import Path

from unfurld.cache.coffer import Coffer
from unfurld.cache.keys import make_key

log = logging.getLogger(__name__)

_KEY = make_key("signing secret", "")
_INTERVAL_SECONDS = 20
# A check may find only this box's own fingerprint, so a warning must outlast several checks.
_KEEP_SECONDS = 3 * _INTERVAL_SECONDS


class SecretCheck:
    def __init__(self, coffer: Coffer, state: Path) -> None:
        self._coffer, self._box = coffer, f"{socket.gethostname()}:{state}"
        self._task: asyncio.Task[None] | None = None
        self._warning, self._warn_until = "", -math.inf

    @property
    def warnings(self) -> list[str]:
        return [self._warning] if time.monotonic() < self._warn_until else []

    def start(self, fingerprint: str) -> None:
        """Start the checks. Call this again after a reload, which may have changed the secret."""
        self.stop()
        self._task = asyncio.create_task(self._check_forever(fingerprint))

    def stop(self) -> None:
        self._warn_until = -math.inf
        if self._task:
            self._task.cancel()

    async def _check_forever(self, fingerprint: str) -> None:
        ours = f"{fingerprint} {self._box}".encode(errors="replace")
        while True:
            for found in await self._coffer.exchange(_KEY, ours, _KEEP_SECONDS):
                their_fingerprint, _, box = found.decode(errors="replace").partition(" ")
                # This box's own entry differs just after its secret has been changed.
                if their_fingerprint != fingerprint and box != self._box:
                    self._warn(box)
            await asyncio.sleep(_INTERVAL_SECONDS)

    def _warn(self, box: str) -> None:
        self._warning = (
            f"The box {box!r} shares a cache tier with this one, but has another "
            "api.signing_secret, so each refuses the image and frame URLs that the other signs. "
            "Give every box the same api.signing_secret."
        )
        if not self.warnings:
            log.warning("%s", self._warning)
        self._warn_until = time.monotonic() + _KEEP_SECONDS
