"""Extract, preview and objectify. Every key is always there; the caller adds `cache_age`."""

import re
from html import escape, unescape
from typing import Any

from unfurld.frontends.render.oembed import oembed
from unfurld.frontends.render.view import RecordView
from unfurld.records import Article, Author, Color, Embed, FeedEntry, Image
from unfurld.urls import host_of

Fields = dict[str, Any]

_NO_ARTICLE = Article()
_CONTENT_IMAGE = re.compile(r'(?<=<img src=")[^"]+')  # Sanitised content has no other spelling.


def extract(view: RecordView) -> Fields:
    article = view.record.article or _NO_ARTICLE
    return _common(view, article) | {
        "images": [
            _image(view, image)
            | {
                "size": image.size,
                "caption": image.caption,
                "entropy": image.entropy,
                "colors": _colors(image.colors),
            }
            for image in _images(view, article)
        ],
        "favicon_colors": _colors(article.favicon_colors),
        "media": _embed(view.media()),
        "authors": _authors(article.authors or view.record.card.authors),
        "published": article.published,
        "offset": article.offset,
        "language": article.language,
        "content": _content(view, article),
        "lead": article.lead,
        "keywords": [{"name": name, "score": score} for name, score in article.keywords.items()],
        "entities": [],
        "related": [],
        "app_links": article.app_links,
        "entries": [_entry(view, entry) for entry in article.entries],
    }


def preview(view: RecordView) -> Fields:
    article = view.record.article or _NO_ARTICLE
    authors = article.authors or view.record.card.authors
    return _common(view, article) | {
        "images": [_image(view, image) | {"size": image.size} for image in _images(view, article)],
        "object": _embed(view.media()),
        "author_name": ", ".join(author.name for author in authors) or None,
        "author_url": authors[0].url if authors else None,
        "content": None,
        "place": article.place,
        "event": article.event,
    }


def objectify(view: RecordView) -> Fields:
    article = view.record.article or _NO_ARTICLE
    return _common(view, article) | {
        "images": [_image(view, image) for image in _images(view, article)],
        "place": article.place,
        "event": article.event,
        "oembed": oembed(view),
        "meta": article.meta,
        "open_graph": article.open_graph,
        "microformats": article.microformats,
        "entry": {},
        "payload": {},
    }


def _common(view: RecordView, article: Article) -> Fields:
    card, favicon = view.record.card, article.favicon_url
    embeds = (view.present(embed, index=index) for index, embed in enumerate(article.embeds))
    return {
        "original_url": view.original_url,
        "url": view.url,
        "type": view.record.kind,
        "safe": True,
        "safe_checked": False,
        "provider_name": article.site_name or view.provider_name,
        "provider_url": view.provider_url,
        "provider_display": host_of(view.record.url),
        "favicon_url": favicon and view.image_url(favicon, resized=False),
        "title": article.title or card.title,
        "description": view.shorten(article.description or card.description),
        "embeds": [_embed(embed) for embed in embeds if embed],
    }


def _content(view: RecordView, article: Article) -> str | None:
    if not (article.content and view.options.images):
        return article.content
    return _CONTENT_IMAGE.sub(
        lambda url: escape(view.image_url(unescape(url[0]), resized=False)), article.content
    )


def _images(view: RecordView, article: Article) -> list[Image]:
    thumbnail = view.record.card.thumbnail
    return [thumbnail] if thumbnail and view.record.article is None else article.images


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
