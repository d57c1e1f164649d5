"""`/1/explain`: why a URL gives the answer that it does."""

import time
from time import perf_counter
from typing import Any

from unfurld.errors import Cause, Failure
from unfurld.frontends.endpoints.embeds import EmbedEndpoints
from unfurld.frontends.render.view import RecordView
from unfurld.frontends.resolve.lookup import Resolved
from unfurld.frontends.web.formats import without_credentials
from unfurld.frontends.web.reply import Reply, json_reply, seconds_until
from unfurld.frontends.web.request import Request
from unfurld.metrics.names import FAILURES


async def explain(request: Request, embeds: EmbedEndpoints) -> Reply:
    """A URL's failure is an explanation too, so only a fault of the request is an error."""
    depth = request.arguments.get("depth") or "article"
    if depth not in ("card", "article"):
        raise Failure(Cause.BAD_REQUEST, "depth must be card or article")
    try:
        fields = _reasons(*await embeds.one(request, "oembed" if depth == "card" else "extract"))
    except Failure as failure:
        if failure.cause.is_bad_argument:
            raise
        FAILURES.add(failure.cause.value)
        fields = {
            "failure": {
                "cause": failure.cause,
                "status": failure.status,
                "message": failure.message,
                "retry_after": failure.retry_after,
            }
        }
    elapsed = round((perf_counter() - request.started) * 1000, 2)
    asked = {"original_url": without_credentials(request.urls[0]), "milliseconds": elapsed}
    reply = json_reply(asked | fields)
    reply.source = fields.get("source", "")
    return reply


def _reasons(view: RecordView, answer: Resolved) -> dict[str, Any]:
    record = answer.record
    return {
        "target": view.target.url,
        "url": view.url,
        "hops": [without_credentials(hop) for hop in answer.redirects.hops],
        "kind": record.kind,
        "from_provider": record.from_provider,
        "source": answer.source,
        "age_seconds": max(int(time.time() - answer.made_at), 0),
        "fresh_seconds": seconds_until(answer.fresh_until),
        "timings": record.timings,
        "rules": {
            "card": record.card.rules,
            "article": record.article.rules if record.article else {},
        },
        "failure": None,
    }
