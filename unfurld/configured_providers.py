"""Merges the operator's providers, the official registry and the built-in sites into one list."""

from msgspec.structs import replace

from unfurld.registry import Endpoint, Provider, official_providers
from unfurld.settings.embeds import EmbedSettings
from unfurld.sites.catalogue import all_sites
from unfurld.sites.definitions.meta import GRAPH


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
    positions = {provider.name: position for position, provider in enumerate(listed)}
    for site in all_sites():
        if not (site.embed and site.hosts):
            continue
        schemes = tuple(f"https://{scheme}" for scheme in site.schemes)
        if (position := positions.get(site.name)) is not None:
            listed[position] = replace(listed[position], type=site.embed, site_schemes=schemes)
        elif schemes:
            listed.append(Provider(site.name, site.home, (), site.embed, schemes))
    replaced = {provider.name.casefold() for provider in custom}
    return custom + [provider for provider in listed if provider.name.casefold() not in replaced]


def _with_current_endpoints(provider: Provider, settings: EmbedSettings) -> Provider:
    endpoints = []
    for endpoint in provider.endpoints:
        # Force https, because anyone who can alter a reply can put scripts in our callers' pages.
        url = f"https://{endpoint.url.partition('://')[2]}"
        if url.startswith(GRAPH):
            url = f"{GRAPH}{settings.graph_version}/{url.rpartition('/')[2]}"
        endpoints.append(Endpoint(url, endpoint.schemes))
    return replace(provider, endpoints=tuple(endpoints))
