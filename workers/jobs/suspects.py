"""Evidence for when this worker dies: which retried jobs it was running at the time."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path


class Suspects:
    """Frontends read the file. A URL that stands alone in it is to blame."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._running: list[str] = []
        self._quiet = asyncio.Event()

    @asynccontextmanager
    async def watch(self, url: str, *, alone: bool) -> AsyncIterator[None]:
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
