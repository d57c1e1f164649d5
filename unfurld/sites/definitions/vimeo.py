"""Vimeo. An unlisted video needs its hash in every URL."""

from unfurld.sites.model import PROBABLY_PRIVATE, Form, Player, Site, SiteItem, Summary
from unfurld.sites.sources import NOT_FOUND, Errors, OEmbed

_HASH = "[0-9a-f]{6,20}"
_ENDPOINT = "https://vimeo.com/api/oembed.json?maxwidth=800&maxheight=640"  # The default is tiny.
_ERRORS: Errors = NOT_FOUND | {403: PROBABLY_PRIVATE}  # 403 may only mean that embedding is off.


def _player(item: SiteItem, _settings: object) -> Summary:
    query = f"?h={item['h']}" if item["h"] else ""
    src = f"https://player.vimeo.com/video/{item['id']}{query}"
    return Summary(player=Player(src, preferred=bool(query)))


_PREFIX = r"/(?:video/|channels/[\w-]+/|groups/[\w-]+/videos/|(?:album|showcase)/\d+/video/)?"
_ID = r"(?P<id>\d{1,12})"

VIMEO = Site(
    name="Vimeo",
    home="https://vimeo.com/",
    hosts=("vimeo.com", "player.vimeo.com"),
    forms=(
        Form(_PREFIX + _ID, {"h": _HASH}, url="https://vimeo.com/{id}/{h}"),
        Form(
            rf"vimeo\.com/{_ID}(?:/(?P<h>{_HASH}))?",
            api=OEmbed(_ENDPOINT, "https://vimeo.com{path}", _ERRORS),
            api_is_enough=True,
            from_url=_player,
            url_is_enough=True,
        ),
        Form(rf"{_PREFIX}(?P<video>\d{{1,12}}(?:/{_HASH})?)", url="https://vimeo.com/{video}"),
    ),
    example="https://vimeo.com/76979871",
    canonical_host="vimeo.com",
    drop=("share", "fl", "fe"),
    embed="video",
    schemes=("*.vimeo.com/*",),
    controls={"player.vimeo.com": ("autoplay=1", "#t={}s")},
)
