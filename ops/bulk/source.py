"""Opens a list of URLs, and reads it without blocking the event loop."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from pathlib import Path
from queue import Empty, Queue
from threading import Thread

import click

from unfurld.ops.bulk.url_list import decoded_lines, read_urls

_READ_AHEAD = 1000


def urls_in(path: str, column: str | None, is_quiet: bool = False) -> Iterator[str]:
    """The path "-" means standard input."""

    def warn(message: str) -> None:
        if not is_quiet:
            click.echo(message, err=True)

    # `sys.stdin` is not used, because Python cannot exit cleanly while a thread is reading it.
    with open(os.dup(0) if path == "-" else path, "rb") as file:
        yield from read_urls(decoded_lines(file), column, warn)


def count_urls(path: str, column: str | None) -> int | None:
    """This also finds a fault in the list before any fetch. A pipe cannot be read twice."""
    if path == "-" or (Path(path).exists() and not Path(path).is_file()):
        return None
    return sum(1 for _ in urls_in(path, column, is_quiet=True))


async def read_in_thread(urls: Iterator[str]) -> AsyncIterator[str]:
    """Reading a pipe may block for ever, and the URLs that have already come must go on."""
    loop, arrived = asyncio.get_running_loop(), asyncio.Event()
    queue: Queue[str | Exception | None] = Queue(_READ_AHEAD)

    def put(item: str | Exception | None) -> None:
        queue.put(item)
        if not arrived.is_set():
            with suppress(RuntimeError):  # The run has ended, and its loop is closed.
                loop.call_soon_threadsafe(arrived.set)

    def read() -> None:
        try:
            for url in urls:
                put(url)
        except Exception as error:
            put(error)
        put(None)

    Thread(target=read, daemon=True).start()
    while True:
        try:
            item = queue.get_nowait()
        except Empty:
            arrived.clear()
            if queue.empty():  # The thread may have added one just before the event was cleared.
                await arrived.wait()
            continue
        if item is None:
            return
        if isinstance(item, Exception):
            raise item
        yield item
