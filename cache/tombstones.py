"""Tombstones in shared memory. Each is a time before which a URL's entries are invalid.

Every process of a box maps one small file, so a purge applies to all of them at once, even if a
tier is down. URLs whose hashes collide only cause each other an extra fetch.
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
    """If the file cannot be used, as on a full disk, tombstones apply to this process only."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: int | None = None
        self._times = memoryview(mmap.mmap(-1, _BYTES)).cast("d")
        self._unshared: set[int] = set()
        if error := self.open_file():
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
        """A tombstone dated in the future by a wrong clock would hide every new entry."""
        now = time.time()
        if not self.get(key) < now + CLOCK_SLACK_SECONDS:
            self._set(_slot(key), now)

    def open_file(self) -> OSError | None:
        """Map the file, and copy into it the tombstones that were set while it was unavailable."""
        try:
            self._allocate()
            with self._path.open("r+b") as file:
                mapped = mmap.mmap(file.fileno(), _BYTES, access=mmap.ACCESS_READ)
                self._file = os.dup(file.fileno())
        except OSError as error:
            return error
        unshared = {slot: self._times[slot] for slot in self._unshared}
        self._times, self._unshared = memoryview(mapped).cast("d"), set()
        for slot, before in unshared.items():
            self._set(slot, max(before, self._times[slot]))
        return None

    def close(self) -> None:
        """Close the file. Tombstones can still be read and set within this process."""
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
        # The zeros are written out because a sparse file would need disk space later.
        # Linking is atomic, so only one of several starting processes creates the file.
        with NamedTemporaryFile(dir=self._path.parent) as temporary, suppress(FileExistsError):
            temporary.write(bytes(_BYTES))
            temporary.flush()
            os.link(temporary.name, self._path)

    def _set(self, slot: int, before: float) -> None:
        if self._file is not None:
            try:
                # Writing through the map would raise SIGBUS on a full copy-on-write disk.
                os.pwrite(self._file, _SLOT.pack(before), slot * _SLOT.size)
                return
            except OSError:
                self.close()
        self._times[slot] = before
        self._unshared.add(slot)
