"""Who embeds which URLs: the official oEmbed registry, the operator's providers, our players.

`providers.json` is the npm package `oembed-providers`, unchanged, under the LICENSE beside it.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import Struct, field, json
from msgspec.structs import replace

if TYPE_CHECKING:
    from unfurld.settings.embeds import EmbedSettings

ServiceType = Literal["photo", "video", "rich", "audio"]


class Endpoint(Struct, frozen=True):
    url: str
    schemes: tuple[str, ...] = ()


class Provider(Struct, frozen=True):
    name: str = field(name="provider_name")
    url: str = field(name="provider_url")
    endpoints: tuple[Endpoint, ...] = ()
    type: ServiceType = "rich"  # The registry does not say, so only players have another.
    player_schemes: tuple[str, ...] = ()

    @property
    def schemes(self) -> list[str]:
        """Every web URL that it embeds, as globs that hold for both http and https."""
        listed = [scheme for endpoint in self.endpoints for scheme in endpoint.schemes]
        return [
            scheme
            for scheme in dict.fromkeys((*listed, *self.player_schemes))
            if "://" in scheme and " " not in scheme
        ]


def _player(name: str, url: str, kind: ServiceType, *places: str) -> tuple[str, Provider]:
    return name, Provider(name, url, (), kind, tuple(f"https://{place}" for place in places))


PLAYERS = dict(
    (
        _player(
            "YouTube",
            "https://www.youtube.com/",
            "video",
            "youtu.be/*",
            "*.youtube.com/watch*",
            "*.youtube-nocookie.com/embed/*",
        ),
        _player("Vimeo", "https://vimeo.com/", "video", "*.vimeo.com/*"),
        _player("Spotify", "https://spotify.com/", "audio", "open.spotify.com/*"),
        _player(
            "Dailymotion",
            "https://www.dailymotion.com",
            "video",
            "*.dailymotion.com/video/*",
            "dai.ly/*",
        ),
        _player("Loom", "https://www.loom.com/", "video", "*.loom.com/share/*"),
        _player("CodePen", "https://codepen.io", "rich", "codepen.io/*"),
        _player("Wistia, Inc.", "https://wistia.com/", "video", "*.wistia.com/medias/*"),
        _player("Twitch", "https://www.twitch.tv/", "video", "*.twitch.tv/*"),
        _player("TikTok", "https://www.tiktok.com/", "video", "*.tiktok.com/*/video/*"),
        _player("SoundCloud", "https://soundcloud.com/", "audio", "*.soundcloud.com/*"),
        _player("Streamable", "https://streamable.com/", "video", "streamable.com/*"),
        _player("JSFiddle", "https://jsfiddle.net/", "rich", "jsfiddle.net/*"),
    )
)


def read_registry(data: bytes) -> list[Provider]:
    return json.decode(data, type=list[Provider])


def official_providers() -> list[Provider]:
    return read_registry(Path(__file__).with_name("providers.json").read_bytes())


def providers(settings: "EmbedSettings") -> list[Provider]:
    """All providers, the operator's first. Their endpoint URLs may hold tokens."""
    own = [
        Provider(
            given.name,
            given.url or "/".join(given.schemes[0].replace("*.", "").split("/")[:3]),
            (Endpoint(given.endpoint, given.schemes),),
        )
        for given in settings.providers
    ]
    listed = [_brought_up_to_date(provider, settings) for provider in official_providers()]
    names = {provider.name for provider in listed}
    listed += [player for player in PLAYERS.values() if player.name not in names]
    replaced = {provider.name.casefold() for provider in own}
    return own + [provider for provider in listed if provider.name.casefold() not in replaced]


def _brought_up_to_date(provider: Provider, settings: "EmbedSettings") -> Provider:
    endpoints = []
    for endpoint in provider.endpoints:
        # Always https: whoever can alter a reply can put script in our callers' pages.
        host, _, path = endpoint.url.partition("://")[2].partition("/")
        if host == "graph.facebook.com":
            path = f"{settings.graph_version}/{path.rpartition('/')[2]}"
        endpoints.append(Endpoint(f"https://{host}/{path}", endpoint.schemes))
    return replace(PLAYERS.get(provider.name, provider), endpoints=tuple(endpoints))
