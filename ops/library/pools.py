"""The process pools that the library gives its pipeline."""

import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from unfurld.settings import Settings
from unfurld.workers import extract
from unfurld.workers.offload.calls import read_article
from unfurld.workers.offload.process_pool import ProcessPool
from unfurld.workers.queueing.ticket import Ticket


class LibraryPool(ProcessPool):
    def __init__(self, settings: Settings, cores: int = 1) -> None:
        # A pool keeps one process back for other callers, so it needs one more than it has cores.
        size = max(settings.farm.side_processes, cores + 1)
        # The program may have changed `sys.path` to find unfurld, and its children must do so too.
        path = {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        deadline, silence = settings.fetch.deadline_seconds, settings.farm.silence_seconds
        super().__init__(size, deadline, silence, cores, path)


class InlineHtmlPool(LibraryPool):
    """Parses HTML on the calling thread, which suits an event loop that serves a single call.

    Starting a process takes far longer than parsing a page, and the HTML parser limits its own
    cost. Images, PDFs and feeds still go to a process: their parsers need its limits on CPU time
    and memory, and decoding an image changes Pillow's global settings.
    """

    async def run[*Arguments, T](
        self, ticket: Ticket, function: Callable[[*Arguments], T], *arguments: *Arguments
    ) -> T:
        if _parses_html(function):
            with _garbage_collection_paused():
                return function(*arguments)
        return await super().run(ticket, function, *arguments)


def _parses_html(function: Callable[..., object]) -> bool:
    return function is read_article or function.__module__.startswith(extract.__name__)


@contextmanager
def _garbage_collection_paused() -> Iterator[None]:
    """A parse holds thousands of objects for a few milliseconds, and then frees them itself.

    The collector would scan them in vain, and would soon go on to scan the program's whole heap.
    """
    if not gc.isenabled():  # The program or another thread has paused it, and decides when it ends.
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
