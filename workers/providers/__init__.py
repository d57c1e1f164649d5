"""Matches a URL to its oEmbed provider, and makes the request with the operator's arguments."""

from urllib.parse import quote, urlencode

from unfurld.configured_providers import configured_providers
from unfurld.registry.schemes import SchemeIndex
from unfurld.settings.embeds import EmbedSettings
from unfurld.sites import wordpress
from unfurld.sites.model import Site
from unfurld.workers.extract.links import is_usable_endpoint
from unfurld.workers.providers.quotas import Quotas


class Providers:
    def __init__(self, settings: EmbedSettings, quotas: Quotas | None = None) -> None:
        self.settings, self.quotas = settings, quotas or Quotas()
        self._arguments = arguments = _arguments_by_name(settings)
        schemes = []
        for provider in configured_providers(settings):
            for endpoint in provider.endpoints:
                prefix = _request_prefix(endpoint.url, arguments.get(provider.name.casefold(), {}))
                if is_usable_endpoint(prefix) and not prefix.startswith(wordpress.HOSTED_ENDPOINT):
                    schemes += [(scheme, prefix) for scheme in endpoint.schemes if "://" in scheme]
        self._prefixes = SchemeIndex(schemes)
        self._own_names = {provider.name.casefold() for provider in settings.providers}

    def endpoint_for(self, url: str) -> str | None:
        """Return the oEmbed request for a URL. It may contain a token, so never show or log it."""
        prefix = self._prefixes.find(url)
        return prefix and prefix + quote(url, safe="")

    def site_request(self, site: Site, endpoint: str, url: str) -> str:
        """Like `endpoint_for`, for an endpoint that a site's definition names."""
        arguments: dict[str, str] = {}
        for name in _names(site):
            arguments |= self._arguments.get(name, {})
        return _request_prefix(endpoint, arguments) + quote(url, safe="")

    def replaces(self, site: Site) -> bool:
        """Whether one of the operator's providers has the site's name."""
        return not self._own_names.isdisjoint(_names(site))


def _names(site: Site) -> list[str]:
    return [name.casefold() for name in (*site.other_names, site.name)]


def _arguments_by_name(settings: EmbedSettings) -> dict[str, dict[str, str]]:
    return {
        name.casefold(): {
            key: str(value).lower() if isinstance(value, bool) else str(value)
            for key, value in given.items()
        }
        for name, given in settings.provider_arguments.items()
    }


def _request_prefix(endpoint: str, arguments: dict[str, str]) -> str:
    base, _, query = endpoint.replace("{format}", "json").partition("#")[0].partition("?")
    if "{format}" not in endpoint and "&format=" not in f"&{query}":
        arguments = {"format": "json"} | arguments
    kept = [each for each in query.split("&") if each.partition("=")[0] not in arguments]
    return f"{base}?{'&'.join(filter(None, (*kept, urlencode(arguments), 'url=')))}"
