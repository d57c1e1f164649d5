"""Spotify. Only the page names the artist."""

from unfurld.sites.model import Form, Site, SiteItem, Summary, widget
from unfurld.sites.sources import OEmbed

_ITEM = "(?P<kind>track|album|playlist|artist|episode|show)/(?P<id>[0-9A-Za-z]{22})"
_URL = "https://open.spotify.com/{kind}/{id}"


def _player(item: SiteItem, _settings: object) -> Summary:
    height = 152 if item["kind"] in ("track", "episode") else 352
    src = item.format("https://open.spotify.com/embed/{kind}/{id}")
    return Summary(player=widget(src, 600, height))


SPOTIFY = Site(
    name="Spotify",
    home="https://spotify.com/",
    hosts=("open.spotify.com", "play.spotify.com"),
    forms=(
        Form(
            rf"/(?:intl-[\w-]+/|embed/|user/[^/]+/)?{_ITEM}",
            url=_URL,
            api=OEmbed("https://open.spotify.com/oembed", _URL),
            from_url=_player,
            url_is_enough=True,
        ),
    ),
    example="https://open.spotify.com/track/4uLU6hMCjMI75M1A2tKUQC",
    drop=("si", "nd", "dlsi", "_branch_match_id", "_branch_referrer"),
    embed="audio",
    schemes=("open.spotify.com/*",),
    shell_title="Unsupported browser|(?:Spotify . )?Web Player.*",
)
