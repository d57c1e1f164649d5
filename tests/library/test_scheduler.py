"""The scheduler's bounds and retries, with a scripted backend."""

import asyncio
import itertools
from collections import Counter
from contextlib import aclosing

import pytest

from unfurld.errors import Cause, Failure
from unfurld.ops.library.backend import FarmUnreachable
from unfurld.ops.library.scheduler import CallScheduler


class ScriptedBackend:
    """It answers at once, except that it holds every URL that has "slow" in it."""

    def __init__(self, reply=b"{}", failures=()):
        self.sent, self.release = [], asyncio.Event()
        self._reply, self._failures = reply, iter(failures)

    async def send(self, call):
        self.sent.append(call.url)
        await (self.release.wait() if "slow" in call.url else asyncio.sleep(0))
        if failure := next(self._failures, None):
            raise failure
        return self._reply

    async def idle(self):
        """Wait until the scheduler sends nothing more."""
        count = -1
        while count != (count := len(self.sent)):
            for _ in range(20):
                await asyncio.sleep(0)


def results_of(backend, urls, concurrency=8, per_host=4):
    async def source():
        for url in urls:
            yield url

    return aclosing(CallScheduler(backend, "oembed", "", concurrency, per_host).results(source()))


@pytest.mark.parametrize(
    ("host", "reply_bytes", "bounds"),
    [("one", 2, range(128, 129)), ("host{}", 2, range(128, 129)), ("one", 2**20, range(30, 40))],
)
async def test_work_behind_a_slow_url_goes_on_up_to_a_bound(host, reply_bytes, bounds):
    backend = ScriptedBackend(b"x" * reply_bytes)
    urls = ["http://one.test/slow", *(f"http://{host.format(n)}.test/{n}" for n in range(400))]

    async with results_of(backend, iter(urls)) as results:
        first = asyncio.ensure_future(anext(results))
        await backend.idle()
        assert len(backend.sent) in bounds
        backend.release.set()

        assert [(await first)[0], *[url async for url, _ in results]] == urls


async def test_a_slow_host_holds_up_no_other():
    backend = ScriptedBackend()
    urls = [f"http://{host}.test/{n}" for host in ("slow", "quick") for n in range(50)]

    async with results_of(backend, urls) as results:
        first = asyncio.ensure_future(anext(results))
        await backend.idle()
        assert Counter(url.split("/")[2] for url in backend.sent) == {
            "slow.test": 4,
            "quick.test": 50,
        }
        backend.release.set()
        await first


@pytest.mark.parametrize(
    ("failure", "attempts", "succeeds"),
    [
        (Failure(Cause.OVERLOADED, "", 0.001), 4, True),
        (Failure(Cause.RATE_LIMITED, "", 0.001), 4, True),
        (FarmUnreachable(Cause.UNAVAILABLE, "", 0.001), 4, True),
        (Failure(Cause.ORIGIN, "", 0.001), 2, False),
        (Failure(Cause.NOT_FOUND, "", 0.001), 1, False),
        (Failure(Cause.TIMEOUT, ""), 1, False),
    ],
)
async def test_only_a_request_to_wait_is_retried(failure, attempts, succeeds):
    backend = ScriptedBackend(failures=itertools.repeat(failure, 3))

    async with results_of(backend, ["http://one.test/"]) as results:
        [(_, result)] = [each async for each in results]

    assert (len(backend.sent), result) == (attempts, b"{}" if succeeds else failure)


async def test_an_error_in_the_input_comes_after_the_results_before_it():
    urls = (f"http://one.test/{1 / n}" for n in (2, 1, 0))

    async with results_of(ScriptedBackend(), urls) as results:
        assert [(await anext(results))[0][-3:] for _ in range(2)] == ["0.5", "1.0"]
        with pytest.raises(ZeroDivisionError):
            await anext(results)
