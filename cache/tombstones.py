"""A box's tombstones. Each gives a URL a generation number, and older generations are invalid.

Every entry carries the generation under which it was fetched. No clock is compared, so a step of
the clock cannot undo a purge.

The exact records are in SQLite. If one could not be written, or the file is lost, the index
shows that. The slot's highest generation then applies to all of its URLs, which is always safe.
"""

import logging
import math
import sqlite3
import time
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from unfurld.cache.change_index import SLOT_DIGITS, ChangeIndex, Slot
from unfurld.cache.keys import url_prefix
from unfurld.runtime.rundir import inode_of

log = logging.getLogger(__name__)

# The queries take microseconds and run on the event loop, so they hardly wait for a lock.
_BUSY_SECONDS = 0.05
_SET_UP = """
PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; PRAGMA cache_size = 64;
CREATE TABLE IF NOT EXISTS tombstones (
    prefix TEXT PRIMARY KEY, generation REAL, not_before REAL, version REAL, expires_at REAL
) WITHOUT ROWID
"""
_IN_SLOT = "prefix BETWEEN :slot AND :slot || 'g'"
_UPSERT = """
INSERT INTO tombstones VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
    generation = max(generation, excluded.generation), not_before = excluded.not_before,
    version = excluded.version, expires_at = max(expires_at, excluded.expires_at)
"""


class Tombstone(NamedTuple):
    generation: float = 0
    not_before: float = 0  # A fetch that began before this monotonic time is of an old generation.


_NONE = Tombstone()


class Tombstones:
    def __init__(self, folder: Path) -> None:
        self.index = ChangeIndex(folder / "tombstones.index")
        self._path = folder / "tombstones.sqlite"
        self._db: sqlite3.Connection | None = None
        self._inode: int | None = None
        self._read = lru_cache(maxsize=4096)(self._read_uncached)
        if error := self.index.open_file():
            log.warning("Purges cannot be shared, so local tiers hold entries briefly: %s", error)

    def get(self, key: str) -> Tombstone:
        version = self.index.version(key)
        return self._read(url_prefix(key), version) if version else _NONE

    def next_generation(self, key: str, at_least: float) -> float:
        """Generations follow the wall clock where they can, so that boxes agree on their order."""
        return max(at_least, math.nextafter(self.index.get(key).generation, math.inf))

    def advance(self, key: str, new: Tombstone, keep_seconds: float) -> None:
        slot, slot_name = self.index.get(key), key[:SLOT_DIGITS]
        version, now = time.monotonic(), time.time()
        rows = {url_prefix(key): new._replace(not_before=max(new[1], self.get(key).not_before))}
        if self._read_slot(slot_name, slot.version) is None:
            rows[slot_name] = Tombstone(slot.generation, slot.not_before)
        try:
            with self._connect() as db:
                expired = f"DELETE FROM tombstones WHERE {_IN_SLOT} AND expires_at < :now"
                db.execute(expired, {"slot": slot_name, "now": now})
                for prefix, row in rows.items():
                    db.execute(_UPSERT, (prefix, *row, version, now + keep_seconds))
        except (sqlite3.Error, OSError) as error:
            self._on_error(error)
        self.index.update(key, Slot(version, *new))

    def reopen_files(self) -> None:
        """Follow files that were deleted or replaced, so that all processes keep sharing them."""
        self.index.open_file()
        if self._inode != inode_of(self._path):
            self._disconnect()

    def close(self) -> None:
        self.index.close()
        self._disconnect()

    def _read_uncached(self, prefix: str, version: float) -> Tombstone:
        rows = self._read_slot(prefix[:SLOT_DIGITS], version)
        if rows is None:
            _, generation, not_before = self.index.get(prefix)
        else:
            generation, not_before = map(
                max, rows.get(prefix, _NONE), rows.get(prefix[:SLOT_DIGITS], _NONE), strict=True
            )
        # A monotonic time in the future was written before the box was restarted.
        return Tombstone(generation, not_before if not_before <= time.monotonic() else 0)

    def _read_slot(self, slot_name: str, version: float) -> dict[str, Tombstone] | None:
        """Return None if the database lacks the slot's latest change."""
        query = f"SELECT prefix, generation, not_before, version FROM tombstones WHERE {_IN_SLOT}"
        try:
            rows = self._connect().execute(query, {"slot": slot_name}).fetchall()
        except (sqlite3.Error, OSError) as error:
            self._on_error(error)
            rows = []
        if version and not any(row[3] == version for row in rows):
            return None
        return {row[0]: Tombstone(row[1], row[2]) for row in rows}

    def _connect(self) -> sqlite3.Connection:
        if self._db is None:
            if not self._path.exists():
                self._path.touch(0o600)
            self._inode = inode_of(self._path)
            self._db = sqlite3.connect(self._path, timeout=_BUSY_SECONDS)
            self._db.executescript(_SET_UP)
        return self._db

    def _disconnect(self) -> None:
        db, self._db = self._db, None
        if db:
            db.close()

    def _on_error(self, error: Exception) -> None:
        self._disconnect()
        if getattr(error, "sqlite_errorname", "") in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
            log.warning("Replacing %s: %s", self._path, error)
            for suffix in "", "-wal", "-shm":
                Path(f"{self._path}{suffix}").unlink(missing_ok=True)
