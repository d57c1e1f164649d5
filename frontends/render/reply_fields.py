"""The fields of the oembed, extract, preview and objectify replies, as Embedly defines them.

oEmbed omits unknown values. The others always have every key, and their callers add `cache_age`.
"""

from typing import Any

from unfurld.frontends.render.card.fields import card_fields, rich_fields
from unfurld.frontends.render.content import article_content
from unfurld.frontends.render.embeds import adapt, main_embed
from unfurld.frontends.render.safety import safety_fields
from unfurld.frontends.render.view import RecordView, author_names
from unfurld.records import Author, Color, Embed, FeedEntry, Image
from unfurld.urls import host_of

Fields = dict[str, Any]


def oembed(view: RecordView) -> Fields:
    card, embed = view.record.card, main_embed(view)
    fields: Fields = {
        "type": embed.type if embed else "link",
        "version": "1.0",
        "url": embed.url if embed and embed.type == "photo" else view.url,
        "title": card.title,
        "description": view.shorten(card.description),
        "provider_name": view.provider_name,
        "provider_url": view.provider_url,
        "cache_age": view.record.max_age,
    }
    if card.authors:
        fields["author_name"] = author_names(card.authors)
        fields["author_url"] = card.authors[0].url
    if thumbnail := card.thumbnail:
        fields["thumbnail_url"] = view.image_url(thumbnail.url)
        fields["thumbnail_width"] = thumbnail.width or None
        fields["thumbnail_height"] = thumbnail.height or None
    if embed:
        fields |= {"html": embed.html, "width": embed.width, "height": embed.height}
    elif view.options.card:
        fields |= rich_fields(view)
    if view.options.screenshot:
        fields["screenshot_url"] = view.screenshot_url
    return without_nulls(fields)


def without_nulls(fields: Fields) -> Fields:
    return {name: value for name, value in fields.items() if value is not None}


def card_reply(view: RecordView) -> Fields:
    return card_fields(view, main_embed(view))


def extract(view: RecordView) -> Fields:
    article = view.article
    return _common_fields(view) | {
        "images": [
            _image(view, image)
            | {
                "size": image.size,
                "caption": image.caption,
                "entropy": image.entropy,
                "colors": _colors(image.colors),
            }
            for image in _images(view)
        ],
        "favicon_colors": _colors(article.favicon_colors),
        "media": _embed(main_embed(view)),
        "authors": _authors(article.authors or view.record.card.authors),
        "published": article.published,
        "offset": article.offset,
        "language": article.language,
        "content": article_content(view),
        "lead": article.lead,
        "keywords": [{"name": name, "score": score} for name, score in article.keywords.items()],
        "entities": [],
        "related": [],
        "app_links": article.app_links,
        "entries": [_entry(view, entry) for entry in article.entries],
    }


def preview(view: RecordView) -> Fields:
    article = view.article
    authors = article.authors or view.record.card.authors
    return _common_fields(view) | {
        "images": [_image(view, image) | {"size": image.size} for image in _images(view)],
        "object": _embed(main_embed(view)),
        "author_name": author_names(authors),
        "author_url": authors[0].url if authors else None,
        "content": None,
        "place": article.place,
        "event": article.event,
    }


def objectify(view: RecordView) -> Fields:
    article = view.article
    return _common_fields(view) | {
        "images": [_image(view, image) for image in _images(view)],
        "place": article.place,
        "event": article.event,
        "oembed": oembed(view),
        "meta": article.meta,
        "open_graph": article.open_graph,
        "microformats": article.microformats,
        "entry": {},
        "payload": {},
    }


def _common_fields(view: RecordView) -> Fields:
    card, article = view.record.card, view.article
    embeds = (adapt(view, embed, index=index) for index, embed in enumerate(article.embeds))
    return {
        "original_url": view.original_url,
        "url": view.url,
        "type": view.record.kind,
        **safety_fields(view.record.safety),
        "provider_name": article.site_name or view.provider_name,
        "provider_url": view.provider_url,
        "provider_display": host_of(view.record.url),
        "favicon_url": article.favicon_url and view.image_url(article.favicon_url, resized=False),
        "title": article.title or card.title,
        "description": view.shorten(article.description or card.description),
        "embeds": [_embed(embed) for embed in embeds if embed],
    } | without_nulls(
        {"truncated": article.truncated or None, "screenshot_url": view.screenshot_url}
    )


def _images(view: RecordView) -> list[Image]:
    thumbnail = view.record.card.thumbnail
    return [thumbnail] if thumbnail and view.record.article is None else view.article.images


def _image(view: RecordView, image: Image) -> Fields:
    return {"url": view.image_url(image.url), "width": image.width, "height": image.height}


def _colors(colors: list[Color]) -> list[Fields]:
    return [{"color": list(each.color), "weight": each.weight} for each in colors]


def _authors(authors: list[Author]) -> list[Fields]:
    return [{"name": author.name, "url": author.url} for author in authors]


def _embed(embed: Embed | None) -> Fields:
    if embed is None:
        return {}
    fields: Fields = {"type": embed.type, "width": embed.width, "height": embed.height}
    fields |= {"url": embed.url} if embed.type == "photo" else {"html": embed.html}
    return fields | {"duration": embed.duration} if embed.duration else fields


def _entry(view: RecordView, entry: FeedEntry) -> Fields:
    return {
        "id": entry.id,
        "title": entry.title,
        "url": entry.url,
        "description": view.shorten(entry.description),
        "authors": _authors(entry.authors),
        "published": entry.published,
    }
