"""The `/1/explain` endpoint, which reports the redirects, rules and tier behind a result."""

import time
from typing import Any

from unfurld.errors import Cause, Failure
from unfurld.frontends.endpoints.embeds import EmbedEndpoints
from unfurld.frontends.render.view import RecordView
from unfurld.frontends.web.formats import without_credentials
from unfurld.frontends.web.reply import Reply, json_reply, max_age_until
from unfurld.frontends.web.request import Request
from unfurld.metrics.names import FAILURES

_FAILURE_FIELDS = ("cause", "status", "message", "retry_after")


async def explain(embeds: EmbedEndpoints, request: Request) -> Reply:
    """A URL that fails is explained with status 200. Only a bad request gives an error."""
    depth = request.arguments.get("depth") or "article"
    if depth not in ("card", "article"):
        raise Failure(Cause.BAD_REQUEST, "depth must be card or article")
    try:
        view = await embeds.resolve_one(request, "oembed" if depth == "card" else "extract")
        fields = _describe(view)
    except Failure as failure:
        if failure.cause.is_bad_argument:
            raise
        FAILURES.add(failure.cause.value)
        fields = {"failure": {name: getattr(failure, name) for name in _FAILURE_FIELDS}}
        fields["hops"] = [without_credentials(hop) for hop in failure.hops]
    elapsed = round((time.perf_counter() - request.started_at) * 1000, 2)
    original_url = without_credentials(request.urls[0])
    reply = json_reply({"original_url": original_url, "milliseconds": elapsed} | fields)
    reply.source = fields.get("source", "")
    return reply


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
        "failure": None,
    }
