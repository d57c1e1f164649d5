"""Answers a call in this process: it builds a record as a worker does, and then renders it."""

import asyncio
import logging
import time
from contextlib import aclosing
from functools import cached_property, lru_cache

from msgspec import json
from msgspec.structs import replace

from unfurld.errors import Cause, Failure
from unfurld.frontends.render import render_one
from unfurld.frontends.render.options import parse_options
from unfurld.frontends.render.safety import empty_if_unsafe
from unfurld.frontends.resolve.lookup import Resolved
from unfurld.frontends.web.query import Arguments, parse_arguments, parse_bool, parse_seconds
from unfurld.metrics.names import STAGE_TIME
from unfurld.ops.library.backend import Call
from unfurld.ops.library.blocklists import refresh_blocklists
from unfurld.ops.library.pools import InlineHtmlPool
from unfurld.ops.library.system_dns import SystemDns
from unfurld.records import Depth
from unfurld.settings import Settings
from unfurld.settings.embeds import EmbedSettings
from unfurld.targets import checked_target
from unfurld.wire import MAX_WAIT_SECONDS, Unfurl, Unfurled
from unfurld.workers.fetch.curl_client import CurlClient
from unfurld.workers.offload.loop_budget import LoopBudget
from unfurld.workers.offload.process_pool import ProcessPool
from unfurld.workers.pipeline.job_context import JobContext
from unfurld.workers.pipeline.offline import OfflinePipeline
from unfurld.workers.pipeline.pipeline import Pipeline
from unfurld.workers.providers import Providers
from unfurld.workers.providers.quotas import Quotas
from unfurld.workers.queueing.ticket import Ticket

log = logging.getLogger(__name__)


class LocalBackend:
    """`is_embedded` says that the process belongs to another program, and not to unfurld."""

    def __init__(self, settings: Settings, pool: ProcessPool, is_embedded: bool = True) -> None:
        self._settings, self._pool = settings, pool
        # None stands for c-ares, which is the only one that can be told which servers to ask.
        self._dns = SystemDns() if is_embedded and not settings.fetch.nameservers else None
        self._blocklist_lock = asyncio.Lock()
        if is_embedded:
            self._providers = _providers_for(json.encode(settings.embeds))
        else:  # A bulk run's processes count their calls to each site's API in one shared file.
            self._providers = Providers(settings.embeds, Quotas(settings.state_dir))
        self._pipelines: list[Pipeline] = []

    async def send(self, call: Call) -> bytes:
        try:
            return await self._answer(call)
        except Failure, asyncio.CancelledError, GeneratorExit, KeyboardInterrupt, SystemExit:
            raise
        except BaseException:  # A panic in a Rust library is not an Exception.
            log.exception("Reading a URL failed unexpectedly")
            raise Failure(Cause.INTERNAL, "Reading it failed unexpectedly; see the log") from None

    async def aclose(self) -> None:
        for pipeline in self._pipelines:
            await pipeline.close()

    async def _answer(self, call: Call) -> bytes:
        arguments = parse_arguments(call.query)
        options = parse_options(call.endpoint, arguments)  # A bad argument fails before any fetch.
        if options.images or options.frame:
            message = "secure, frame and image_* give URLs that a farm serves, so they need a farm"
            raise Failure(Cause.BAD_REQUEST, message)
        if options.browser or options.screenshot:
            message = "render and screenshot need a farm that has browser workers"
            raise Failure(Cause.BAD_REQUEST, message)
        job = self._new_job(arguments, call.isolated)
        url = checked_target(call.url, self._settings).url
        depth: Depth = "card" if call.endpoint == "oembed" else "article"
        task = Unfurl(url, depth, options.lang, supplied=call.page)
        if self._settings.fetch.has_blocklists and not call.page:
            async with self._blocklist_lock:
                await refresh_blocklists(self._settings, self._dns)
        resolved = await self._run(task, job)
        if depth == "article":
            resolved = empty_if_unsafe(resolved, url)
        if isinstance(resolved, Failure):
            raise resolved
        return json.encode(render_one(call.endpoint, call.url, resolved, call.query))

    def _new_job(self, arguments: Arguments, isolated: bool) -> JobContext:
        limits, wait = self._settings.fetch, parse_seconds(arguments, "wait", MAX_WAIT_SECONDS)
        wait = MAX_WAIT_SECONDS if wait is None else wait
        ticket = Ticket("", wait, limits.deadline_seconds, patient=True)
        force = parse_bool(arguments, "force")
        return JobContext(ticket, limits.extra_seconds, force=force, isolated=isolated)

    async def _run(self, task: Unfurl, job: JobContext) -> Resolved | Failure:
        pipeline = self._offline if task.supplied else self._online
        try:
            outcome = await pipeline.ticker.run(job.ticket, pipeline.run(task, job))
        except Failure as failure:
            return failure.copy()  # The original's traceback would keep the page in memory.
        finally:
            STAGE_TIME.pending.clear()  # This process sends no metrics, so they would only pile up.
        assert isinstance(outcome, Unfurled)
        return Resolved(outcome.record, outcome.redirects, "origin", time.time(), fresh_until=0)

    @cached_property
    def _online(self) -> Pipeline:
        client = CurlClient(self._settings, self._dns)
        pipeline = Pipeline(self._settings, client, self._pool, self._providers)
        self._pipelines.append(pipeline)
        return pipeline

    @cached_property
    def _offline(self) -> Pipeline:
        # Loading a blocklist may take a download, and a supplied page must use no network.
        fetch = replace(self._settings.fetch, malware_lists=(), phishing_lists=())
        settings = replace(self._settings, fetch=fetch)
        pipeline = OfflinePipeline(settings, self._pool, LoopBudget(), self._providers)
        self._pipelines.append(pipeline)
        return pipeline


async def send_once(settings: Settings, call: Call) -> bytes:
    """Answer one call on an event loop that has nothing else to do."""
    async with aclosing(LocalBackend(settings, InlineHtmlPool(settings))) as backend:
        return await backend.send(call)


@lru_cache(maxsize=4)
def _providers_for(encoded_settings: bytes) -> Providers:
    """Indexing the registry takes longer than reading a page, so calls share the index."""
    return Providers(json.decode(encoded_settings, type=EmbedSettings))
