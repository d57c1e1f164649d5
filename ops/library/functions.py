"""The blocking functions. Each call starts what it needs, and ends all of it before it returns."""

import asyncio
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from threading import Thread
from typing import Any, Unpack, cast

from msgspec import json

from unfurld.errors import Failure
from unfurld.ops.library.arguments import Arguments, Html, to_page, to_query
from unfurld.ops.library.backend import Call, EndpointName
from unfurld.ops.library.configuration import load_settings
from unfurld.ops.library.error import error_for
from unfurld.ops.library.local import send_once
from unfurld.ops.library.results import Extract, Oembed


def oembed(
    url: str,
    *,
    html: Html | None = None,
    settings: Mapping[str, Any] | None = None,
    **arguments: Unpack[Arguments],
) -> Oembed:
    """Return a URL's preview card or player, as `/1/oembed` does, or raise `unfurld.Error`.

    With `html`, that page is read as if it came from `url`, and nothing is fetched. `settings`
    has the shape of the config file, and overrides the `UNFURLD_*` variables.
    """
    return cast(Oembed, _unfurl("oembed", url, html, settings, arguments))


def extract(
    url: str,
    *,
    html: Html | None = None,
    settings: Mapping[str, Any] | None = None,
    **arguments: Unpack[Arguments],
) -> Extract:
    """Return a URL's article, as `/1/extract` does. The parameters are those of `oembed`."""
    return cast(Extract, _unfurl("extract", url, html, settings, arguments))


def _unfurl(
    endpoint: EndpointName,
    url: str,
    html: Html | None,
    overrides: Mapping[str, Any] | None,
    arguments: Arguments,
) -> object:
    settings = load_settings(overrides)
    try:
        call = Call(endpoint, url, to_query(arguments), to_page(html))
        return json.decode(_run_in_new_thread(partial(send_once, settings, call)))
    except Failure as failure:
        raise error_for(failure, url) from None


def _run_in_new_thread[T](function: Callable[[], Coroutine[Any, Any, T]]) -> T:
    """The calling thread may have an event loop already, and its signal handlers are not ours."""
    started: Future[asyncio.Task[T]] = Future()
    outcome: Future[T] = Future()

    async def main() -> T:
        started.set_result(task := asyncio.create_task(function()))
        return await task

    def run() -> None:
        try:
            outcome.set_result(asyncio.run(main()))
        except BaseException as error:
            started.cancel()  # This matters only if no event loop could be created.
            outcome.set_exception(error)

    thread = Thread(target=run, name="unfurld")
    thread.start()
    try:
        return outcome.result()
    finally:
        if not outcome.done():  # The caller was interrupted, as by Ctrl-C.
            task = started.result()
            with suppress(RuntimeError):  # The loop may have closed in the meantime.
                task.get_loop().call_soon_threadsafe(task.cancel)
        thread.join()
