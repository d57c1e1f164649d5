"""Keeps a process's blocklists current. One process of a box compiles each list, and all map it."""

import asyncio
import fcntl
import logging
import mmap
import os
import sys
import time
from asyncio.subprocess import PIPE
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

from msgspec import json

from unfurld import blocklists
from unfurld.errors import OperatorError
from unfurld.settings import Settings
from unfurld.urls import WEB_SCHEMES

log = logging.getLogger(__name__)

_CHECK_SECONDS = 1
_RETRY_SECONDS = 60


class BlocklistUpdater:
    """`compiles` is false in a supervised process, which only maps its supervisor's indexes."""

    def __init__(self, state: Path, compiles: bool) -> None:
        self._folder, self._compiles = state / "blocklists", compiles
        self._mapped: dict[str, tuple[int, int]] = {}
        self._failed_at: dict[str, tuple[float, float]] = {}
        self._task: asyncio.Task[None] | None = None

    async def apply(self, settings: Settings) -> None:
        """Load every list before these settings are used. Raise if one has never been read."""
        sources = blocklists.sources_of(settings.fetch)
        for source in sources:
            # An index from an earlier run serves until the download in the background is done.
            has_earlier_download = source.startswith(WEB_SCHEMES) and self._path(source).exists()
            if self._compiles and not has_earlier_download:
                await self._refresh(source, settings)
            self._map(source)
        self.close()
        if sources:
            self._task = asyncio.create_task(self._keep_current(settings))

    def close(self) -> None:
        if self._task:
            self._task.cancel()

    async def _keep_current(self, settings: Settings) -> None:
        while True:
            await asyncio.sleep(_CHECK_SECONDS)
            for source in blocklists.sources_of(settings.fetch):
                if self._compiles and self._may_retry(source, settings):
                    try:
                        await self._refresh(source, settings)
                    except (OperatorError, OSError) as error:
                        log.warning("%s. The earlier list stays in force.", error)
                        self._failed_at[source] = time.monotonic(), _changed_at(source)
                self._map(source)

    def _may_retry(self, source: str, settings: Settings) -> bool:
        if source not in self._failed_at:
            return True
        failed_at, version = self._failed_at[source]
        pause = min(_RETRY_SECONDS, settings.fetch.list_refresh_seconds)
        return time.monotonic() > failed_at + pause or _changed_at(source) != version

    async def _refresh(self, source: str, settings: Settings) -> None:
        if self._is_current(source, settings):
            return
        self._folder.mkdir(exist_ok=True)
        path, version = self._path(source), _changed_at(source)
        with path.with_suffix(".lock").open("w") as lock:
            await asyncio.to_thread(fcntl.flock, lock, fcntl.LOCK_EX)
            if self._is_current(source, settings):  # Another process has just done it.
                return
            command = sys.executable, "-P", "-m", "unfurld.ops.blocklists.compiler"
            compiler = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE)
            try:
                error, _ = await compiler.communicate(json.encode((source, str(path), settings)))
            finally:
                with suppress(ProcessLookupError):
                    compiler.kill()
            if compiler.returncode:
                raise OperatorError(error.decode().strip() or "Compiling a blocklist was cut short")
            if version:  # The index gets its source's mtime, so that an edit can be detected.
                os.utime(path, (version, version))

    def _is_current(self, source: str, settings: Settings) -> bool:
        compiled_at = _changed_at(str(self._path(source)))
        if source.startswith(WEB_SCHEMES):
            return 0 <= time.time() - compiled_at < settings.fetch.list_refresh_seconds
        return bool(compiled_at) and abs(compiled_at - _changed_at(source)) < 1e-4

    def _map(self, source: str) -> None:
        """If the file is gone, the index that is already mapped stays in force."""
        with suppress(OSError), self._path(source).open("rb") as file:
            status = os.fstat(file.fileno())
            if self._mapped.get(source) != (identity := (status.st_ino, status.st_mtime_ns)):
                blocklists.indexes[source] = (
                    memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)).cast("Q")
                    if status.st_size
                    else ()
                )
                self._mapped[source] = identity

    def _path(self, source: str) -> Path:
        return self._folder / f"{blake2b(source.encode(), digest_size=12).hexdigest()}.index"


def _changed_at(path: str) -> float:
    """Return 0 for a URL, or for a file that does not exist."""
    with suppress(OSError, ValueError):
        return Path(path).expanduser().stat().st_mtime
    return 0
