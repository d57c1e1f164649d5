"""A hash table in shared memory, which tells every process of a box that a URL has changed.

It is checked on every cache hit, so it must cost no system call. Many URLs share each slot.
"""

import mmap
import os
import struct
import time
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from unfurld.runtime.rundir import inode_of

SLOT_DIGITS = 4  # This many hexadecimal digits of a key choose its slot.
_FIELDS = 3
_SLOT = struct.Struct(f"{_FIELDS}d")
_BYTES = 16**SLOT_DIGITS * _SLOT.size


class Slot(NamedTuple):
    version: float  # It is different after each change, and 0 if there has been none.
    generation: float = 0  # This and `not_before` are the highest of any URL in the slot.
    not_before: float = 0


class ChangeIndex:
    """If the file cannot be used, as on a full disk, the index serves this process only."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: int | None = None
        self._numbers = memoryview(mmap.mmap(-1, _BYTES)).cast("d")

    @property
    def shared(self) -> bool:
        return self._file is not None

    def version(self, key: str) -> float:
        return self._numbers[int(key[:SLOT_DIGITS], 16) * _FIELDS]

    def get(self, key: str) -> Slot:
        start = int(key[:SLOT_DIGITS], 16) * _FIELDS
        return Slot(*self._numbers[start : start + _FIELDS])

    def update(self, key: str, new: Slot) -> None:
        old, number = self.get(key), int(key[:SLOT_DIGITS], 16)
        data = _SLOT.pack(new.version, *map(max, old[1:], new[1:], strict=True))
        if self._file is not None:
            try:
                # Writing through the map would raise SIGBUS on a full copy-on-write disk.
                os.pwrite(self._file, data, number * _SLOT.size)
                return
            except OSError:
                self.close()
        self._numbers[number * _FIELDS : (number + 1) * _FIELDS] = memoryview(data).cast("d")

    def open_file(self) -> OSError | None:
        """Map the file unless it is mapped already, and copy into it the changes that we know of.

        Call this regularly, since the file may have been unavailable, deleted or replaced.
        """
        if self._file is not None and os.fstat(self._file).st_ino == inode_of(self._path):
            return None
        try:
            self._allocate()
            with self._path.open("r+b") as file:
                mapped = mmap.mmap(file.fileno(), _BYTES, access=mmap.ACCESS_READ)
                descriptor = os.dup(file.fileno())
        except OSError as error:
            return error
        self.close()
        used = (number for number, version in enumerate(self._numbers[::_FIELDS]) if version)
        known = {key: self.get(key) for key in (f"{number:0{SLOT_DIGITS}x}" for number in used)}
        self._file, self._numbers = descriptor, memoryview(mapped).cast("d")
        for key, ours in known.items():
            if (theirs := self.get(key)) != ours:
                # If both copies of a slot have changed, neither version describes the result.
                self.update(
                    key, ours._replace(version=time.monotonic()) if theirs.version else ours
                )
        return None

    def close(self) -> None:
        """Close the file. The index can still be read and updated within this process."""
        if self._file is not None:
            os.close(self._file)
            self._file = None
            self._numbers = memoryview(bytearray(self._numbers)).cast("d")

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
