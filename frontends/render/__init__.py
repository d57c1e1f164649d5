"""Each endpoint is a pure rendering of the one record."""

from collections.abc import Callable
from typing import Any, cast

from unfurld.frontends.access.signed_urls import Signer
from unfurld.frontends.render.documents import extract, objectify, preview
from unfurld.frontends.render.oembed import oembed
from unfurld.frontends.render.options import Endpoint, parse_options
from unfurld.frontends.render.view import RecordView
from unfurld.frontends.resolve.lookup import Resolved
from unfurld.frontends.web.query import parse_arguments
from unfurld.frontends.web.reply import seconds_until
from unfurld.urls import parse_target

RENDERERS: dict[str, Callable[[RecordView], dict[str, Any]]] = {
    "oembed": oembed,
    "extract": extract,
    "preview": preview,
    "objectify": objectify,
}


def render_one(
    endpoint: str,
    original_url: str,
    answer: Resolved,
    query: str = "",
    signer: Signer | None = None,
    key_name: str = "",
) -> dict[str, Any]:
    """What `endpoint` ("oembed", "extract"...) says of one URL, given the other arguments."""
    options = parse_options(cast(Endpoint, endpoint), parse_arguments(query), key_name)
    view = RecordView(original_url, parse_target(original_url), answer, options, signer)
    fields = RENDERERS[endpoint](view)
    if endpoint != "oembed":
        fields["cache_age"] = seconds_until(answer.fresh_until)
    return fields
