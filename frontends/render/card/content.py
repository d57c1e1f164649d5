"""Chooses what a record's card shows: its text, its picture, its player and its layout."""

from urllib.parse import unquote

from unfurld.frontends.render.card.template import (
    DEFAULT_WIDTH,
    CardContent,
    CardPicture,
    CardPlayer,
    card_height,
)
from unfurld.frontends.render.embed_html import web_iframe
from unfurld.frontends.render.view import RecordView, author_names, published_at
from unfurld.records import Embed, Image
from unfurld.urls import host_of

PLAYER_PATH = "/1/card/player"

_MIN_LARGE_PICTURE_WIDTH = 400
_DEFAULT_PLAYER_HEIGHT = 420


def card_content(view: RecordView, embed: Embed | None) -> CardContent:
    card, options = view.record.card, view.options
    # The caller's image options are applied later, so the photo's own URL is needed here.
    photo = card.embed if embed and embed.type == "photo" else None
    player = _player(view, embed) if embed and embed.html else None
    is_wide = bool(card.thumbnail and _suits_large_layout(card.thumbnail))
    width = options.width or DEFAULT_WIDTH
    width = min(width, options.maxwidth or width)
    large = options.layout == "large"
    if options.layout == "auto" and (photo or player or is_wide):
        large = not options.maxheight or card_height(True, width) <= options.maxheight
    picture = None
    if url := (photo and photo.url) or (card.thumbnail and card.thumbnail.url):
        # These widths are twice what is shown, for screens of high density.
        address = _image_url(view, url, 1200 if large else 480)
        picture = CardPicture(address, crop=not large or (is_wide and not photo))
    return CardContent(
        url=view.url,
        site=view.provider_name,
        title=card.title or _readable_url(view.record.url),
        description=view.shorten(card.description),
        author=author_names(card.authors),
        day=published.date() if (published := published_at(card)) else None,
        language=card.language,
        icon_url=view.favicon_url,
        picture=picture,
        player=player,
        large=large,
        width=width,
    )


def _suits_large_layout(image: Image) -> bool:
    """A picture of unknown size is assumed to suit it, because most declared pictures do."""
    return not image.width or image.width >= max(_MIN_LARGE_PICTURE_WIDTH, 1.2 * image.height)


def _image_url(view: RecordView, url: str, width: int) -> str:
    """A proxied image is shrunk to `width`, unless the caller has chosen a size."""
    images = view.options.images
    if images is None or images.method != "plain":
        return view.image_url(url)
    return view.signed_url("/1/display/resize", {"url": url, "width": width}) or url


def _readable_url(url: str) -> str:
    path = url.split("/", 3)[-1].partition("?")[0]
    if (decoded := unquote(path)).isprintable():  # Control characters could reorder the text.
        path = decoded
    return f"{host_of(url).removeprefix('www.')}/{path}".rstrip("/")


def _player(view: RecordView, embed: Embed) -> CardPlayer | None:
    """An embed's iframe is framed directly. Other HTML gets a page with an opaque origin."""
    width = embed.width if embed.type == "video" and embed.height else None
    height = embed.height or _DEFAULT_PLAYER_HEIGHT
    if (iframe := web_iframe(embed)) and (source := iframe["src"]):
        return CardPlayer(url=source, keeps_origin=True, width=width, height=height)
    options = view.options
    arguments: dict[str, object] = {"url": view.original_url, "lang": options.lang}
    arguments |= {"videosrc": options.videosrc and "true", "autoplay": "true"}
    if options.browser is not None:
        arguments["render"] = str(options.browser).lower()
    url = view.signed_url(PLAYER_PATH, arguments)
    return CardPlayer(url=url, keeps_origin=False, width=width, height=height) if url else None
