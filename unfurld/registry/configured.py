"""Merges the operator's providers, the official registry and the built-in players into one list."""

from msgspec.structs import replace

from unfurld.registry import Endpoint, Provider, official_providers
from unfurld.registry.players import PLAYERS
from unfurld.settings.embeds import EmbedSettings


def configured_providers(settings: EmbedSettings) -> list[Provider]:
    """List all providers, with the operator's first. Their endpoint URLs may contain tokens."""
    custom = [
        Provider(
            entry.name,
            entry.url or "/".join(entry.schemes[0].replace("*.", "").split("/")[:3]),
            (Endpoint(entry.endpoint, entry.schemes),),
        )
        for entry in settings.providers
    ]
    listed = [_with_current_endpoints(provider, settings) for provider in official_providers()]
    names = {provider.name for provider in listed}
    listed += [player for player in PLAYERS.values() if player.name not in names]
    replaced = {provider.name.casefold() for provider in custom}
    return custom + [provider for provider in listed if provider.name.casefold() not in replaced]


def _with_current_endpoints(provider: Provider, settings: EmbedSettings) -> Provider:
    endpoints = []
    for endpoint in provider.endpoints:
        # Force https, because anyone who can alter a reply can put scripts in our callers' pages.
        host, _, path = endpoint.url.partition("://")[2].partition("/")
        if host == "graph.facebook.com":
            path = f"{settings.graph_version}/{path.rpartition('/')[2]}"
        endpoints.append(Endpoint(f"https://{host}/{path}", endpoint.schemes))
    return replace(PLAYERS.get(provider.name, provider), endpoints=tuple(endpoints))
