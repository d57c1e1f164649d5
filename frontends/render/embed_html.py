"""Fitting a video or rich embed to what one caller asked for."""

import re
from collections.abc import Callable
from html import escape, unescape

from msgspec.structs import replace

from unfurld.frontends.render.options import RenderOptions
from unfurld.records import Embed
from unfurld.urls import start_seconds

Attributes = dict[str, str | None]

_PLAYERS = ("iframe", "video", "audio", "embed", "object")
_TAG = re.compile(
    r"""<script\b.*?</script|<([a-z][a-z0-9-]*+)((?:"[^"]*+"|'[^']*+'|[^'"<>])*+)>""",
    re.IGNORECASE | re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""([^\s"'/=]++)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s"']*))?""")
_RELATIVE_SOURCE = re.compile(r"""(\ssrc=["']?)//""", re.IGNORECASE)
_PLAIN_SOURCE = re.compile(r"""(\s(?:src|poster|data)=["']?)http://""", re.IGNORECASE)


def needs_script(embed: Embed) -> bool:
    return "<script" in (embed.html or "").lower()


def fit(embed: Embed, options: RenderOptions, fragment: str) -> Embed:
    """`fragment` is the caller's own, which may say where to start."""
    html = _RELATIVE_SOURCE.sub(r"\1https://", embed.html or "")
    if options.secure:
        html = _PLAIN_SOURCE.sub(r"\1https://", html)
    width, height = _size(embed.width, embed.height, options)
    start = start_seconds(fragment) if embed.seek else 0
    resized = (width, height) != (embed.width, embed.height)
    fitted = replace(embed, html=html, width=width, height=height)
    if not (resized or start or options.autoplay or options.nostyle):
        return fitted
    unmet = True

    def alter(name: str, attributes: Attributes) -> None:
        nonlocal unmet
        player = unmet and name in _PLAYERS
        if resized:
            _resize(attributes, "width", embed.width, width, player)
            _resize(attributes, "height", embed.height, height, player)
        if player:
            unmet = False
            _steer(name, attributes, embed, options, start)

    return replace(fitted, html=_rewrite_tags(html, alter))


def _size(
    width: int | None, height: int | None, options: RenderOptions
) -> tuple[int | None, int | None]:
    if width and height:
        scale = options.width / width if options.width else (options.height or height) / height
        for side, most in ((width, options.maxwidth), (height, options.maxheight)):
            scale = min(scale, most / side) if most else scale
        return max(round(width * scale), 1), max(round(height * scale), 1)
    # With no ratio to keep, the sides are independent. An open width fills what it is given.
    width, height = options.width or width or options.maxwidth, options.height or height
    return (
        width and min(width, options.maxwidth or width),
        height and min(height, options.maxheight or height),
    )


def _resize(
    attributes: Attributes, side: str, old: int | None, new: int | None, player: bool
) -> None:
    """Set the player's side, and follow it wherever a wrapper repeats the old one."""
    if new is None or new == old:
        return
    for name in (side, f"data-{side}"):
        if (player and name == side) or (old and attributes.get(name) == str(old)):
            attributes[name] = str(new)
    if old and (style := attributes.get("style")):
        attributes["style"] = re.sub(rf"({side}\s*:\s*){old}px", rf"\g<1>{new}px", style)


def _steer(
    name: str, attributes: Attributes, embed: Embed, options: RenderOptions, start: int
) -> None:
    if options.nostyle and "embedly-embed" in (attributes.get("class") or ""):
        attributes.pop("style", None)
    if options.autoplay and name in ("video", "audio"):
        attributes["autoplay"] = None
    if not (source := attributes.get("src")):
        return
    if options.autoplay and embed.autoplay:
        source = _with_argument(source, embed.autoplay)
        # Browsers let a frame from another origin start by itself only with this leave.
        allowed = attributes.get("allow") or ""
        if name == "iframe" and "autoplay" not in allowed:
            attributes["allow"] = f"autoplay; {allowed}".rstrip("; ")
    if start and embed.seek:
        source = _with_argument(source, embed.seek.replace("{}", str(start)))
    attributes["src"] = source


def _with_argument(url: str, argument: str) -> str:
    url, mark, fragment = url.partition("#")
    if argument.startswith("#"):
        return url + argument
    base, _, query = url.partition("?")
    name = argument.partition("=")[0]
    kept = [each for each in query.split("&") if each and each.partition("=")[0] != name]
    return f"{base}?{'&'.join([*kept, argument])}{mark}{fragment}"


def _rewrite_tags(html: str, alter: Callable[[str, Attributes], None]) -> str:
    """Frontends load no HTML parser, and what `alter` leaves alone stays as it was sent."""

    def rewrite(tag: re.Match[str]) -> str:
        if not tag[1]:
            return tag[0]
        found: Attributes = {}
        for attribute in _ATTRIBUTE.finditer(tag[2]):
            value = attribute[2]
            if value and value[0] in "\"'":
                value = value[1:-1]
            found.setdefault(attribute[1].lower(), value and _unescape(value))
        attributes = dict(found)
        alter(tag[1].lower(), attributes)
        return tag[0] if attributes == found else start_tag(tag[1], attributes)

    return _TAG.sub(rewrite, html)


def _unescape(value: str) -> str:
    """In an attribute, `&copy=1` is an argument and not a sign."""
    return re.sub(r"&#?\w+;", lambda entity: unescape(entity[0]), value)


def start_tag(name: str, attributes: Attributes) -> str:
    written = (
        key if value is None else f'{key}="{escape(value)}"' for key, value in attributes.items()
    )
    return f"<{name} {' '.join(written)}>"
