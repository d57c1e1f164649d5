"""Players that a page declares in its tags, or shows in its text."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Literal, NamedTuple

from unfurld.records import Embed
from unfurld.workers.extract.images import source_of
from unfurld.workers.extract.page import Page
from unfurld.workers.extract.rules import Field, Rule
from unfurld.workers.extract.text import pixels
from unfurld.workers.providers.markup import controls_of, iframe_embed, media_embed

_MAX_EMBEDS = 10
_DETAILS = ("type", "width", "height")
_FILE = re.compile(
    r"\.(?:(?P<video>mp4|m4v|webm|ogv|mov)|(?P<audio>mp3|m4a|ogg|oga|opus|wav|flac)"
    r"|(?P<unplayable>swf|flv|m3u8|mpd))(?:$|[?#])",
    re.IGNORECASE,
)
_PLAYER_ADDRESS = re.compile(r"[/.](?:embed|player|video)s?\b", re.IGNORECASE)
_SOUND = re.compile(r"soundcloud|spotify|podcast|bandcamp|audio|/maps\b")


class Source(NamedTuple):
    reference: str | None
    media_type: str = ""
    width: str | None = None
    height: str | None = None


def _tags(prefix: str, *addresses: str, joint: str = ":") -> Callable[[Page], Iterator[Source]]:
    def find(page: Page) -> Iterator[Source]:
        for key in filter(page.meta.__contains__, addresses):
            for place, reference in enumerate(page.meta[key][:5]):
                details = (page.meta.get(prefix + joint + name, ()) for name in _DETAILS)
                media_type, *size = (told[place] if place < len(told) else "" for told in details)
                yield Source(reference, media_type.lower(), *size)

    return find


def _video_src(page: Page) -> Iterator[Source]:
    for link in page.links("video_src"):
        media_type = page.first("video_type") or link.get("type", "")
        size = page.first("video_width"), page.first("video_height")
        yield Source(link.get("href"), media_type.lower(), *size)


def _embed(page: Page, source: Source) -> Embed | None:
    url = page.resolve(source.reference)
    if not url or "flash" in source.media_type or "mpegurl" in source.media_type:
        return None
    width, height = pixels(source.width), pixels(source.height)
    suffix = _FILE.search(url)
    kind = suffix.lastgroup if suffix and "html" not in source.media_type else None
    kind = kind or source.media_type.partition("/")[0]
    if kind == "unplayable":
        return None
    if kind in ("video", "audio"):
        return media_embed(url, "video" if kind == "video" else "audio", width, height)
    shape: Literal["video", "rich"] = "rich" if _SOUND.search(url) and height else "video"
    return iframe_embed(url, shape, width, height)


PLAYER = Field(
    "declared_player",
    clean=_embed,
    rules=(
        Rule("twitter:player", _tags("twitter:player", "twitter:player")),
        Rule("og:video", _tags("og:video", "og:video:secure_url", "og:video", "og:video:url")),
        Rule("video_src", _video_src),
        Rule("meta:video_src", _tags("video", "video_src", joint="_")),
        Rule("og:audio", _tags("og:audio", "og:audio:secure_url", "og:audio", "og:audio:url")),
    ),
)


def shown_embeds(page: Page) -> list[Embed]:
    """Players in the page's own matter. Other frames are mostly advertising and tracking."""
    found: dict[str | None, Embed] = {}
    for tag in islice(page.tags("iframe", "video", "audio"), 100):
        holders = (tag, *islice(tag.iter("source"), 5))
        url = page.resolve(next(filter(None, map(source_of, holders)), None))
        if not url or page.is_aside(tag) or tag.get("width") in ("0", "1"):
            continue
        if tag.tag == "iframe" and not (_PLAYER_ADDRESS.search(url) or any(controls_of(url))):
            continue
        media_type = "text/html" if tag.tag == "iframe" else f"{tag.tag!s}/"
        if embed := _embed(page, Source(url, media_type, tag.get("width"), tag.get("height"))):
            found.setdefault(url, embed)
    return list(found.values())[:_MAX_EMBEDS]
