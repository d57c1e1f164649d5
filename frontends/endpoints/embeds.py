"""oEmbed, extract, preview and objectify, for one URL or a batch."""

from typing import NamedTuple

from unfurld.errors import Cause, Failure
from unfurld.frontends.access.signed_urls import Signer
from unfurld.frontends.endpoints.render_cache import RenderCache, Rendered
from unfurld.frontends.render import RENDERERS
from unfurld.frontends.render.options import Endpoint, RenderOptions, parse_options
from unfurld.frontends.render.view import RecordView
from unfurld.frontends.resolve.lookup import LookupOptions, Resolved
from unfurld.frontends.resolve.resolver import Resolver
from unfurld.frontends.router import Pending
from unfurld.frontends.web.formats import Format, error_fields, parse_format
from unfurld.frontends.web.query import decode, memoised, parse_arguments, parse_bool
from unfurld.frontends.web.reply import JSON, Reply, fingerprint, seconds_until
from unfurld.frontends.web.request import Request
from unfurld.metrics.names import FAILURES, TIER_HITS, URLS
from unfurld.records import Depth
from unfurld.settings.api import ApiSettings
from unfurld.urls import Target, parse_target


class Call(NamedTuple):
    """Everything that a request asks for, but its URLs."""

    options: RenderOptions
    form: Format
    want: LookupOptions


def checked_target(url: str, settings: ApiSettings) -> Target:
    if len(url.encode()) > settings.max_url_bytes:
        raise Failure(Cause.BAD_URL, f"The URL is longer than {settings.max_url_bytes} bytes")
    return parse_target(url)


class EmbedEndpoints:
    """Made anew by each reload, which so forgets all that the old settings rendered."""

    def __init__(self, settings: ApiSettings, resolver: Resolver, signer: Signer) -> None:
        self.ready = RenderCache(settings.ready_bytes)
        self._settings = settings
        self._resolver = resolver
        self._signer = signer
        self._call = memoised(self._parse_call)

    def answer(self, endpoint: Endpoint, request: Request) -> Reply | Pending:
        call = self._call(request.options, endpoint, request.key_name)
        pieces, most = request.raw_urls, self._settings.max_batch_urls
        if not pieces:
            raise Failure(Cause.BAD_REQUEST, "Give a URL as url=, or several as urls=")
        if len(pieces) > most:
            raise Failure(Cause.BAD_REQUEST, f"A batch may have {most} URLs, not {len(pieces)}")
        URLS.add("", len(pieces))
        items: dict[str, Rendered] = {}
        tier = self._resolver.memory_tier
        if tier and not call.want.force:
            options, get, still_good = (
                call.options,
                self.ready.get,
                self._resolver.invalidator.is_reusable,
            )
            hits = 0
            for piece in pieces:
                item = get((options, piece))
                if item and item.answer and still_good(item.answer):
                    items[piece] = item
                    hits += 1
            TIER_HITS.add(tier, hits)
            if hits == len(pieces):
                return _reply(request, call, items, tier)
        return self._resolve(request, call, items, [tier] if tier and items else [])

    async def one(self, request: Request, endpoint: Endpoint) -> tuple[RecordView, Resolved]:
        """Resolve the single URL of a request that another endpoint will answer."""
        call = self._call(request.options, endpoint, request.key_name)
        if len(request.raw_urls) != 1:
            raise Failure(Cause.BAD_REQUEST, "Give one URL as url=")
        URLS.add()
        (url,) = request.urls
        target = checked_target(url, self._settings)
        (answer,) = await self._resolver.records([target.url], call.want)
        if isinstance(answer, Failure):
            raise answer.copy()
        return RecordView(url, target, answer, call.options), answer

    def _parse_call(self, text: str, endpoint: Endpoint, key_name: str) -> Call:
        arguments = parse_arguments(text)
        form = parse_format(arguments, xml_allowed=endpoint == "oembed")
        options = parse_options(endpoint, arguments, key_name, self._settings.max_image_side)
        depth: Depth = "card" if endpoint == "oembed" else "article"
        return Call(
            options, form, LookupOptions(depth, options.lang, parse_bool(arguments, "force"))
        )

    async def _resolve(
        self, request: Request, call: Call, items: dict[str, Rendered], sources: list[str]
    ) -> Reply:
        def failed(piece: str, failure: Failure) -> None:
            if not request.batch:
                raise failure.copy()
            FAILURES.add(failure.cause.value)
            body = call.form.encode(error_fields(failure, decode(piece)))
            items[piece] = Rendered(body, 0, None)

        wanted: dict[str, tuple[str, Target]] = {}
        for piece in request.raw_urls:
            if piece not in items:
                url = decode(piece)
                try:
                    wanted[piece] = url, checked_target(url, self._settings)
                except Failure as failure:
                    failed(piece, failure)
        urls = [target.url for _, target in wanted.values()]
        answers = await self._resolver.records(urls, call.want) if urls else []
        render = RENDERERS[call.options.endpoint]
        for (piece, (url, target)), answer in zip(wanted.items(), answers, strict=True):
            if isinstance(answer, Failure):
                failed(piece, answer)
                continue
            body = call.form.encode(
                render(RecordView(url, target, answer, call.options, self._signer))
            )
            item = items[piece] = Rendered(body, fingerprint(body), answer)
            sources.append(answer.source)
            if self._resolver.invalidator.is_reusable(answer):
                self.ready.put((call.options, piece), item)
        return _reply(request, call, items, ", ".join(dict.fromkeys(sources)))


def _reply(request: Request, call: Call, items: dict[str, Rendered], source: str) -> Reply:
    dated = call.options.endpoint != "oembed"
    bodies, version, fresh_until = [], 0, float("inf")
    for piece in request.raw_urls:
        item = items[piece]
        body, answer = item.body, item.answer
        if answer is None:
            fresh_until = -1
        else:
            if answer.fresh_until < fresh_until:
                fresh_until = answer.fresh_until
            if dated:
                body = b'%b,"cache_age":%d}' % (body[:-1], seconds_until(answer.fresh_until))
        bodies.append(body)
        version = (version * 1_000_003 + item.version) & 0xFFFF_FFFF_FFFF_FFFF
    body = call.form.join(bodies) if request.batch else bodies[0]
    max_age = None if fresh_until == -1 or call.want.force else seconds_until(fresh_until)
    return call.form.dress(Reply(body, JSON, 200, max_age, source, version))
