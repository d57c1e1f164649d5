"""Parses oEmbed replies leniently, because few providers follow the specification exactly."""

import re
from typing import Any, Literal

from lxml import etree

from unfurld.records import Card, Embed
from unfurld.sites.catalogue import player_controls
from unfurld.workers.extract.data_types import Document, Extraction, ImageCandidate
from unfurld.workers.extract.embed_html import iframe_embed
from unfurld.workers.extract.text import decode_entities
from unfurld.workers.files import parsing
from unfurld.workers.files.fields import as_authors, as_text, as_url, record_rule

Fields = dict[str, Any]

_RULE = "oembed"
_MAX_XML = 150_000  # This is small because replies are parsed on the worker's event loop.
_MAX_HTML = 100_000
_MAX_UNTRUSTED_HTML = 10_000
_MAX_SIDE = 100_000
_ALLOWED_UNTRUSTED_TAGS = frozenset("html body iframe div figure p span a strong br".split())
_NUMBER = re.compile(r"\s*(\d{1,12})(?:\.\d*)?(?:px)?\s*", re.ASCII)


def read_reply(document: Document, *, trusted: bool) -> Extraction | None:
    """Only a `trusted` provider, one in the registry or the config, may supply its own HTML."""
    base = document.url.partition("?")[0]  # The query may hold a token.
    return read_fields(_parse_fields(document), base, trusted=trusted)


def read_fields(reply: Fields, base: str, *, trusted: bool) -> Extraction | None:
    kind = (as_text(reply.get("type")) or "").lower()
    if kind not in ("photo", "video", "rich", "link"):
        return None
    title = as_text(reply.get("title"))
    if title and not trusted:  # A site's own endpoint often escapes it as it would in a page.
        title = as_text(decode_entities(title, keep="&lt;&gt;"))
    card = Card(
        title=title,
        description=as_text(reply.get("description")),
        site_name=as_text(reply.get("provider_name")),
        site_url=as_url(base, reply.get("provider_url")) if trusted else None,
        authors=as_authors(base, reply.get("author_name"), reply.get("author_url")),
    )
    candidates = _image(base, reply, "thumbnail_")
    if kind == "photo" and (photos := _image(base, reply, "")):
        photo = photos[0]
        card.embed = Embed(type="photo", url=photo.url, width=photo.width, height=photo.height)
        candidates = photos + candidates
    elif kind in ("video", "rich"):
        card.embed = _player(reply, "video" if kind == "video" else "rich", trusted)
    record_rule(card, _RULE)
    return Extraction(card=card, candidates=candidates, max_age=_number(reply.get("cache_age")))


def _parse_fields(document: Document) -> Fields:
    text = parsing.document_text(document)
    if not text.lstrip().startswith("<"):
        return parsing.parse_json_object(text)
    root = parsing.parse_xml(text) if len(text) <= _MAX_XML else None
    if root is None or parsing.split_tag(root.tag)[1] != "oembed":
        return {}
    return {
        parsing.split_tag(field.tag)[1]: field.text for field in root.iterchildren(etree.Element)
    }


def _number(value: object) -> int | None:
    """Accept 640, 640.0, "640" and "640px". Reject "100%", null and true."""
    match = _NUMBER.fullmatch(str(value)) if isinstance(value, str | int | float) else None
    return int(match[1]) if match else None


def _dimension(value: object) -> int | None:
    side = _number(value)
    return side if side and side <= _MAX_SIDE else None


def _image(base: str, reply: Fields, prefix: str) -> list[ImageCandidate]:
    url = as_url(base, reply.get(f"{prefix}url"))
    width, height = (_dimension(reply.get(prefix + side)) for side in ("width", "height"))
    return [ImageCandidate(url, _RULE, width, height)] if url else []


def _player(reply: Fields, kind: Literal["video", "rich"], trusted: bool) -> Embed | None:
    html, limit = reply.get("html"), _MAX_HTML if trusted else _MAX_UNTRUSTED_HTML
    if not isinstance(html, str) or len(html) > limit or "wp-embedded-content" in html:
        return None
    root = parsing.parse_html(html)
    if root is None:
        return None
    frames = list(root.iter("iframe"))
    frame = frames[0] if len(frames) == 1 else etree.Element("none")
    src = _https_url(frame.get("src", ""))
    width = _dimension(reply.get("width")) or _dimension(frame.get("width"))
    height = _dimension(reply.get("height")) or _dimension(frame.get("height"))
    if trusted:
        embed = Embed(type=kind, html=parsing.to_utf8(html).decode(), width=width, height=height)
        embed.autoplay, embed.seek = player_controls(src or "")
        # A widget that fills any width at one height has no aspect ratio to keep.
        embed.fixed_height = kind == "rich" and frame.get("width") == "100%"
    elif src and all(element.tag in _ALLOWED_UNTRUSTED_TAGS for element in root.iter()):
        embed = iframe_embed(src, kind, width, height)
    else:
        return None
    embed.duration = _number(reply.get("duration")) if kind == "video" else None
    return embed


def _https_url(src: str) -> str | None:
    src = src.strip()
    src = f"https:{src}" if src.startswith("//") else src
    return as_url(src, src) if src.lower().startswith("https://") else None
