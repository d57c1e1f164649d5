"""Apple Music, Apple Podcasts and the App Store. The argument `i` selects a song or an episode."""

from unfurld.sites.model import (
    GONE,
    PROBABLY_GONE,
    ApiClient,
    Form,
    Quota,
    Site,
    SiteItem,
    Summary,
    widget,
)
from unfurld.sites.sources import OEmbed, dig

_COUNTRY = "(?:/(?P<country>[a-z]{2}))?"
_DROP = "app", "ls", "uo", "mt", "itsct", "itscg"


def _player(item: SiteItem, _settings: object) -> Summary:
    part = item.query.get("i", "")
    query = f"?i={part}" if part.isascii() and part.isdigit() else ""
    height = 175 if query or "/song/" in item["path"] else 450
    src = f"https://embed.{item['host']}{item['path']}{query}"
    return Summary(player=widget(src, 660, height, preferred=bool(query)))


def _playable(host: str, pattern: str) -> Form:
    api = OEmbed(f"https://{host}/api/oembed", errors={404: PROBABLY_GONE})
    return Form(f"/(?:[a-z]{{2}}/)?{pattern}", api=api, from_url=_player)


APPLE_MUSIC = Site(
    name="Apple Music",
    home="https://music.apple.com/",
    hosts=("music.apple.com", "geo.music.apple.com"),
    forms=(_playable("music.apple.com", r"(?:album|playlist|song)/(?:[^/]+/)?[\w.-]+"),),
    example="https://music.apple.com/us/album/abbey-road-remastered/1441164426",
    canonical_host="music.apple.com",
    drop=_DROP,
    embed="audio",
    schemes=("music.apple.com/*",),
    shell_title="(?:Apple.Music . )?Web.Player",
)

APPLE_PODCASTS = Site(
    name="Apple Podcasts",
    home="https://podcasts.apple.com/",
    hosts=("podcasts.apple.com",),
    forms=(_playable("podcasts.apple.com", r"podcast/(?:[^/]+/)?id\d+"),),
    example="https://podcasts.apple.com/us/podcast/this-american-life/id201671138",
    canonical_host="podcasts.apple.com",
    drop=_DROP,
    embed="audio",
)


async def _look_up_app(item: SiteItem, client: ApiClient) -> Summary | None:
    url = f"https://itunes.apple.com/lookup?id={item['id']}&country={item['country'] or 'us'}"
    results = dig((await client.get(url)).json, "results")
    if not (app := dig(results, 0)):
        return GONE if results == [] else None
    return Summary(
        title=dig(app, "trackName"),
        description=dig(app, "description"),
        author=dig(app, "artistName"),
        thumbnail=dig(app, "artworkUrl512"),
    )


APP_STORE = Site(
    name="App Store",
    home="https://apps.apple.com/",
    hosts=("apps.apple.com",),
    forms=(
        Form(
            rf"apps\.apple\.com{_COUNTRY}/app/(?:[^/]+/)?id(?P<id>\d+)", fallback_api=_look_up_app
        ),
    ),
    example="https://apps.apple.com/us/app/wikipedia/id324715238",
    drop=_DROP,
    quota=Quota(20, 60),
)
