"""For each family of keys, the time before which its entries no longer count on this box.

Every process maps one small file, so a force or a purge holds in all of them at once, whatever
state the tiers are in. Families that share a slot cost each other a refetch and nothing worse.
"""

import logging
import mmap
import os
import struct
import time
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

log = logging.getLogger(__name__)

_SLOTS = 1 << 18
_SLOT = struct.Struct("d")
_BYTES = _SLOTS * _SLOT.size
CLOCK_SLACK_SECONDS = 60


def _slot(key: str) -> int:
    return int(key[:5], 16) >> 2


class Tombstones:
    """Without its file, as on a full disk, it keeps marks for this process alone."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: int | None = None
        self._times = memoryview(mmap.mmap(-1, _BYTES)).cast("d")
        self._unshared: set[int] = set()
        if error := self.share():
            log.warning("Cannot use %s, so local tiers hold entries only briefly: %s", path, error)

    @property
    def shared(self) -> bool:
        return self._file is not None

    def get(self, key: str) -> float:
        return self._times[_slot(key)]

    def advance(self, key: str, before: float) -> None:
        if not self.get(key) >= before:
            self._set(_slot(key), before)

    def clamp_future(self, key: str) -> None:
        """A mark in the future, left by a clock that was wrong, would hide every new entry."""
        now = time.time()
        if not self.get(key) < now + CLOCK_SLACK_SECONDS:
            self._set(_slot(key), now)

    def share(self) -> OSError | None:
        """Start to use the file, and put in it the marks that were made without it."""
        try:
            self._allocate()
            with self._path.open("r+b") as file:
                mapped = mmap.mmap(file.fileno(), _BYTES, access=mmap.ACCESS_READ)
                self._file = os.dup(file.fileno())
        except OSError as error:
            return error
        mine = {slot: self._times[slot] for slot in self._unshared}
        self._times, self._unshared = memoryview(mapped).cast("d"), set()
        for slot, before in mine.items():
            self._set(slot, max(before, self._times[slot]))
        return None

    def close(self) -> None:
        """Let go of the file. The marks can still be read and set."""
        if self._file is not None:
            os.close(self._file)
            self._file = None
            self._times = memoryview(bytearray(self._times)).cast("d")

    def _allocate(self) -> None:
        if self._path.exists():
            if missing := max(0, _BYTES - self._path.stat().st_size):
                with self._path.open("ab") as file:
                    file.write(bytes(missing))
            return
        # Written out, since a sparse file would need disk later, and then linked, so that
        # of several processes that start together exactly one makes it.
        with NamedTemporaryFile(dir=self._path.parent) as draft, suppress(FileExistsError):
            draft.write(bytes(_BYTES))
            draft.flush()
            os.link(draft.name, self._path)

    def _set(self, slot: int, before: float) -> None:
        if self._file is not None:
            try:
                # Storing through the map would be SIGBUS on a full copy-on-write disk.
                os.pwrite(self._file, _SLOT.pack(before), slot * _SLOT.size)
                return
            except OSError:
                self.close()
        self._times[slot] = before
        self._unshared.add(slot)
