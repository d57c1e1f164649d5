"""`/1/services`: the providers, with their URL patterns in each client's dialect."""

import re
from collections import defaultdict
from typing import Any

import msgspec

from unfurld.frontends.web.formats import parse_format
from unfurld.frontends.web.reply import Reply
from unfurld.frontends.web.request import Request
from unfurld.registry import Provider, providers
from unfurld.settings.embeds import EmbedSettings
from unfurld.urls import host_of, origin_of

PLATFORMS = ("", "/ios", "/android")
DIALECTS = ("", "/python", "/javascript", "/ruby", "/php")

Places = dict[str, list[str]]  # A host's glob, and the globs of its paths.


class ServicesEndpoint:
    def __init__(self, settings: EmbedSettings) -> None:
        self._settings = settings
        self._bodies: dict[str, bytes] = {}

    def answer(self, dialect: str, request: Request) -> Reply:
        form = parse_format(request.arguments, xml_allowed=False)
        if dialect not in self._bodies:
            self._bodies[dialect] = msgspec.json.encode(self._describe(dialect))
        return form.dress(Reply(self._bodies[dialect], max_age=3600))

    def _describe(self, dialect: str) -> list[dict[str, Any]]:
        services: dict[str, dict[str, Any]] = {}
        for provider in providers(self._settings):
            if not (places := _places(provider)):
                continue  # An empty pattern would match every URL.
            name = stem = re.sub(r"[^a-z0-9]+", "", provider.name.lower()) or "provider"
            number = 1
            while name in services:
                number += 1
                name = f"{stem}{number}"
            home = provider.url if "://" in provider.url else f"https://{provider.url}"
            domain = host_of(home).removeprefix("www.")
            services[name] = {
                "name": name,
                "displayname": provider.name,
                "provider_name": provider.name,
                "domain": domain,
                "subdomains": [host for host in places if "*" not in host and host != domain],
                "favicon": f"{origin_of(home)}/favicon.ico",
                "about": "",
                "type": provider.type,
                "regex": _patterns(places, dialect),
            }
        return list(services.values())


def _places(provider: Provider) -> Places:
    """Workers take http and https, and a host with and without `www.`, to be the same."""
    found: dict[str, dict[str, None]] = defaultdict(dict)
    for scheme in provider.schemes:
        host, _, path = scheme.partition("://")[2].partition("/")
        path = path or "*" * host.endswith("*")
        found[host.lower().removeprefix("www.")][path] = None
    return {host: ["*"] if "*" in paths else list(paths) for host, paths in found.items()}


def _patterns(places: Places, dialect: str) -> list[str]:
    if not dialect:
        return [
            f"{scheme}://{spelling}/{path}"
            for host, paths in places.items()
            for spelling in (host, host[2:] if host.startswith("*.") else f"www.{host}")
            for path in paths
            for scheme in ("http", "https")
        ]
    # One pattern for a host's paths: PHP joins them all, and PCRE compiles only so much.
    patterns = [f"https?://{_host(host)}/{_paths(paths)}" for host, paths in places.items()]
    return [f"#{pattern}#i" for pattern in patterns] if dialect == "/php" else patterns


def _host(glob: str) -> str:
    start = r"(?:[\w.-]+\.)?" if glob.startswith("*.") else r"(?:www\.)?"
    return start + r"[\w.-]*".join(map(re.escape, glob.removeprefix("*.").split("*")))


def _paths(globs: list[str]) -> str:
    choices = [".*".join(map(re.escape, glob.split("*"))) for glob in globs]
    return choices[0] if len(choices) == 1 else f"(?:{'|'.join(choices)})"
