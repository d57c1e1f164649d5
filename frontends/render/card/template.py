"""The card's HTML. Its styles are inline, so that it needs neither a script nor a stylesheet.

Synapse derives a description from this HTML, and skips `header` and `footer` when it does so.
All text other than the description is therefore inside one of those two elements.
"""

import unicodedata
import zlib
from datetime import date
from html import escape

from msgspec import Struct
from msgspec.structs import replace

from unfurld.frontends.render.options import Layout, Theme

DEFAULT_WIDTH = 600
# This is the height of a card whose text fills every line, apart from a large card's picture.
TEXT_HEIGHT = 156
PICTURE_RATIO = 1.91  # Open Graph recommends this shape, so most pictures need no cropping.

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_COLOR_SCHEMES = {"auto": "light dark", "light": "light", "dark": "dark"}

# Each style begins with `all:revert`, which undoes the rules of the page that the card is put in.
_CARD = (
    "all:revert;position:relative;isolation:isolate;display:flex;box-sizing:border-box;"
    "overflow:hidden;width:100%;border-radius:var(--unfurld-radius,12px);"
    "border:1px solid var(--unfurld-border,light-dark(#d9dee3,#353c44));"
    "background:var(--unfurld-background,light-dark(#fff,#191d22));"
    "color:var(--unfurld-text,light-dark(#14181d,#eef1f4));"
    "font:400 14px/20px var(--unfurld-font,system-ui,sans-serif);text-align:start;"
    "letter-spacing:normal;text-transform:none;text-indent:0;white-space:normal;"
    "overflow-wrap:anywhere"
)
_MUTED = "color:var(--unfurld-muted,light-dark(#58626d,#a5afba))"
_TEXT = (
    "all:revert;display:flex;flex-direction:column;justify-content:center;gap:4px;"
    "min-width:0;padding:14px 16px"
)
_SMALL_ROW = f"all:revert;display:flex;align-items:center;font-size:12.5px;height:18px;{_MUTED}"
_ONE_LINE = "all:revert;overflow:hidden;text-overflow:ellipsis;white-space:nowrap"
_DATE = "all:revert;flex:none"
# The title and the description share four lines, so a short title leaves more to the description.
_FOUR_LINES = (
    "all:revert;display:-webkit-box;-webkit-box-orient:vertical;-webkit-line-clamp:4;"
    "overflow:hidden;max-height:82px"
)
_LINK = (
    "all:revert;color:inherit;font-size:15.5px;font-weight:600;line-height:20px;"
    "text-decoration:none;outline-offset:-1px"
)
# Many favicons are dark on a transparent background, so each gets a light one.
_ICON = (
    "all:revert;flex:none;width:16px;height:16px;border-radius:3px;object-fit:contain;"
    "background:#eef1f4"
)
# With `width` and `height` set, Chromium would draw a broken-image symbol, so min and max are used.
_PICTURE = (
    "all:revert;position:absolute;min-width:100%;max-width:100%;min-height:100%;max-height:100%"
)
_FILL = "all:revert;position:absolute;inset:0;width:100%;height:100%;border:0"
_MEDIA = "all:revert;position:relative;display:grid;place-items:center;overflow:hidden"
_LARGE_MEDIA = f"{_MEDIA};order:-1;flex:auto;min-height:0"
_COMPACT_MEDIA = (
    f"{_MEDIA};flex:none;align-self:center;width:clamp(64px,24%,126px);aspect-ratio:1;"
    "margin-block:14px;margin-inline:0 14px;border-radius:calc(var(--unfurld-radius,12px)*.6)"
)
_BUTTON = (
    f"{_FILL};z-index:1;display:grid;place-items:center;padding:0;background:none;"
    "cursor:pointer;outline-offset:-3px"
)
# A player may run scripts and open links, but may not navigate the reader's page.
PLAYER_SANDBOX = "allow-scripts allow-popups allow-popups-to-escape-sandbox allow-presentation"


class CardPicture(Struct, frozen=True):
    url: str
    crop: bool = True  # A photo or a logo is shown whole, even if that leaves margins.


class CardPlayer(Struct, frozen=True, kw_only=True):
    url: str
    keeps_origin: bool  # If it is false, the frame gets an opaque origin.
    width: int | None = None  # It is given only if the player scales in proportion.
    height: int


class CardContent(Struct, frozen=True, kw_only=True):
    """What a card shows. Its text is not yet escaped, and its URLs are http or https."""

    url: str
    site: str
    title: str
    description: str | None = None
    author: str | None = None
    day: date | None = None
    language: str | None = None
    icon_url: str | None = None
    picture: CardPicture | None = None
    player: CardPlayer | None = None
    large: bool = False
    width: int = DEFAULT_WIDTH  # The card shrinks to fit a narrower space.

    @property
    def layout(self) -> Layout:
        return "large" if self.large else "compact"


def card_html(card: CardContent, theme: Theme = "auto") -> str:
    """A card with a player includes a `<template>` of the card that replaces it on a click."""
    after_click = ""
    if card.player:
        playing = _article(replace(card, large=True), _frame(card, card.player), theme)
        after_click = f"<template>{playing}</template>"
    return _article(card, _media(card) + after_click, theme)


def card_height(large: bool, width: int) -> int:
    """Return a height that is enough for a card, whatever its text."""
    return TEXT_HEIGHT + (round(width / PICTURE_RATIO) if large else 0)


def _article(card: CardContent, media: str, theme: Theme) -> str:
    style = (
        f"{_CARD};flex-direction:{'column' if card.large else 'row'};"
        f"max-width:var(--unfurld-max-width,{card.width}px);"
        f"color-scheme:var(--unfurld-color-scheme,{_COLOR_SCHEMES[theme]})"
    )
    language = f' lang="{escape(card.language)}"' if card.language else ""
    direction = _direction(f"{card.title} {card.description or ''}")
    # The text comes first for screen readers. A large card's style moves its picture above it.
    return (
        f'<article class="unfurld-card" data-layout="{card.layout}" dir="{direction}"{language} '
        f'style="{style}">'
        f'<div style="{_TEXT};flex:{"none" if card.large else "1"}">'
        f'{_site(card)}<div style="{_FOUR_LINES}">{_title(card)}{_description(card)}</div>'
        f"{_byline(card)}</div>{media}</article>"
    )


def _site(card: CardContent) -> str:
    icon = _image(card.icon_url, _ICON) if card.icon_url else ""
    name = f'<bdi style="{_ONE_LINE};font-weight:500">{escape(card.site)}</bdi>'
    return f'<header style="{_SMALL_ROW};gap:7px">{icon}{name}</header>'


def _title(card: CardContent) -> str:
    # The span extends the link over the whole card, while the link's name stays just the title.
    return (
        f'<header style="all:revert"><a href="{escape(card.url)}" target="_blank" '
        f'rel="noopener noreferrer" dir="{_direction(card.title)}" style="{_LINK}">'
        f'{escape(card.title)}<span style="{_FILL};z-index:1"></span></a></header>'
    )


def _description(card: CardContent) -> str:
    if not card.description:
        return ""
    return (
        f'<p dir="{_direction(card.description)}" style="all:revert;margin:2px 0 0;{_MUTED}">'
        f"{escape(card.description)}</p>"
    )


def _byline(card: CardContent) -> str:
    parts = []
    if card.author:
        parts.append(f'<bdi style="{_ONE_LINE}">{escape(card.author)}</bdi>')
    if card.day:
        text = _day_text(card.day, card.language)
        parts.append(f'<time datetime="{card.day}" dir="ltr" style="{_DATE}">{text}</time>')
    row = '<span aria-hidden="true" style="all:revert">·</span>'.join(parts)
    return row and f'<footer style="{_SMALL_ROW};gap:6px">{row}</footer>'


def _day_text(day: date, language: str | None) -> str:
    """A page in another language gets an ISO date, so that no English word enters its card."""
    if (language or "en").partition("-")[0] != "en":
        return day.isoformat()
    return f"{day.day} {_MONTHS[day.month - 1]} {day.year}"


def _media(card: CardContent) -> str:
    """The box has its size before the picture arrives, so that nothing on the page moves."""
    if not (card.large or card.picture or card.player):
        return ""
    style = f"{_LARGE_MEDIA};aspect-ratio:{PICTURE_RATIO}" if card.large else _COMPACT_MEDIA
    if picture := card.picture:
        background = "light-dark(#eef1f4,#252b32)"
        fit = "cover" if picture.crop else "scale-down"
        inside = _image(picture.url, f"{_PICTURE};object-fit:{fit}")
    else:
        background = _site_gradient(card.site)
        inside = "" if card.player else _initial(card.site)
    button = _play_button(card) if card.player else ""
    return f'<div style="{style};background:{background}">{inside}{button}</div>'


def _image(url: str, style: str) -> str:
    """The `alt` text is empty, because the text beside the image already says what it is."""
    return (
        f'<img src="{escape(url)}" alt="" loading="lazy" referrerpolicy="no-referrer" '
        f'style="{style}">'
    )


def _site_gradient(site: str) -> str:
    hue = zlib.crc32(site.encode()) % 360
    return f"linear-gradient(135deg,hsl({hue} 42% 44%),hsl({hue + 40} 48% 26%))"


def _initial(site: str) -> str:
    letter = next((each for each in site if each.isalnum()), "").upper()
    style = "all:revert;color:#fff;font-size:64px;font-weight:600;line-height:1"
    return f'<footer aria-hidden="true" style="{style}">{letter}</footer>'


def _play_button(card: CardContent) -> str:
    size, label = 64 if card.large else 40, escape(f"Load the player from {card.site}")
    return (
        f'<button type="button" data-unfurld-play aria-label="{label}" title="{label}" lang="en" '
        f'style="{_BUTTON}"><svg viewBox="0 0 64 64" aria-hidden="true" '
        f'style="all:revert;width:{size}px;height:{size}px"><circle cx="32" cy="32" r="31" '
        'fill="#0d1117c7" stroke="#fff6" stroke-width="1.5"/><path d="M26 21v22l18-11z" '
        'fill="#fff" stroke="#fff" stroke-width="2" stroke-linejoin="round"/></svg></button>'
    )


def _frame(card: CardContent, player: CardPlayer) -> str:
    """Some providers refuse to play without a Referer, so they get the origin and no more."""
    size = f"height:{player.height}px"
    if player.width:
        size = f"aspect-ratio:{player.width}/{player.height};max-height:640px"
    sandbox = PLAYER_SANDBOX + (" allow-same-origin" if player.keeps_origin else "")
    return (
        f'<div style="{_LARGE_MEDIA};{size}"><iframe src="{escape(player.url)}" '
        f'title="{escape(card.title)}" sandbox="{sandbox}" referrerpolicy="strict-origin" '
        'allow="autoplay *; encrypted-media *; fullscreen *; picture-in-picture *" '
        f'style="{_FILL};z-index:1"></iframe></div>'
    )


def _direction(text: str) -> str:
    """Count the letters, since `dir="auto"` is misled by a Latin brand name at the start."""
    if text.isascii():
        return "ltr"
    classes = [unicodedata.bidirectional(character) for character in text[:300]]
    return "rtl" if classes.count("R") + classes.count("AL") > classes.count("L") else "ltr"
