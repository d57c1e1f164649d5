"""SoundCloud. A secret link's last segment is its token."""

from unfurld.errors import Cause
from unfurld.sites.model import Form, Site, Summary, widget
from unfurld.sites.sources import NOT_FOUND, OEmbed, PlayerFromUrl

_RESERVED = "charts|discover|feed|pages|people|search|settings|signin|stations|tags|upload|you"
_TABS = "albums|comments|followers|following|likes|popular-tracks|reposts|sets|tracks"
_USER = rf"/(?!(?:{_RESERVED})(?:/|$))[\w-]+"
_PLAYER = "https://w.soundcloud.com/player/?url={quoted_url}"


_API = OEmbed(
    "https://soundcloud.com/oembed",
    "https://soundcloud.com{path}",
    # The endpoint also sends 403 for tracks that play, so the page decides.
    NOT_FOUND | {403: Summary(error_without_page=Cause.PRIVATE)},
)

SOUNDCLOUD = Site(
    name="SoundCloud",
    home="https://soundcloud.com/",
    hosts=("soundcloud.com", "m.soundcloud.com"),
    forms=(
        Form(
            rf"{_USER}/(?:sets/)?(?!(?:{_TABS})$)[\w-]+(?:/s-\w+)?",
            api=_API,
            from_url=PlayerFromUrl(widget(_PLAYER, 600, 166)),
            url_is_enough=True,
        ),
        Form(_USER, api=_API, from_url=PlayerFromUrl(widget(_PLAYER, 600, 450))),
    ),
    example="https://soundcloud.com/forss/flickermood",
    canonical_host="soundcloud.com",
    drop=("si", "ref", "p", "c"),
    embed="audio",
    schemes=("*.soundcloud.com/*",),
    controls={"w.soundcloud.com": ("auto_play=true", None)},
    shell_title="(?:SoundCloud . )?Hear the world.s sounds|Stream and listen to music online.*",
    placeholder_image="fb_placeholder",
)
