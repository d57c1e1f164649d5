"""Settings for oEmbed providers, players and image analysis."""

import re
from typing import Annotated

from unfurld.errors import Failure
from unfurld.registry import official_providers
from unfurld.settings.base import Section, doc
from unfurld.sites.catalogue import all_sites
from unfurld.urls import WEB_SCHEMES, parse_url

_SCHEME = re.compile(r"https?://[^/?#@\s]+(/\S*)?", re.IGNORECASE)


def _check_url(setting: str, url: str) -> None:
    # The message does not quote the URL, because it may hold a token.
    if not url.lower().startswith(WEB_SCHEMES):
        raise ValueError(f"{setting} must start with http:// or https://")
    try:
        parse_url(url)
    except Failure as failure:
        raise ValueError(f"{setting}: {failure}") from None


class ProviderSettings(Section, frozen=True, kw_only=True):
    name: Annotated[
        str, doc("This is its name. It replaces an official provider of that name.", min_length=1)
    ]
    endpoint: Annotated[str, doc("This is its oEmbed endpoint. Its HTML is served unchanged.")]
    schemes: Annotated[
        tuple[str, ...],
        doc("It handles these URLs, such as `https://*.example.com/v/*`.", min_length=1),
    ]
    url: Annotated[str | None, doc("This is its home page.")] = None

    def __post_init__(self) -> None:
        _check_url("endpoint", self.endpoint)
        if self.url is not None:
            _check_url("url", self.url)
        for scheme in self.schemes:
            if not _SCHEME.fullmatch(scheme):
                raise ValueError(f"schemes: {scheme!r} is not like https://example.com/videos/*")


class EmbedSettings(Section, frozen=True, kw_only=True):
    verify_images: Annotated[
        bool,
        doc("A card's thumbnail is probed. If false, it is not fetched, and may lack a size."),
    ] = True
    analyse_images: Annotated[bool, doc("An article's images get their colours and entropy.")] = (
        True
    )
    providers: Annotated[
        tuple[ProviderSettings, ...], doc("Your own oEmbed providers are tried before the others.")
    ] = ()
    provider_arguments: Annotated[
        dict[str, dict[str, str | int | bool]],
        doc("These query arguments, such as tokens, are sent to the provider of each name."),
    ] = {}
    site_tokens: Annotated[
        dict[str, str],
        doc("Each token is sent to the API of the site of that name, and raises its quota."),
    ] = {}
    graph_version: Annotated[
        str, doc("Facebook and Instagram use this Graph API version.", pattern=r"^v\d+\.\d+$")
    ] = "v25.0"
    dailymotion_player: Annotated[str | None, doc("Dailymotion embeds need your player's id.")] = (
        None
    )
    twitch_parents: Annotated[
        tuple[str, ...], doc("Twitch needs the hosts that will show its player.")
    ] = ()

    def token_for(self, site: str) -> str | None:
        tokens = {name.casefold(): token for name, token in self.site_tokens.items()}
        return tokens.get(site.casefold())

    def __post_init__(self) -> None:
        for name, token in self.site_tokens.items():
            takers = [site.name for site in all_sites() if site.token]
            if name.casefold() not in map(str.casefold, takers):
                raise ValueError(f"site_tokens: {name!r} is not one of {', '.join(takers)}")
            if not re.fullmatch(r"[!-~]+", token):
                raise ValueError(f"site_tokens: {name!r} must be ASCII with no spaces")
        if self.dailymotion_player and not self.dailymotion_player.isalnum():
            raise ValueError("dailymotion_player must be letters and digits, such as x1abc")
        for host in self.twitch_parents:
            if not re.fullmatch(r"[\w.-]+", host, re.ASCII):
                raise ValueError(f"twitch_parents: {host!r} is not a bare host name")
        if self.provider_arguments:
            known = {provider.name.casefold() for provider in self.providers}
            known |= {provider.name.casefold() for provider in official_providers()}
            known |= {site.name.casefold() for site in all_sites()}
            for name in self.provider_arguments:
                if name.casefold() not in known:
                    raise ValueError(f"provider_arguments: no provider is called {name!r}")
