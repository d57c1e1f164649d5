"""The `/1/services` endpoints, which list providers and URL patterns for each client library."""

import re
from collections import defaultdict
from typing import Any

import msgspec

from unfurld.configured_providers import configured_providers
from unfurld.frontends.access.origin_policy import OriginPolicy
from unfurld.frontends.web.formats import parse_format
from unfurld.frontends.web.reply import Reply
from unfurld.frontends.web.request import Request
from unfurld.registry import Provider
from unfurld.settings.embeds import EmbedSettings
from unfurld.urls import host_of, origin_of

PLATFORMS = ("", "/ios", "/android")
LANGUAGES = ("", "/python", "/javascript", "/ruby", "/php")

_PathsByHost = dict[str, list[str]]  # Both the hosts and the paths are globs.


class ServicesEndpoint:
    def __init__(self, settings: EmbedSettings, origins: OriginPolicy) -> None:
        self._settings, self._origins = settings, origins
        self._bodies: dict[str, bytes] = {}

    def handle(self, language: str, request: Request) -> Reply:
        self._origins.refuse_cross_site(request)  # The list reveals the operator's own providers.
        reply_format = parse_format(request.arguments, xml_allowed=False)
        if language not in self._bodies:
            self._bodies[language] = msgspec.json.encode(self._describe(language))
        return reply_format.wrap(Reply(self._bodies[language], max_age=3600))

    def _describe(self, language: str) -> list[dict[str, Any]]:
        services: dict[str, dict[str, Any]] = {}
        for provider in configured_providers(self._settings):
            if not (hosts := _paths_by_host(provider)):
                continue  # An empty pattern would match every URL.
            name = stem = re.sub(r"[^a-z0-9]+", "", provider.name.lower()) or "provider"
            number = 1
            while name in services:
                number += 1
                name = f"{stem}{number}"
            home_url = provider.url if "://" in provider.url else f"https://{provider.url}"
            domain = host_of(home_url).removeprefix("www.")
            services[name] = {
                "name": name,
                "displayname": provider.name,
                "provider_name": provider.name,
                "domain": domain,
                "subdomains": [host for host in hosts if "*" not in host and host != domain],
                "favicon": f"{origin_of(home_url)}/favicon.ico",
                "about": "",
                "type": provider.type,
                "regex": _patterns(hosts, language),
            }
        return list(services.values())


def _paths_by_host(provider: Provider) -> _PathsByHost:
    """The scheme and `www.` are dropped, because workers ignore them when matching a URL."""
    found: dict[str, dict[str, None]] = defaultdict(dict)
    for scheme in provider.schemes:
        host, _, path = scheme.partition("://")[2].partition("/")
        path = path or "*" * host.endswith("*")
        found[host.lower().removeprefix("www.")][path] = None
    return {host: ["*"] if "*" in paths else list(paths) for host, paths in found.items()}


def _patterns(hosts: _PathsByHost, language: str) -> list[str]:
    if not language:
        return [
            f"{scheme}://{variant}/{path}"
            for host, paths in hosts.items()
            for variant in (host, host[2:] if host.startswith("*.") else f"www.{host}")
            for path in paths
            for scheme in ("http", "https")
        ]
    # Each host gets one pattern, because the PHP client joins them all and PCRE limits the size.
    patterns = [
        f"https?://{_host_regex(host)}/{_paths_regex(paths)}" for host, paths in hosts.items()
    ]
    return [f"#{pattern}#i" for pattern in patterns] if language == "/php" else patterns


def _host_regex(glob: str) -> str:
    start = r"(?:[\w.-]+\.)?" if glob.startswith("*.") else r"(?:www\.)?"
    return start + r"[\w.-]*".join(map(re.escape, glob.removeprefix("*.").split("*")))


def _paths_regex(globs: list[str]) -> str:
    choices = [".*".join(map(re.escape, glob.split("*"))) for glob in globs]
    return choices[0] if len(choices) == 1 else f"(?:{'|'.join(choices)})"
