"""What a provider's oEmbed reply says, however loosely it keeps to the spec."""

import re
from typing import Any, Literal

from lxml import etree

from unfurld.records import Card, Embed
from unfurld.workers.extract.extraction import Document, Extraction, ImageCandidate
from unfurld.workers.extract.text import decode_entities
from unfurld.workers.files.fields import author, credited, encodable, line, link, parse_html
from unfurld.workers.files.parsing import name_of, parse_json_object, parse_xml, text_in
from unfurld.workers.providers.markup import controls_of, iframe_embed

Reply = dict[str, Any]

_RULE = "oembed"
_MAX_XML = 150_000  # Replies are read on the worker's loop.
_MAX_HTML = 100_000
_MAX_STRANGERS_HTML = 10_000
_MAX_SIDE = 100_000
_FRAME_AND_CAPTION = {"html", "body", "iframe", "div", "figure", "p", "span", "a", "strong", "br"}
_NUMBER = re.compile(r"\s*(\d{1,12})(?:\.\d*)?(?:px)?\s*", re.ASCII)


def read_reply(document: Document, *, trusted: bool) -> Extraction | None:
    """Only a `trusted` provider, one in the registry or the config, may write HTML of its own."""
    reply = _fields_of(document)
    kind = (line(reply.get("type")) or "").lower()
    if kind not in ("photo", "video", "rich", "link"):
        return None
    base = document.url.partition("?")[0]  # The query may hold a token.
    title = line(reply.get("title"))
    if title and not trusted:  # A site's own endpoint often escapes it as it would in a page.
        title = line(decode_entities(title, but="&lt;&gt;"))
    card = Card(
        title=title,
        description=line(reply.get("description")),
        site_name=line(reply.get("provider_name")),
        site_url=link(base, reply.get("provider_url")) if trusted else None,
        authors=author(base, reply.get("author_name"), reply.get("author_url")),
    )
    candidates = _image(base, reply, "thumbnail_")
    if kind == "photo" and (photos := _image(base, reply, "")):
        photo = photos[0]
        card.embed = Embed(type="photo", url=photo.url, width=photo.width, height=photo.height)
        candidates = photos + candidates
    elif kind in ("video", "rich"):
        card.embed = _player(reply, "video" if kind == "video" else "rich", trusted)
    return Extraction(
        card=credited(card, _RULE), candidates=candidates, max_age=_number(reply.get("cache_age"))
    )


def _fields_of(document: Document) -> Reply:
    text = text_in(document)
    if not text.lstrip().startswith("<"):
        return parse_json_object(text)
    root = parse_xml(text) if len(text) <= _MAX_XML else None
    if root is None or name_of(root)[1] != "oembed":
        return {}
    return {name_of(field)[1]: field.text for field in root.iterchildren(etree.Element)}


def _number(value: object) -> int | None:
    """640, 640.0, "640" and "640px" are numbers. "100%", null and true are not."""
    found = _NUMBER.fullmatch(str(value)) if isinstance(value, str | int | float) else None
    return int(found[1]) if found else None


def _side(value: object) -> int | None:
    side = _number(value)
    return side if side and side <= _MAX_SIDE else None


def _image(base: str, reply: Reply, prefix: str) -> list[ImageCandidate]:
    url = link(base, reply.get(f"{prefix}url"))
    width, height = _side(reply.get(f"{prefix}width")), _side(reply.get(f"{prefix}height"))
    return [ImageCandidate(url, _RULE, width, height)] if url else []


def _player(reply: Reply, kind: Literal["video", "rich"], trusted: bool) -> Embed | None:
    html, most = reply.get("html"), _MAX_HTML if trusted else _MAX_STRANGERS_HTML
    if not isinstance(html, str) or len(html) > most or "wp-embedded-content" in html:
        return None
    root = parse_html(html)
    if root is None:
        return None
    frames = list(root.iter("iframe"))
    frame = frames[0] if len(frames) == 1 else etree.Element("none")
    src = _https(frame.get("src", ""))
    width = _side(reply.get("width")) or _side(frame.get("width"))
    height = _side(reply.get("height")) or _side(frame.get("height"))
    if trusted:
        embed = Embed(type=kind, html=encodable(html).decode(), width=width, height=height)
        embed.autoplay, embed.seek = controls_of(src or "")
    elif src and all(element.tag in _FRAME_AND_CAPTION for element in root.iter()):
        embed = iframe_embed(src, kind, width, height)
    else:
        return None
    embed.duration = _number(reply.get("duration")) if kind == "video" else None
    return embed


def _https(src: str) -> str | None:
    src = src.strip()
    src = f"https:{src}" if src.startswith("//") else src
    return link(src, src) if src.lower().startswith("https://") else None
