"""Iframely's `/iframely` reply and its errors, which Outline and NodeBB read."""

from datetime import datetime, time
from html import escape
from mimetypes import MimeTypes
from typing import Any

from unfurld.errors import Cause, Failure
from unfurld.frontends.render.card.fields import rich_fields
from unfurld.frontends.render.embed_html import first_player
from unfurld.frontends.render.embeds import main_embed
from unfurld.frontends.render.reply_fields import Fields, without_nulls
from unfurld.frontends.render.view import RecordView, author_names, published_at
from unfurld.frontends.web.formats import Format
from unfurld.records import Embed

_GROUPS = "player", "app", "summary", "image", "file", "thumbnail", "icon"

_MEDIA_KINDS = "image", "video", "audio"
_MIME_TYPES = MimeTypes()  # An instance ignores the system's tables, so every box answers alike.


class IframelyFormat(Format, frozen=True, gc=False):
    def error_status(self, failure: Failure) -> int:
        if failure.cause is Cause.TIMEOUT:
            return 408
        if failure.status == 500 and failure.cause is not Cause.INTERNAL:
            return 417  # Iframely uses this for any other failure of the target.
        return 403 if failure.status == 401 else failure.status

    def error_fields(self, failure: Failure, url: str | None) -> dict[str, Any]:
        code = self.error_status(failure)
        return {"error": {"source": "iframely", "code": code, "message": failure.message}}


def iframely(view: RecordView) -> Fields:
    card, embed = view.record.card, main_embed(view)
    links: list[Fields] = []
    if embed:
        links.append(_embed_link(view, embed))
    elif view.options.card:
        links.append(_card_link(view))
    # The top-level `rel` and `html` describe what can be embedded, so a plain link has neither.
    rel, html = (links[0]["rel"], links[0]["html"]) if links else ([], None)
    if image := card.thumbnail:
        link = _image_link(view.image_url(image.url), ["thumbnail"])
        links.append(link | _media(image.width, image.height))
    if favicon_url := view.favicon_url:
        links.append(_image_link(favicon_url, ["icon"]))
    fields = {
        "url": view.url,
        "meta": _meta(view, embed),
        "links": _grouped(links) if view.options.group else links,
        "rel": rel,
        "html": html,
    }
    return without_nulls(fields)


def _meta(view: RecordView, embed: Embed | None) -> Fields:
    card, kind = view.record.card, view.record.kind
    medium = {"photo": "image", "video": "video"}.get(embed.type) if embed else None
    meta = {
        "title": card.title,
        "description": view.shorten(card.description),
        "site": view.provider_name,
        "canonical": view.record.url,
        "author": author_names(card.authors),
        "author_url": card.authors[0].url if card.authors else None,
        "date": _iso_date(published_at(card)),
        "duration": embed and embed.duration,
        "medium": kind if kind in _MEDIA_KINDS else medium,
    }
    return without_nulls(meta)


def _iso_date(published: datetime | None) -> str | None:
    """A record stores a date that has no time as midnight with no zone."""
    if published and not published.tzinfo and published.time() == time.min:
        return published.date().isoformat()
    return published.isoformat(timespec="seconds") if published else None


def _embed_link(view: RecordView, embed: Embed) -> Fields:
    file_rel = ["file"] if view.record.kind in _MEDIA_KINDS else []
    media = _media(embed.width, embed.height)
    if embed.type == "photo":
        href, title = embed.url or view.url, view.record.card.title or ""
        html = f'<img src="{escape(href)}" alt="{escape(title)}">'
        return _image_link(href, ["image", *file_rel]) | media | {"html": html}
    tag, attributes = first_player(embed.html or "") or ("", {})
    is_file_player = tag in ("video", "audio")
    rel = ["player" if embed.type == "video" or is_file_player else "app", *file_rel]
    if source := attributes.get("src"):
        link = _link(source, _mime_type(source, tag) if is_file_player else "text/html", rel)
    else:  # The embed has no address of its own, and works only as markup in the caller's page.
        link = {"type": "text/html", "rel": [*rel, "inline"]}
    return link | media | {"html": embed.html}


def _card_link(view: RecordView) -> Fields:
    card = rich_fields(view)
    link = {"type": "text/html", "rel": ["summary", "card", "inline"], "html": card["html"]}
    return link | _media(card["width"], card["height"])


def _image_link(href: str, rel: list[str]) -> Fields:
    return _link(href, _mime_type(href, "image"), rel)


def _link(href: str, mime_type: str, rel: list[str]) -> Fields:
    return {"href": href, "type": mime_type, "rel": rel + ["ssl"] * href.startswith("https:")}


def _mime_type(url: str, top_level_type: str) -> str:
    """Guess from the extension. Like Iframely, fall back to a bare type such as "image"."""
    guessed = _MIME_TYPES.guess_type(url.partition("?")[0])[0] or ""
    return guessed if guessed.startswith(f"{top_level_type}/") else top_level_type


def _media(width: int | None, height: int | None) -> Fields:
    media: Fields = without_nulls({"width": width or None, "height": height or None})
    if width and height:
        media["aspect-ratio"] = round(width / height, 4)
    return {"media": media} if media else {}


def _grouped(links: list[Fields]) -> dict[str, list[Fields]]:
    groups = {name: [link for link in links if name in link["rel"]] for name in _GROUPS}
    return {name: members for name, members in groups.items() if members}
