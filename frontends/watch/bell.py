"""Tells the processes of one box, through shared memory, when a state was last published."""

import time
from functools import cached_property

from unfurld.cache.tombstones import Tombstones
from unfurld.frontends.watch.stores.base import page_id
from unfurld.runtime.rundir import RunDir

ANY = page_id("")


class Bell:
    def __init__(self, rundir: RunDir) -> None:
        self._path = rundir.folder / "published.marks"

    def ring(self, pages: list[str]) -> None:
        now = time.time()
        for page in (*pages, ANY):
            self._marks.clamp_future(page)
            self._marks.advance(page, now)

    def rung_at(self, page: str) -> float:
        return self._marks.get(page)

    def close(self) -> None:
        if "_marks" in vars(self):
            self._marks.close()

    @cached_property
    def _marks(self) -> Tombstones:
        return Tombstones(self._path)
