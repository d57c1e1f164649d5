"""Renders a record as each endpoint's reply. Rendering is pure, so its output can be cached."""

from collections.abc import Callable
from typing import cast

from unfurld.frontends.access.signed_urls import Signer
from unfurld.frontends.render.apps.editorjs import editorjs
from unfurld.frontends.render.apps.iframely import iframely
from unfurld.frontends.render.apps.summaly import summaly
from unfurld.frontends.render.options import ARTICLE_ENDPOINTS, Endpoint, parse_options
from unfurld.frontends.render.reply_fields import (
    Fields,
    card_reply,
    extract,
    objectify,
    oembed,
    preview,
)
from unfurld.frontends.render.view import RecordView
from unfurld.frontends.resolve.lookup import Resolved
from unfurld.frontends.web.query import parse_arguments
from unfurld.frontends.web.reply import max_age_until
from unfurld.urls import parse_target

RENDERERS: dict[str, Callable[[RecordView], Fields]] = {
    "oembed": oembed,
    "extract": extract,
    "preview": preview,
    "objectify": objectify,
    "card": card_reply,
    "iframely": iframely,
    "summaly": summaly,
    "editorjs": editorjs,
}


def render_one(
    endpoint: str, url: str, resolved: Resolved, query: str = "", signer: Signer | None = None
) -> Fields:
    """Render one URL's reply without an HTTP request. `query` holds the other arguments."""
    options = parse_options(cast(Endpoint, endpoint), parse_arguments(query))
    return render_with_cache_age(RecordView(url, parse_target(url), resolved, options, signer))


def render_with_cache_age(view: RecordView) -> Fields:
    """`RENDERERS` leave out an article's `cache_age`, because it changes every second."""
    fields = RENDERERS[view.options.endpoint](view)
    if view.options.endpoint in ARTICLE_ENDPOINTS:
        fields["cache_age"] = max_age_until(view.resolved.fresh_until)
    return fields
