"""Rewrites an embed's HTML for the caller's options, such as size, autoplay and start time."""

import re
from collections.abc import Callable
from html import escape, unescape

from msgspec.structs import replace

from unfurld.frontends.render.options import RenderOptions
from unfurld.records import Embed
from unfurld.urls import WEB_SCHEMES, start_seconds

Attributes = dict[str, str | None]

_PLAYER_TAGS = ("iframe", "video", "audio", "embed", "object")
_TAG = re.compile(
    r"""<script\b.*?</script|<([a-z][a-z0-9-]*+)((?:"[^"]*+"|'[^']*+'|[^'"<>]++)*)>""",
    re.IGNORECASE | re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""([^\s"'/=]++)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s"']*))?""")
_SCHEME_RELATIVE_SRC = re.compile(r"""(\ssrc=["']?)//""", re.IGNORECASE)
_HTTP_SRC = re.compile(r"""(\s(?:src|poster|data)=["']?)http://""", re.IGNORECASE)


def first_player(html: str) -> tuple[str, Attributes] | None:
    """Return the name and attributes of the first element that plays media, such as an iframe."""
    tags: list[tuple[str, Attributes]] = []
    _rewrite_tags(html, lambda name, attributes: tags.append((name, attributes)))
    return next((tag for tag in tags if tag[0] in _PLAYER_TAGS), None)


def web_iframe(embed: Embed) -> Attributes | None:
    """Return the attributes of the embed's player, if that is an iframe with an http(s) `src`."""
    tag, attributes = first_player(embed.html or "") or ("", {})
    source = attributes.get("src") or ""
    return attributes if tag == "iframe" and source.startswith(WEB_SCHEMES) else None


def apply_options(embed: Embed, options: RenderOptions, fragment: str) -> Embed:
    """`fragment` comes from the caller's URL, and may give a start time."""
    html = _SCHEME_RELATIVE_SRC.sub(r"\1https://", embed.html or "")
    if options.secure:
        html = _HTTP_SRC.sub(r"\1https://", html)
    width, height = _scaled_size(embed, options)
    start = start_seconds(fragment) if embed.seek else 0
    resized = (width, height) != (embed.width, embed.height)
    result = replace(embed, html=html, width=width, height=height)
    if not (resized or start or options.autoplay or options.nostyle):
        return result
    found_player = False

    def edit_tag(name: str, attributes: Attributes) -> None:
        nonlocal found_player
        is_player = not found_player and name in _PLAYER_TAGS
        if resized:
            _resize(attributes, "width", embed.width, width, is_player)
            _resize(attributes, "height", embed.height, height, is_player)
        if is_player:
            found_player = True
            _set_playback(name, attributes, embed, options, start)

    return replace(result, html=_rewrite_tags(html, edit_tag))


def _scaled_size(embed: Embed, options: RenderOptions) -> tuple[int | None, int | None]:
    width, height = embed.width, embed.height
    if width and height and not embed.fixed_height:
        scale = options.width / width if options.width else (options.height or height) / height
        for side, maximum in ((width, options.maxwidth), (height, options.maxheight)):
            scale = min(scale, maximum / side) if maximum else scale
        return max(round(width * scale), 1), max(round(height * scale), 1)
    # Without an aspect ratio the sides are independent, and an unknown width becomes `maxwidth`.
    width, height = options.width or width or options.maxwidth, options.height or height
    return (
        width and min(width, options.maxwidth or width),
        height and min(height, options.maxheight or height),
    )


def _resize(
    attributes: Attributes, side: str, old: int | None, new: int | None, is_player: bool
) -> None:
    """Set the player's width or height, and update any wrapper that repeats the old value."""
    if new is None or new == old:
        return
    for name in (side, f"data-{side}"):
        if (is_player and name == side) or (old and attributes.get(name) == str(old)):
            attributes[name] = str(new)
    if old and (style := attributes.get("style")):
        attributes["style"] = re.sub(rf"({side}\s*:\s*){old}px", rf"\g<1>{new}px", style)


def _set_playback(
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
        # Browsers let a cross-origin frame autoplay only if it is given this permission.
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


def _rewrite_tags(html: str, edit_tag: Callable[[str, Attributes], None]) -> str:
    """Regular expressions keep unedited tags intact, and spare frontends an HTML parser."""

    def rewrite(tag: re.Match[str]) -> str:
        if not tag[1]:
            return tag[0]
        original: Attributes = {}
        for attribute in _ATTRIBUTE.finditer(tag[2]):
            value = attribute[2]
            if value and value[0] in "\"'":
                value = value[1:-1]
            original.setdefault(attribute[1].lower(), value and _unescape(value))
        attributes = dict(original)
        edit_tag(tag[1].lower(), attributes)
        return tag[0] if attributes == original else start_tag(tag[1], attributes)

    return _TAG.sub(rewrite, html)


def _unescape(value: str) -> str:
    """Only entities with a semicolon are decoded, because `&copy=1` is a query argument."""
    return re.sub(r"&#?\w+;", lambda entity: unescape(entity[0]), value)


def iframe_tag(src: str, width: int | None, height: int | None, **extra: str | None) -> str:
    attributes = {
        "class": "embedly-embed",
        "src": src,
        "width": str(width or "100%"),
        "height": str(height or "100%"),
        "frameborder": "0",
    }
    return start_tag("iframe", attributes | extra) + "</iframe>"


def start_tag(name: str, attributes: Attributes) -> str:
    pairs = (
        key if value is None else f'{key}="{escape(value)}"' for key, value in attributes.items()
    )
    return f"<{name} {' '.join(pairs)}>"
