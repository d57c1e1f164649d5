"""Signals changes through shared memory, so subscribers on the same box need not await a poll."""

import time
from functools import cached_property

from unfurld.cache.change_index import ChangeIndex, Slot
from unfurld.frontends.watch.stores.base import page_id
from unfurld.runtime.rundir import RunDir

ANY_PAGE = page_id("")


class ChangeNotifier:
    def __init__(self, rundir: RunDir) -> None:
        self._rundir, self._path = rundir, rundir.folder / "published.index"

    def notify(self, pages: list[str]) -> None:
        slot = Slot(time.monotonic())
        for page in (*pages, ANY_PAGE):
            self._index.update(page, slot)

    def version(self, page: str) -> float:
        """It is different after each notification."""
        return self._index.version(page)

    def close(self) -> None:
        if "_index" in vars(self):
            self._rundir.forget(self._path)
            self._index.close()

    @cached_property
    def _index(self) -> ChangeIndex:
        index = ChangeIndex(self._path)
        # While the file is unusable, other processes' subscribers wait for their next poll.
        self._rundir.maintain(self._path, index.open_file)
        return index
