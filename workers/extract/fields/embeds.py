"""Finds the video and audio players that a page declares in meta tags or has in its body."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from unfurld.records import Embed
from unfurld.sites.catalogue import player_controls
from unfurld.workers.extract.embed_html import iframe_embed, media_embed
from unfurld.workers.extract.fields.images import source_url
from unfurld.workers.extract.page import Page
from unfurld.workers.extract.rules import Field, Rule
from unfurld.workers.extract.text import parse_pixels

_MAX_EMBEDS = 10
_PROPERTIES = ("type", "width", "height")
_MEDIA_EXTENSION = re.compile(
    r"\.(?:(?P<video>mp4|m4v|webm|ogv|mov)|(?P<audio>mp3|m4a|ogg|oga|opus|wav|flac)"
    r"|(?P<unplayable>swf|flv|m3u8|mpd))(?:$|[?#])",
    re.IGNORECASE,
)
_PLAYER_URL = re.compile(r"[/.](?:embed|player|video)s?\b", re.IGNORECASE)
_NON_VIDEO_URL = re.compile(r"soundcloud|spotify|podcast|bandcamp|audio|/maps\b")


class RawPlayer(NamedTuple):
    url: str | None
    media_type: str = ""
    width: str | None = None
    height: str | None = None


def _meta_rule(name: str, prefix: str, *url_keys: str) -> Rule[Page, RawPlayer]:
    """Read a URL from each of `url_keys`, and its type and size from the tags with `prefix`."""

    def find(page: Page) -> Iterator[RawPlayer]:
        for key in filter(page.meta.__contains__, url_keys):
            for index, url in enumerate(page.meta[key][:5]):
                details = (page.meta.get(prefix + suffix, ()) for suffix in _PROPERTIES)
                media_type, *size = (each[index] if index < len(each) else "" for each in details)
                yield RawPlayer(url, media_type.lower(), *size)

    return Rule(name, find, meta_keys=url_keys)


def _video_src(page: Page) -> Iterator[RawPlayer]:
    for link in page.links.get("video_src", ()):
        media_type = page.first_meta("video_type") or link.attr("type") or ""
        size = page.first_meta("video_width"), page.first_meta("video_height")
        yield RawPlayer(link.attr("href"), media_type.lower(), *size)


def _to_embed(page: Page, player: RawPlayer) -> Embed | None:
    url = page.resolve(player.url)
    if not url or "flash" in player.media_type or "mpegurl" in player.media_type:
        return None
    width, height = parse_pixels(player.width), parse_pixels(player.height)
    suffix = _MEDIA_EXTENSION.search(url)
    kind = suffix.lastgroup if suffix and "html" not in player.media_type else None
    kind = kind or player.media_type.partition("/")[0]
    if kind == "unplayable":
        return None
    if kind in ("video", "audio"):
        return media_embed(url, "video" if kind == "video" else "audio", width, height)
    is_rich = height and _NON_VIDEO_URL.search(url)
    return iframe_embed(url, "rich" if is_rich else "video", width, height)


PLAYER = Field(
    "declared_player",
    clean=_to_embed,
    rules=(
        _meta_rule("twitter:player", "twitter:player:", "twitter:player"),
        _meta_rule("og:video", "og:video:", "og:video:secure_url", "og:video", "og:video:url"),
        Rule("video_src", _video_src),
        _meta_rule("meta:video_src", "video_", "video_src"),
        _meta_rule("og:audio", "og:audio:", "og:audio:secure_url", "og:audio", "og:audio:url"),
    ),
)


def body_embeds(page: Page) -> list[Embed]:
    """List the players in the main content. Other iframes are mostly advertising and tracking."""
    found: dict[str | None, Embed] = {}
    for tag in page.find_all("iframe", "video", "audio")[:100]:
        sources = (tag, *tag.select("source")[:5])
        url = page.resolve(next(filter(None, map(source_url, sources)), None))
        if not url or page.is_boilerplate(tag) or tag.attr("width") in ("0", "1"):
            continue
        if tag.tag == "iframe" and not (_PLAYER_URL.search(url) or any(player_controls(url))):
            continue
        media_type = "text/html" if tag.tag == "iframe" else f"{tag.tag}/"
        player = RawPlayer(url, media_type, tag.attr("width"), tag.attr("height"))
        if embed := _to_embed(page, player):
            found.setdefault(url, embed)
    return list(found.values())[:_MAX_EMBEDS]
