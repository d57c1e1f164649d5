"""Has a worker read a page that came as the body of a POST request.

The page may be private, so its job bypasses the resolver. Its record therefore reaches no cache, no
watch and no other request.
"""

import asyncio
from collections import Counter
from functools import partial

from unfurld import admission_policy as policy
from unfurld import wire
from unfurld.errors import Cause, Failure
from unfurld.frontends.render.safety import empty_if_unsafe
from unfurld.frontends.resolve.lookup import Caller, Resolved
from unfurld.frontends.resolve.resolver import Resolver
from unfurld.frontends.web.request import Request
from unfurld.records import Depth


class SuppliedPages:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._bytes_by_caller: Counter[str] = Counter()

    async def read(self, request: Request, url: str, depth: Depth, caller: Caller) -> Resolved:
        if request.is_batch:
            raise Failure(Cause.BAD_REQUEST, "Give the address of the page as url=, not as urls=")
        # A queued job keeps its page in memory, so the queue is bounded in bytes as well.
        held, capacity = self._bytes_by_caller, self._resolver.settings.api.max_buffered_bytes
        if not policy.has_place_in_queue(held[caller.name], held.total(), capacity):
            raise Failure(Cause.OVERLOADED, "Too many pages are waiting; try again soon", 1)
        headers = request.headers
        page = wire.SuppliedPage(
            request.body, headers.get("Content-Type", ""), headers.get("Content-Encoding", "")
        )
        share = Counter({caller.name: len(page.body)})
        held += share
        try:
            result = await self._run(wire.Unfurl(url, depth, supplied=page), caller)
        finally:
            held -= share  # This also removes the entry of a caller who holds nothing more.
        outcome = result.outcome
        if isinstance(outcome, wire.Failed):
            failure = outcome.failure()
            found = empty_if_unsafe(failure, url) if depth == "article" else failure
            if isinstance(found, Failure):
                raise found
            return found
        assert isinstance(outcome, wire.Unfurled)
        return Resolved(outcome.record, outcome.redirects, "", result.made_at, fresh_until=0)

    async def _run(self, task: wire.Unfurl, caller: Caller) -> wire.JobResult:
        dispatcher = self._resolver.dispatcher
        if refusal := dispatcher.recent_refusal(task, caller):
            raise refusal
        results: asyncio.Queue[wire.JobResult] = asyncio.Queue()
        job = dispatcher.submit(task, caller, results.put_nowait)
        if caller.on_hang_up:
            caller.on_hang_up(partial(dispatcher.abandon, job))
        return await results.get()
