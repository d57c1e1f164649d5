"""Poison-job detection: a file that lists the retried jobs which this worker is running."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path


class Suspects:
    """Frontends read the file when the worker dies, and blame a URL if it is the only one."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._running: list[str] = []
        self._quiet = asyncio.Event()

    @asynccontextmanager
    async def record(self, url: str, *, alone: bool) -> AsyncIterator[None]:
        while alone and self._running:
            await self._quiet.wait()
        self._quiet.clear()
        self._running.append(url)
        self._write()
        try:
            yield
        finally:
            self._running.remove(url)
            self._write()
            if not self._running:
                self._quiet.set()

    def _write(self) -> None:
        with suppress(OSError):  # On a full disk nobody is blamed, and attempts are still capped.
            if self._running:
                self._path.write_text("\n".join(set(self._running)))
            else:
                self._path.unlink()
