"""Matches a URL to its oEmbed provider or built-in player, which can embed it without its page."""

from urllib.parse import quote, urlencode

from unfurld.records import Embed
from unfurld.registry.configured import configured_providers
from unfurld.settings.embeds import EmbedSettings
from unfurld.workers.extract.extraction import Extraction
from unfurld.workers.extract.links import is_usable_endpoint
from unfurld.workers.providers.builtin_players import find_player
from unfurld.workers.providers.schemes import SchemeIndex

# By default these providers return a tiny player, and our own `maxwidth` never enlarges one.
_LARGE_PLAYER = {"maxwidth": "800", "maxheight": "640"}


class Providers:
    def __init__(self, settings: EmbedSettings) -> None:
        self._settings = settings
        arguments = _arguments_by_name(settings)
        schemes = []
        for provider in configured_providers(settings):
            for endpoint in provider.endpoints:
                prefix = _request_prefix(endpoint.url, arguments.get(provider.name.casefold(), {}))
                if is_usable_endpoint(prefix):
                    schemes += [(scheme, prefix) for scheme in endpoint.schemes if "://" in scheme]
        self._prefixes = SchemeIndex(schemes)

    def endpoint_for(self, url: str) -> str | None:
        """Return the oEmbed request for a URL. It may contain a token, so never show or log it."""
        prefix = self._prefixes.find(url)
        return prefix and prefix + quote(url, safe="")

    def player_for(self, url: str, like: Embed | None = None) -> Extraction | None:
        return find_player(url, self._settings, like)


def _arguments_by_name(settings: EmbedSettings) -> dict[str, dict[str, str]]:
    arguments = {"youtube": _LARGE_PLAYER, "vimeo": _LARGE_PLAYER}
    if settings.dailymotion_player:
        arguments["dailymotion"] = {"player": settings.dailymotion_player}
    for name, given in settings.provider_arguments.items():
        arguments[name.casefold()] = arguments.get(name.casefold(), {}) | {
            key: str(value).lower() if isinstance(value, bool) else str(value)
            for key, value in given.items()
        }
    return arguments


def _request_prefix(endpoint: str, arguments: dict[str, str]) -> str:
    base, _, query = endpoint.replace("{format}", "json").partition("#")[0].partition("?")
    if "{format}" not in endpoint and "&format=" not in f"&{query}":
        arguments = {"format": "json"} | arguments
    return f"{base}?{'&'.join(filter(None, (query, urlencode(arguments), 'url=')))}"
