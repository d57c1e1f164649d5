"""What may be fetched, how, and within which limits."""

import re
from ipaddress import ip_address
from typing import Annotated

from msgspec import Meta

from unfurld import __version__
from unfurld.errors import Failure
from unfurld.settings.base import Section, about
from unfurld.urls import parse_target

_HEADER_LINE = re.compile(r"[\w!#$%&'*+.^`|~-]+: [\t -~]*", re.ASCII)


def _check_hosts(setting: str, patterns: tuple[str, ...]) -> None:
    for pattern in patterns:
        try:
            parse_target(pattern)
        except Failure:
            raise ValueError(f"{setting}: {pattern!r} is not a host name") from None


def _check_headers(headers: dict[str, str]) -> None:
    for name, value in headers.items():
        if not _HEADER_LINE.fullmatch(f"{name}: {value}"):
            raise ValueError(f"the header {name!r} must be one line of ASCII")


class SiteSettings(Section, frozen=True, kw_only=True):
    host: Annotated[str, about("The host. `*.example.com` covers example.com and all under it.")]
    headers: Annotated[dict[str, str], about("Extra request headers, sent to this host only.")] = {}
    user_agent: Annotated[str | None, about("The User-Agent for this host.")] = None
    credentials: Annotated[
        Annotated[str, Meta(pattern=":")] | None, about("`user:password` for basic authentication.")
    ] = None

    def __post_init__(self) -> None:
        _check_hosts("host", (self.host,))
        _check_headers({"User-Agent": self.user_agent or ""} | self.headers)


class FetchSettings(Section, frozen=True, kw_only=True):
    deadline_seconds: Annotated[
        float, about("Time for a whole job, redirects and images included.", gt=0, le=600)
    ] = 10.0
    extra_seconds: Annotated[
        float,
        about("Time for a provider, or for a page's images. Past it they are left out.", gt=0),
    ] = 2.5
    max_page_bytes: Annotated[
        int, about("Most of a page to read, counted after inflating.", gt=0)
    ] = 5_000_000
    max_file_bytes: Annotated[int, about("Largest image or PDF to read whole.", gt=0)] = 20_000_000
    max_held_bytes: Annotated[
        int, about("Most that one worker's downloads may hold. Past it, large ones get 503.", gt=0)
    ] = 200_000_000
    max_pixels: Annotated[int, about("Largest image to decode.", gt=0)] = 50_000_000
    max_redirects: Annotated[int, about("Redirects to follow, meta refresh included.", ge=0)] = 10
    max_per_host: Annotated[int, about("Fetches at once to one host, per worker.", gt=0)] = 32
    user_agent: Annotated[str, about("The User-Agent that origins see.")] = (
        f"Mozilla/5.0 (compatible; unfurld/{__version__}; link preview bot)"
    )
    proxy: Annotated[
        Annotated[str, Meta(pattern="^(https?|socks5)://")] | None,
        about("An outbound proxy, such as `http://proxy:3128`."),
    ] = None
    nameservers: Annotated[
        tuple[str, ...], about("DNS servers, as `ADDRESS` or `ADDRESS:PORT`. By default the box's.")
    ] = ()
    obey_robots: Annotated[
        bool, about("Obey robots.txt for previews too. Watches always obey it.")
    ] = False
    allow_hosts: Annotated[
        tuple[str, ...], about("If set, the only hosts that are fetched, images and all.")
    ] = ()
    deny_hosts: Annotated[
        tuple[str, ...], about("Hosts that are neither fetched nor served from the cache.")
    ] = ()
    sites: Annotated[tuple[SiteSettings, ...], about("Headers and credentials by host.")] = ()

    def __post_init__(self) -> None:
        for server in self.nameservers:
            try:
                ip_address(re.sub(r"^\[(.*)](?::\d+)?$|^([\d.]+):\d+$", r"\1\2", server))
            except ValueError:
                raise ValueError(f"nameservers: {server!r} is not an IP address") from None
        _check_hosts("allow_hosts", self.allow_hosts)
        _check_hosts("deny_hosts", self.deny_hosts)
        _check_headers({"User-Agent": self.user_agent})
