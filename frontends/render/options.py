"""Parses and validates the query arguments that affect how a record is rendered."""

import re
from typing import Any, Literal, cast, get_args

from msgspec import Struct
from msgspec.structs import replace

from unfurld.errors import Cause, Failure
from unfurld.frontends.access.signed_urls import Signer
from unfurld.frontends.web.query import Arguments, parse_bool, parse_int
from unfurld.frontends.web.request import Request

Endpoint = Literal[
    "oembed", "extract", "preview", "objectify", "card", "iframely", "summaly", "editorjs"
]
# These endpoints read the whole document, and their replies end with `cache_age`.
ARTICLE_ENDPOINTS = frozenset(("extract", "preview", "objectify"))
ContentFormat = Literal["html", "markdown", "text"]
ImageMethod = Literal["plain", "resize", "crop", "fill"]
Layout = Literal["auto", "compact", "large"]
Theme = Literal["auto", "light", "dark"]

LANGUAGE = re.compile(r"[a-zA-Z]{1,8}(?:[-_][a-zA-Z0-9]{1,8}){0,4}")
COLOR = re.compile(r"#?(?:[0-9a-fA-F]{3}){1,2}")


class ImageOptions(Struct, frozen=True, gc=False):
    method: ImageMethod = "plain"
    width: int | None = None
    height: int | None = None
    grow: bool = False
    color: str = ""
    error_url: str = ""


class RenderOptions(Struct, frozen=True, gc=False, kw_only=True, cache_hash=True):
    """These are part of the render cache's key, so they include all that affects the output."""

    endpoint: Endpoint
    format: str = ""  # The render cache holds encoded bytes, which differ by this argument.
    lang: str = ""
    maxwidth: int | None = None
    maxheight: int | None = None
    width: int | None = None
    height: int | None = None
    words: int = 50
    chars: int | None = None
    content_format: ContentFormat = "html"
    autoplay: bool = False
    videosrc: bool = False
    allow_scripts: bool = True
    nostyle: bool = False
    frame: bool = False
    secure: bool = False
    group: bool = True  # Only `/iframely` reads this.
    card: bool = False
    layout: Layout = "auto"
    theme: Theme = "auto"
    browser: bool | None = None  # This is the argument `render`.
    screenshot: bool = False
    images: ImageOptions | None = None
    key_name: str = ""  # It is set only if URLs are signed, so that keys can share other entries.
    origin: str = ""  # Signed image URLs start with this if `api.public_url` is not set.


def parse_options(
    endpoint: Endpoint, arguments: Arguments, key_name: str = "", max_side: int = 4096
) -> RenderOptions:
    secure, frame = parse_bool(arguments, "secure"), parse_bool(arguments, "frame")
    # A card's reader contacts no third party until they click, and that click starts the player.
    is_card = endpoint == "card"
    proxied = ImageOptions() if secure or is_card else None
    images = _parse_image_options(arguments, max_side) or proxied
    screenshot = parse_bool(arguments, "screenshot")
    return RenderOptions(
        endpoint=endpoint,
        format=arguments.get("format", "").lower(),
        lang=_parse_language(arguments),
        maxwidth=parse_int(arguments, "maxwidth"),
        maxheight=parse_int(arguments, "maxheight"),
        width=parse_int(arguments, "width"),
        height=parse_int(arguments, "height"),
        words=parse_int(arguments, "words") or 50,
        chars=parse_int(arguments, "chars"),
        content_format=_parse_choice(arguments, "content_format", ContentFormat),
        autoplay=parse_bool(arguments, "autoplay") or is_card,
        videosrc=parse_bool(arguments, "videosrc"),
        allow_scripts=parse_bool(arguments, "allowscripts") or not arguments.get("callback"),
        nostyle=parse_bool(arguments, "nostyle"),
        frame=frame,
        secure=secure,
        group=endpoint != "iframely" or parse_bool(arguments, "group", default=True),
        card=parse_bool(arguments, "card"),
        layout=_parse_choice(arguments, "layout", Layout),
        theme=_parse_choice(arguments, "theme", Theme),
        browser=parse_bool(arguments, "render") if arguments.get("render") else None,
        screenshot=screenshot,
        images=images,
        key_name=key_name if images or frame or screenshot else "",
    )


def add_request_origin(options: RenderOptions, request: Request, signer: Signer) -> RenderOptions:
    """Add the address that signed URLs need, or raise if there is none to give them."""
    if options.frame:
        check_frames_are_served(signer.serves_frames)
    if (options.images or options.screenshot) and (origin := signer.fallback_origin(request)):
        return replace(options, origin=origin)
    return options


def check_frames_are_served(serves_frames: bool) -> None:
    if not serves_frames:
        raise Failure(Cause.BAD_REQUEST, "frame=true needs the setting api.frame_url")


def parse_color(arguments: Arguments, name: str) -> str:
    """Return the colour as six hex digits. The default is black."""
    text = arguments.get(name) or "000"
    if not COLOR.fullmatch(text):
        raise Failure(Cause.BAD_REQUEST, f"{name} must be 3 or 6 hex digits")
    text = text.removeprefix("#").lower()
    return text if len(text) == 6 else "".join(digit * 2 for digit in text)


def _parse_choice(arguments: Arguments, name: str, choices: object) -> Any:
    """`choices` is a `Literal` type, whose first value is the default."""
    *others, last = allowed = get_args(choices)
    value = arguments.get(name, "").lower() or allowed[0]
    if value not in allowed:
        raise Failure(Cause.BAD_REQUEST, f"{name} must be {', '.join(others)} or {last}")
    return value


def _parse_language(arguments: Arguments) -> str:
    text = arguments.get("lang", "")
    if text and not LANGUAGE.fullmatch(text):
        raise Failure(Cause.BAD_REQUEST, "lang must be one language tag, such as en or pt-BR")
    language, *rest = text.lower().replace("_", "-").split("-")
    return "-".join([language, *(part.upper() if len(part) == 2 else part for part in rest)])


def _parse_image_options(arguments: Arguments, max_side: int) -> ImageOptions | None:
    method = arguments.get("image_method", "").lower() or "resize"
    if method not in ("resize", "crop", "fill"):
        raise Failure(Cause.BAD_REQUEST, "image_method must be resize, crop or fill")
    width = parse_int(arguments, "image_width", max_side)
    height = parse_int(arguments, "image_height", max_side)
    grow, color = parse_bool(arguments, "image_grow"), parse_color(arguments, "image_color")
    if not (width or height):
        return None
    if method != "resize" and not (width and height):
        message = f"image_method={method} needs both image_width and image_height"
        raise Failure(Cause.BAD_REQUEST, message)
    grow, color = grow and method != "crop", color if method == "fill" else ""
    error_url = arguments.get("image_error_url", "")
    return ImageOptions(cast(ImageMethod, method), width, height, grow, color, error_url)
