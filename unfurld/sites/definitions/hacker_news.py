"""Hacker News. Its pages have no tags, and both page and API answer 200 for a missing item."""

from typing import TYPE_CHECKING, Any

from unfurld.sites.model import GONE, Form, Markup, Site, SiteItem, Summary
from unfurld.sites.sources import JsonApi, dig, markup_of, text_of

if TYPE_CHECKING:
    from turbohtml import Document


def _item(data: Any) -> Summary | None:
    if data is None or dig(data, "deleted") or dig(data, "dead"):
        return GONE
    if not (author := dig(data, "by")):
        return None
    return Summary(
        title=Markup(dig(data, "title")) if dig(data, "title") else f"Comment by {author}",
        description=Markup(dig(data, "text") or dig(data, "url")),
        author=author,
        author_url=f"https://news.ycombinator.com/user?id={author}",
        published=dig(data, "time"),
    )


def _read_page(_item: SiteItem, page: Document) -> Summary:
    if (text_of(page, "body") or "").strip() == "No such item.":
        return GONE
    return Summary(
        description=markup_of(page, ".toptext, .fatitem .commtext"),
        author=text_of(page, ".hnuser"),
    )


HACKER_NEWS = Site(
    name="Hacker News",
    home="https://news.ycombinator.com/",
    hosts=("news.ycombinator.com",),
    forms=(
        Form(
            "/item",
            {"id": r"\d{1,12}"},
            api=JsonApi("https://hacker-news.firebaseio.com/v0/item/{id}.json", _item, {}),
            api_is_enough=True,
            from_page=_read_page,
        ),
    ),
    example="https://news.ycombinator.com/item?id=8863",
)
