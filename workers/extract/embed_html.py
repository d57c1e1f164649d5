"""Builds iframe, video and audio embeds, so that untrusted sites never supply the HTML."""

from html import escape
from typing import Literal

from unfurld.records import Embed
from unfurld.sites.catalogue import player_controls

WIDESCREEN = (800, 450)
_AUDIO_SIZE = (400, 54)

# Players need their own storage, but may not navigate the parent page, download or show dialogs.
_SANDBOX = ' sandbox="allow-scripts allow-same-origin allow-popups allow-presentation"'
_FEATURES = "autoplay; encrypted-media; fullscreen; picture-in-picture"


def iframe_embed(
    src: str,
    type: Literal["video", "rich"],  # noqa: A002
    width: int | None,
    height: int | None,
    *,
    sandboxed: bool = True,
) -> Embed:
    """Embed an http(s) URL in an iframe. A video of unknown size is assumed to be widescreen."""
    if type == "video" and not (width and height):
        width, height = WIDESCREEN
    html = (
        f'<iframe class="embedly-embed" src="{escape(src)}"{_size_attributes(width, height)}'
        f'{_SANDBOX if sandboxed else ""} frameborder="0" allow="{_FEATURES}" allowfullscreen'
        ' referrerpolicy="strict-origin-when-cross-origin"></iframe>'
    )
    autoplay, seek = player_controls(src)
    return Embed(type=type, html=html, width=width, height=height, autoplay=autoplay, seek=seek)


def media_embed(
    url: str, kind: Literal["video", "audio"], width: int | None = None, height: int | None = None
) -> Embed:
    """Embed a media file with the browser's own player."""
    if not (width and height):
        width, height = WIDESCREEN if kind == "video" else _AUDIO_SIZE
    html = (
        f'<{kind} class="embedly-embed" src="{escape(url)}"{_size_attributes(width, height)}'
        f' controls preload="metadata"></{kind}>'
    )
    if kind == "audio":
        return Embed(type="rich", html=html, width=width, height=height, fixed_height=True)
    return Embed(type="video", html=html, width=width, height=height)


def _size_attributes(width: int | None, height: int | None) -> str:
    return f' width="{width or "100%"}"' + (f' height="{height}"' if height else "")
