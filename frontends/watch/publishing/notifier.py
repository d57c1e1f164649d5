"""Signals changes through shared memory, so subscribers on the same box need not await a poll."""

import time
from functools import cached_property

from unfurld.cache.tombstones import Tombstones
from unfurld.frontends.watch.stores.base import page_id
from unfurld.runtime.rundir import RunDir

ANY_PAGE = page_id("")


class ChangeNotifier:
    def __init__(self, rundir: RunDir) -> None:
        self._path = rundir.folder / "published.marks"

    def notify(self, pages: list[str]) -> None:
        now = time.time()
        for page in (*pages, ANY_PAGE):
            self._times.clamp_future(page)
            self._times.advance(page, now)

    def notified_at(self, page: str) -> float:
        return self._times.get(page)

    def close(self) -> None:
        if "_times" in vars(self):
            self._times.close()

    @cached_property
    def _times(self) -> Tombstones:
        return Tombstones(self._path)
