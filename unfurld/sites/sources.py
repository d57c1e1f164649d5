"""The common kinds of source, so that most sites can be defined by data alone."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from msgspec import Struct, field
from msgspec.structs import asdict, replace

from unfurld.sites.model import (
    GONE,
    JSON,
    PROBABLY_PRIVATE,
    Api,
    ApiClient,
    ApiReply,
    Markup,
    Player,
    SiteItem,
    SiteOptions,
    Summary,
)

if TYPE_CHECKING:
    from turbohtml import Document

# This maps an error's status to its meaning, or to a function that finds that in the reply.
Errors = dict[int, Summary | Callable[[ApiReply], Summary | None]]
NOT_FOUND: Errors = {404: GONE, 410: GONE}

_FIRST_PARAGRAPH = re.compile(r"<p(?:\s[^>]*)?>(.*?)</p>", re.DOTALL)
_MAX_QUOTE_LENGTH = 10_000


class OEmbed(Struct, frozen=True):
    endpoint: str
    url: str = "{url}"  # The endpoint is asked about this form of the item's URL.
    errors: Errors = field(default_factory=NOT_FOUND.copy)
    read: Callable[[dict[str, Any]], Summary] | None = None  # It handles a reply's oddities.

    async def __call__(self, item: SiteItem, client: ApiClient) -> Summary | None:
        endpoint = self.endpoint.format(graph_version=client.settings.graph_version)
        reply = await client.oembed(endpoint, item.format(self.url))
        # The oEmbed specification reserves 401 for private items, so it is never an outage.
        if meaning := _meaning(reply, {401: PROBABLY_PRIVATE} | self.errors):
            return meaning
        fields = reply.json
        if not isinstance(fields, dict) or fields.keys().isdisjoint(("type", "html")):
            return None
        fields = {"type": "video" if item.site.embed == "video" else "rich"} | fields
        summary = self.read(fields) if self.read else Summary()
        return replace(summary, oembed=fields | summary.oembed)


class JsonApi(Struct, frozen=True):
    url: str
    read: Callable[[Any], Summary | None]
    errors: Errors = field(default_factory=NOT_FOUND.copy)
    accept: str = JSON

    async def __call__(self, item: SiteItem, client: ApiClient) -> Summary | None:
        reply = await client.get(item.format(self.url), self.accept)
        return _meaning(reply, self.errors) or self.read(reply.json)


class Combined(Struct, frozen=True):
    """Two APIs that are asked in turn. Either is enough, and the first one's fields win."""

    first: Api
    second: Api

    async def __call__(self, item: SiteItem, client: ApiClient) -> Summary | None:
        first = await client.optional(self.first(item, client))
        if first and first.error:
            return first
        second = await client.optional(self.second(item, client))
        if not (first and second):
            return first or second
        return replace(second, **{name: value for name, value in asdict(first).items() if value})


class PlayerFromUrl(Struct, frozen=True):
    player: Player  # Its `src` is a template for `SiteItem.format`, which may use `quoted_url` too.

    def __call__(self, item: SiteItem, _settings: SiteOptions) -> Summary:
        src = self.player.src.format(**item.parts, quoted_url=quote(item.url, safe=""))
        return Summary(player=replace(self.player, src=src))


def _meaning(reply: ApiReply, errors: Errors) -> Summary | None:
    meaning = errors.get(reply.status)
    return meaning(reply) if callable(meaning) else meaning


def dig(data: Any, *path: str | int) -> Any:
    """Follow keys and indexes into JSON. Return None where it has another shape."""
    try:
        for step in path:
            data = data[step]
    except LookupError, TypeError:
        return None
    return data


def quoted_text(reply: dict[str, Any]) -> Markup | None:
    """A post's text, which its oEmbed reply has only as the first paragraph of a blockquote."""
    found = _FIRST_PARAGRAPH.search(str(reply.get("html"))[:_MAX_QUOTE_LENGTH])
    return Markup(found[1]) if found else None


def prefer_page_picture(reply: dict[str, Any]) -> Summary:
    """Read an oEmbed reply whose thumbnail is smaller than the page's, or is only a still."""
    return Summary(spare_thumbnail=reply.get("thumbnail_url"), oembed={"thumbnail_url": None})


def text_of(page: Document, selector: str) -> str | None:
    node = page.select_one(selector)
    return node.text if node else None


def markup_of(page: Document, selector: str) -> Markup | None:
    node = page.select_one(selector)
    return Markup(node.html) if node else None


def attribute_of(page: Document, selector: str, name: str) -> str:
    node = page.select_one(selector)
    return (node.attr(name) if node else None) or ""
