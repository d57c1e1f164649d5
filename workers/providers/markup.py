"""The embed HTML that we write ourselves."""

from html import escape
from typing import Literal

from unfurld.records import Embed
from unfurld.urls import host_of

WIDESCREEN = (800, 450)
_AUDIO_BAR = (400, 54)

# Players need their own storage. None may move the embedding page, download or show dialogs.
_SANDBOX = ' sandbox="allow-scripts allow-same-origin allow-popups allow-presentation"'
_FEATURES = "autoplay; encrypted-media; fullscreen; picture-in-picture"

# A player's host, to how it is started and how it takes a start time.
_CONTROLS: dict[str, tuple[str | None, str | None]] = {
    "www.youtube.com": ("autoplay=1", "start={}"),
    "www.youtube-nocookie.com": ("autoplay=1", "start={}"),
    "player.vimeo.com": ("autoplay=1", "#t={}s"),
    "geo.dailymotion.com": (None, "startTime={}"),
    "www.loom.com": ("autoplay=1", "t={}"),
    "fast.wistia.net": ("autoPlay=true", "time={}"),
    "player.twitch.tv": ("autoplay=true", "time={}s"),
    "clips.twitch.tv": ("autoplay=true", None),
    "www.tiktok.com": ("autoplay=1", None),
    "w.soundcloud.com": ("auto_play=true", None),
    "streamable.com": ("autoplay=1", None),
}


def controls_of(src: str) -> tuple[str | None, str | None]:
    """`Embed.autoplay` and `Embed.seek` for a player at this normalised URL."""
    return _CONTROLS.get(host_of(src), (None, None))


def iframe_embed(
    src: str,
    type: Literal["video", "rich"],  # noqa: A002
    width: int | None,
    height: int | None,
    *,
    sandboxed: bool = True,
) -> Embed:
    """Frame an http(s) URL. A video of unknown size is taken to be widescreen."""
    if type == "video" and not (width and height):
        width, height = WIDESCREEN
    html = (
        f'<iframe class="embedly-embed" src="{escape(src)}"{_size(width, height)}'
        f'{_SANDBOX if sandboxed else ""} frameborder="0" allow="{_FEATURES}" allowfullscreen'
        ' referrerpolicy="strict-origin-when-cross-origin"></iframe>'
    )
    autoplay, seek = controls_of(src)
    return Embed(type=type, html=html, width=width, height=height, autoplay=autoplay, seek=seek)


def media_embed(
    url: str, kind: Literal["video", "audio"], width: int | None = None, height: int | None = None
) -> Embed:
    """The browser's own player for a file."""
    if not (width and height):
        width, height = WIDESCREEN if kind == "video" else _AUDIO_BAR
    html = (
        f'<{kind} class="embedly-embed" src="{escape(url)}"{_size(width, height)}'
        f' controls preload="metadata"></{kind}>'
    )
    return Embed(type="video" if kind == "video" else "rich", html=html, width=width, height=height)


def _size(width: int | None, height: int | None) -> str:
    return f' width="{width or "100%"}"' + (f' height="{height}"' if height else "")
