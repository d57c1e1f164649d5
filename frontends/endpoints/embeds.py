"""The endpoints that look up one URL or a batch, and render each record in an API's shape."""

from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from unfurld.errors import Cause, Failure
from unfurld.frontends.access.api_keys import ApiKeyAuth
from unfurld.frontends.access.signed_urls import Signer
from unfurld.frontends.endpoints.render_cache import RenderCache, Rendered
from unfurld.frontends.endpoints.supplied_pages import SuppliedPages
from unfurld.frontends.render import RENDERERS
from unfurld.frontends.render.options import (
    ARTICLE_ENDPOINTS,
    Endpoint,
    RenderOptions,
    add_request_origin,
    parse_options,
)
from unfurld.frontends.render.safety import empty_if_unsafe
from unfurld.frontends.render.view import RecordView
from unfurld.frontends.resolve.lookup import LookupOptions, Resolved
from unfurld.frontends.resolve.resolver import Resolver
from unfurld.frontends.router import PendingReply
from unfurld.frontends.web.formats import Format, parse_format
from unfurld.frontends.web.query import decode, memoised, parse_arguments, parse_bool, parse_seconds
from unfurld.frontends.web.reply import JSON, Reply, checksum, max_age_until
from unfurld.frontends.web.request import Request
from unfurld.metrics.names import FAILURES, TIER_HITS, URLS
from unfurld.records import Depth
from unfurld.settings.api import ApiSettings
from unfurld.targets import checked_target
from unfurld.urls import Target
from unfurld.wire import MAX_WAIT_SECONDS


class EmbedApi(NamedTuple):
    """The ways in which one of these endpoints differs from the others."""

    endpoint: Endpoint  # This names the function in `RENDERERS` that gives a reply's fields.
    format_class: type[Format] = Format
    force_arguments: tuple[str, ...] = ("force",)  # Any of these makes a request skip the cache.

    @property
    def allows_xml(self) -> bool:
        return self.endpoint == "oembed"


class _Options(NamedTuple):
    render: RenderOptions
    format: Format
    lookup: LookupOptions


class EmbedEndpoints:
    def __init__(
        self,
        settings: ApiSettings,
        resolver: Resolver,
        auth: ApiKeyAuth,
        signer: Signer,
        render_cache: RenderCache,
    ) -> None:
        self._render_cache, self._supplied_pages = render_cache, SuppliedPages(resolver)
        self._settings, self._resolver, self._auth, self._signer = settings, resolver, auth, signer
        self._cached_options = memoised(self._parse_options)

    def handle(self, api: EmbedApi, request: Request) -> Reply | PendingReply:
        """Reply at once if every URL is in the render cache. Otherwise return a coroutine."""
        options = self._options(request, api)
        count, limit = len(request.raw_urls), self._settings.max_batch_urls
        if not count:
            raise Failure(Cause.BAD_REQUEST, "Give a URL as url=, or several as urls=")
        if count > limit:
            raise Failure(Cause.BAD_REQUEST, f"A batch may have {limit} URLs, not {count}")
        URLS.add("", count)
        if request.method == "POST":
            return self._render_supplied(request, options)
        rendered: dict[str, Rendered] = {}
        tier = self._resolver.memory_tier
        if tier and not options.lookup.force:
            get, is_reusable = self._render_cache.get, self._resolver.invalidator.is_reusable
            hits, render_options = [], options.render
            for raw_url in request.raw_urls:
                cached = get((render_options, raw_url))
                if cached and cached.resolved and is_reusable(cached.resolved):
                    rendered[raw_url] = cached
                    hits.append(cached.resolved)
            TIER_HITS.add(tier, len(hits))
            if len(hits) == count:
                reply = _build_reply(request, options, rendered, tier)
                reply.repeat = partial(self._repeat, hits, tier)
                return reply
        return self._render_misses(request, options, rendered, [tier] if tier and rendered else [])

    async def resolve_one(self, request: Request, endpoint: Endpoint) -> RecordView:
        """Look up the request's one URL as `endpoint` would, for a handler with its own reply."""
        options = self._options(request, EmbedApi(endpoint))
        if len(request.raw_urls) != 1:
            raise Failure(Cause.BAD_REQUEST, "Give one URL as url=")
        URLS.add()
        (url,) = request.urls
        target = checked_target(url, self._resolver.settings)
        caller = self._auth.caller(request)
        (resolved,) = await self._resolver.records(
            [target.url], options.lookup, caller, [target.fragment]
        )
        if isinstance(resolved, Failure):
            raise resolved.copy()
        return RecordView(url, target, resolved, options.render, self._signer)

    def view_as(self, request: Request, endpoint: Endpoint, view: RecordView) -> RecordView:
        """Return a view of the same lookup, with the options that `endpoint` would use."""
        render = self._options(request, EmbedApi(endpoint)).render
        return RecordView(view.original_url, view.target, view.resolved, render, self._signer)

    def _repeat(self, hits: list[Resolved], tier: str) -> bool:
        is_reusable = self._resolver.invalidator.is_reusable
        for resolved in hits:
            if not is_reusable(resolved):
                return False
        URLS.add("", len(hits))
        TIER_HITS.add(tier, len(hits))
        return True

    def _options(self, request: Request, api: EmbedApi) -> _Options:
        options = self._cached_options(request.raw_arguments, api, request.key_name)
        render = add_request_origin(options.render, request, self._signer)
        if render.screenshot and not self._resolver.has_browsers:  # Its URL would give only errors.
            render = replace(render, screenshot=False)
        return options if render is options.render else options._replace(render=render)

    def _parse_options(self, raw_arguments: str, api: EmbedApi, key_name: str) -> _Options:
        arguments = parse_arguments(raw_arguments)
        reply_format = parse_format(arguments, api.allows_xml, api.format_class)
        render = parse_options(api.endpoint, arguments, key_name, self._settings.max_image_side)
        parse_seconds(arguments, "wait", MAX_WAIT_SECONDS)  # A bad value fails even on a hit.
        depth: Depth = "article" if api.endpoint in ARTICLE_ENDPOINTS else "card"
        force = any(parse_bool(arguments, name) for name in api.force_arguments)
        lookup = LookupOptions(depth, render.lang, force, render=render.browser)
        return _Options(render, reply_format, lookup)

    def _render(self, url: str, target: Target, resolved: Resolved, options: _Options) -> Rendered:
        view = RecordView(url, target, resolved, options.render, self._signer)
        body = options.format.encode(RENDERERS[options.render.endpoint](view))
        return Rendered(body, checksum(body), resolved)

    async def _render_supplied(self, request: Request, options: _Options) -> Reply:
        """The page in the request's body may be private, so no cache may keep the reply."""
        url, caller = request.urls[0], self._auth.caller(request)
        target = checked_target(url, self._resolver.settings)
        found = await self._supplied_pages.read(request, target.url, options.lookup.depth, caller)
        rendered = {request.raw_urls[0]: self._render(url, target, found, options)}
        reply = _build_reply(request, options, rendered, "")
        reply.max_age = None
        return reply

    async def _render_misses(
        self, request: Request, options: _Options, rendered: dict[str, Rendered], sources: list[str]
    ) -> Reply:
        def fail(raw_url: str, failure: Failure) -> None:
            """In a batch, a URL that fails becomes an error object among the others."""
            if not request.is_batch:
                raise failure.copy()
            FAILURES.add(failure.cause.value)
            body = options.format.encode(options.format.error_fields(failure, decode(raw_url)))
            rendered[raw_url] = Rendered(body, 0, None)

        misses: dict[str, tuple[str, Target]] = {}
        for raw_url, url in zip(request.raw_urls, request.urls, strict=True):
            if raw_url not in rendered:
                try:
                    misses[raw_url] = url, checked_target(url, self._resolver.settings)
                except Failure as failure:
                    fail(raw_url, failure)
        urls = [target.url for _, target in misses.values()]
        fragments = [target.fragment for _, target in misses.values()]
        caller = self._auth.caller(request)
        results = await self._resolver.records(urls, options.lookup, caller, fragments)
        for (raw_url, (url, target)), resolved in zip(misses.items(), results, strict=True):
            if options.lookup.depth == "article":
                resolved = empty_if_unsafe(resolved, target.url)
            if isinstance(resolved, Failure):
                fail(raw_url, resolved)
                continue
            rendered[raw_url] = self._render(url, target, resolved, options)
            sources.append(resolved.source)
            if self._resolver.invalidator.is_reusable(resolved):
                self._render_cache.put((options.render, raw_url), rendered[raw_url])
        return _build_reply(request, options, rendered, ", ".join(dict.fromkeys(sources)))


def _build_reply(
    request: Request, options: _Options, rendered: dict[str, Rendered], source: str
) -> Reply:
    """`cache_age` changes every second, so it is appended here and does not affect the ETag."""
    has_cache_age = options.render.endpoint in ARTICLE_ENDPOINTS
    cacheable = not options.lookup.force
    bodies, etag, fresh_until = [], 0, float("inf")
    for raw_url in request.raw_urls:
        item = rendered[raw_url]
        body, resolved = item.body, item.resolved
        if resolved is None:
            cacheable = False
        else:
            if resolved.fresh_until < fresh_until:
                fresh_until = resolved.fresh_until
            if has_cache_age:
                body = b'%b,"cache_age":%d}' % (body[:-1], max_age_until(resolved.fresh_until))
        bodies.append(body)
        etag = (etag * 1_000_003 + item.checksum) & 0xFFFF_FFFF_FFFF_FFFF
    body = options.format.join(bodies) if request.is_batch else bodies[0]
    max_age = max_age_until(fresh_until) if cacheable else None
    return options.format.wrap(Reply(body, JSON, 200, max_age, source, etag))
