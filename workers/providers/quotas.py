"""Counts the calls to each API, and remembers which APIs have asked us to wait.

A quota belongs to the box's address, so a farm's workers share one small SQLite file.
"""

import logging
import os
import sqlite3
import time
from functools import cached_property

from unfurld.errors import OperatorError
from unfurld.runtime.rundir import RunDir

log = logging.getLogger(__name__)

_MAX_PAUSE_SECONDS = 86_400
_MAX_PAUSES = 5000  # Any host can ask for one, so the oldest are forgotten.
_LOCK_SECONDS = 0.02  # The event loop is blocked while it waits for another worker's write.

_SCHEMA = """
    PRAGMA journal_mode = MEMORY;
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS windows (api TEXT PRIMARY KEY, ends_at REAL, calls INTEGER);
    CREATE TABLE IF NOT EXISTS pauses (api TEXT PRIMARY KEY, ends_at REAL);
"""
_COUNT_CALL = """
    INSERT INTO windows VALUES (?, ?, 1) ON CONFLICT (api) DO UPDATE SET calls = calls + 1
    WHERE calls < ?
"""
_TRIM_PAUSES = """
    DELETE FROM pauses WHERE ends_at < ? OR rowid <= (SELECT max(rowid) FROM pauses) - ?
"""
_PAUSE = """
    INSERT INTO pauses VALUES (?, ?)
    ON CONFLICT (api) DO UPDATE SET ends_at = max(ends_at, excluded.ends_at)
"""


class Quotas:
    """Without a `state_dir`, it counts for this process alone."""

    def __init__(self, state_dir: str | None = None) -> None:
        self._state_dir = state_dir

    def seconds_paused(self, api: str) -> float:
        return self._seconds_left("pauses", api)

    def pause(self, api: str, seconds: float) -> None:
        now = time.time()
        self._execute(_TRIM_PAUSES, now, _MAX_PAUSES)
        self._execute(_PAUSE, api, now + min(seconds, _MAX_PAUSE_SECONDS))

    def take(self, api: str, calls: int, seconds: float) -> float:
        """Count a call in a fixed window and return 0, or return the time until the next one."""
        now = time.time()
        self._execute("DELETE FROM windows WHERE ends_at <= ?", now)
        counted = self._execute(_COUNT_CALL, api, now + seconds, calls)
        return self._seconds_left("windows", api) if counted and not counted.rowcount else 0

    def _seconds_left(self, table: str, api: str) -> float:
        found = self._execute(f"SELECT ends_at FROM {table} WHERE api = ?", api)
        rows = found.fetchall() if found else []
        return max(float(rows[0][0]) - time.time(), 0) if rows else 0

    def _execute(self, statement: str, *values: object) -> sqlite3.Cursor | None:
        """A call that goes uncounted does less harm than a failed job, so errors give None."""
        try:
            return self._database.execute(statement, values)
        except (sqlite3.Error, OperatorError) as error:
            log.warning("Cannot count calls to APIs: %s", error)
            return None

    @cached_property
    def _database(self) -> sqlite3.Connection:
        database = sqlite3.connect(
            self._path(), timeout=_LOCK_SECONDS, isolation_level=None, check_same_thread=False
        )
        database.executescript(_SCHEMA)
        return database

    def _path(self) -> str:
        if self._state_dir is None:
            return ":memory:"
        rundir = RunDir(self._state_dir)
        # A supervisor's files are removed when it ends. Workers may also run without one.
        if supervisors := [pid for pid in rundir.pids("supervisor") if pid == os.getppid()]:
            return str(rundir.path("supervisor", supervisors[0], "quotas"))
        return str(rundir.folder / "quotas")
