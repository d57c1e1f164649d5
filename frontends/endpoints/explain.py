"""The `/1/explain` endpoint, which reports the redirects, rules and tier behind a result."""

import time
from typing import Any

from msgspec.structs import asdict

from unfurld.errors import Cause, Failure
from unfurld.frontends.endpoints.embeds import EmbedEndpoints
from unfurld.frontends.render import render_with_cache_age
from unfurld.frontends.render.options import ARTICLE_ENDPOINTS, Endpoint, RenderOptions
from unfurld.frontends.render.safety import empty_if_unsafe
from unfurld.frontends.render.view import RecordView, published_at
from unfurld.frontends.resolve.lookup import Resolved
from unfurld.frontends.web.formats import error_fields, without_credentials
from unfurld.frontends.web.query import parse_bool
from unfurld.frontends.web.reply import Reply, json_reply, max_age_until
from unfurld.frontends.web.request import Request
from unfurld.metrics.names import FAILURES
from unfurld.records import Article, Author, Card, Embed, Image
from unfurld.urls import parse_target

_FAILURE_FIELDS = ("cause", "status", "message", "retry_after")
_ENDPOINTS: dict[str, tuple[Endpoint, ...]] = {
    "card": ("card", "oembed"),
    "article": ("card", "oembed", "extract", "preview", "objectify"),
}


async def explain(embeds: EmbedEndpoints, request: Request) -> Reply:
    """A URL that fails is explained with status 200. Only a bad request gives an error."""
    depth = request.arguments.get("depth") or "article"
    if depth not in _ENDPOINTS:
        raise Failure(Cause.BAD_REQUEST, "depth must be card or article")
    endpoints = _ENDPOINTS[depth] if parse_bool(request.arguments, "replies") else ()
    try:
        view = await embeds.resolve_one(request, "oembed" if depth == "card" else "extract")
        fields = _describe(view)
        replies = {
            name: render_with_cache_age(embeds.view_as(request, name, view)) for name in endpoints
        }
    except Failure as failure:
        if failure.cause.is_bad_argument:
            raise
        FAILURES.add(failure.cause.value)
        fields = {"failure": {name: getattr(failure, name) for name in _FAILURE_FIELDS}}
        fields["hops"] = [without_credentials(hop) for hop in failure.hops]
        replies = {name: _failure_reply(embeds, request, name, failure) for name in endpoints}
    if replies:
        fields["replies"] = replies
    elapsed = round((time.perf_counter() - request.started_at) * 1000, 2)
    original_url = without_credentials(request.urls[0])
    reply = json_reply({"original_url": original_url, "milliseconds": elapsed} | fields)
    reply.source = fields.get("source", "")
    return reply


def _failure_reply(
    embeds: EmbedEndpoints, request: Request, endpoint: Endpoint, failure: Failure
) -> dict[str, Any]:
    """For a URL on a blocklist, an article endpoint replies with `safe: false`, not an error."""
    url = request.urls[0]
    if not (failure.cause.is_unsafe and endpoint in ARTICLE_ENDPOINTS):
        return error_fields(failure, url)
    target = parse_target(url)
    empty = empty_if_unsafe(failure, target.url)
    assert isinstance(empty, Resolved)
    view = RecordView(url, target, empty, RenderOptions(endpoint=endpoint))
    return render_with_cache_age(embeds.view_as(request, endpoint, view))


def _describe(view: RecordView) -> dict[str, Any]:
    resolved, record = view.resolved, view.record
    return {
        "target": view.target.url,
        "url": view.url,
        "hops": [without_credentials(hop) for hop in resolved.redirects.hops],
        "kind": record.kind,
        "from_provider": record.from_provider,
        "source": resolved.source,
        "age_seconds": max(int(time.time() - resolved.made_at), 0),
        "fresh_seconds": max_age_until(resolved.fresh_until),
        "timings": record.timings,
        "rules": {"card": record.card.rules, "article": view.article.rules},
        "values": {"card": _chosen_values(record.card), "article": _chosen_values(view.article)},
        "rejected": record.card.rejected,
        "failure": None,
    }


def _chosen_values(part: Card | Article) -> dict[str, str]:
    """Return, as text, the value that each rule gave before any of the caller's options."""
    values = asdict(part) | {"favicon": part.favicon_url}
    if published := published_at(part):
        values["published"] = published.date()
    return {name: _as_text(values.get(name)) for name in part.rules}


def _as_text(value: object) -> str:
    match value:
        case list():
            return ", ".join(map(_as_text, value))
        case Author():
            return value.name
        case Image():
            return value.url
        case Embed():
            return value.html or value.url or ""
    return "" if value is None else str(value)
