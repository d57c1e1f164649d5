"""Settings for outbound requests: allowed hosts, headers and limits."""

import re
from ipaddress import ip_address
from typing import Annotated

from msgspec import Meta

from unfurld import __version__
from unfurld.errors import Failure
from unfurld.settings.base import Section, doc
from unfurld.urls import parse_url

_HEADER_LINE = re.compile(r"[\w!#$%&'*+.^`|~-]+: [\t -~]*", re.ASCII)


def _check_hosts(setting: str, patterns: tuple[str, ...]) -> None:
    for pattern in patterns:
        try:
            parse_url(pattern)
        except Failure:
            raise ValueError(f"{setting}: {pattern!r} is not a host name") from None


def _check_headers(headers: dict[str, str]) -> None:
    for name, value in headers.items():
        if not _HEADER_LINE.fullmatch(f"{name}: {value}"):
            raise ValueError(f"the header {name!r} must be one line of ASCII")


class SiteSettings(Section, frozen=True, kw_only=True):
    host: Annotated[
        str, doc("This is the host. `*.example.com` covers example.com and all its subdomains.")
    ]
    headers: Annotated[dict[str, str], doc("These extra headers are sent to this host only.")] = {}
    user_agent: Annotated[str | None, doc("This host is sent this User-Agent.")] = None
    credentials: Annotated[
        Annotated[str, Meta(pattern=":")] | None,
        doc("Basic authentication uses this `user:password`."),
    ] = None

    def __post_init__(self) -> None:
        _check_hosts("host", (self.host,))
        _check_headers({"User-Agent": self.user_agent or ""} | self.headers)


class FetchSettings(Section, frozen=True, kw_only=True):
    deadline_seconds: Annotated[
        float, doc("A job has this long, redirects and images included.", gt=0, le=600)
    ] = 10.0
    extra_seconds: Annotated[
        float, doc("A job waits this long for a provider or an image, then goes on without.", gt=0)
    ] = 2.5
    max_page_bytes: Annotated[
        int, doc("At most this much of a page is read, counted after decompression.", gt=0)
    ] = 5_000_000
    max_file_bytes: Annotated[int, doc("A larger image, PDF or feed is not read whole.", gt=0)] = (
        20_000_000
    )
    max_held_bytes: Annotated[
        int, doc("A worker holds this much of large downloads. Further ones queue.", gt=0)
    ] = 200_000_000
    max_pixels: Annotated[int, doc("A larger image is not decoded.", gt=0)] = 50_000_000
    max_redirects: Annotated[
        int, doc("Up to this many redirects are followed, meta refreshes included.", ge=0)
    ] = 10
    max_per_host: Annotated[
        int, doc("A worker makes up to this many fetches at once to a host.", gt=0)
    ] = 32
    max_idle_connections: Annotated[
        int,
        doc("A worker keeps this many connections for reuse. With TLS each takes 125 kB.", gt=0),
    ] = 1024
    user_agent: Annotated[str, doc("Sites are sent this User-Agent.")] = (
        f"Mozilla/5.0 (compatible; unfurld/{__version__}; link preview bot)"
    )
    contact: Annotated[
        Annotated[str, Meta(pattern=r"^[!-'*-~]+\Z")] | None,
        doc("This email address or URL of yours is added to the User-Agent, as Wikipedia asks."),
    ] = None
    proxy: Annotated[
        Annotated[str, Meta(pattern="^(https?|socks5)://")] | None,
        doc("Fetches go through this proxy, such as `http://proxy:3128`."),
    ] = None
    proxy_is_guard: Annotated[
        bool,
        doc(
            "The proxy resolves names and refuses private addresses itself, as smokescreen does, "
            "so unfurld does neither for the hosts that go through it."
        ),
    ] = False
    proxy_bypass: Annotated[
        tuple[str, ...], doc("These hosts are fetched directly, under unfurld's own SSRF guard.")
    ] = ()
    nameservers: Annotated[
        tuple[str, ...],
        doc("These DNS servers, as `ADDRESS` or `ADDRESS:PORT`, replace the box's."),
    ] = ()
    obey_robots: Annotated[
        bool,
        doc(
            "Every fetch of a page obeys robots.txt. Otherwise only scheduled refreshes do, "
            "except for feeds that a caller has requested."
        ),
    ] = False
    allow_hosts: Annotated[
        tuple[str, ...], doc("If set, only these hosts are fetched, even for images.")
    ] = ()
    deny_hosts: Annotated[
        tuple[str, ...], doc("These hosts are neither fetched nor served from the cache.")
    ] = ()
    malware_lists: Annotated[
        tuple[str, ...], doc("These files or URLs list hosts and URLs that spread malware.")
    ] = ()
    phishing_lists: Annotated[
        tuple[str, ...], doc("These files or URLs list hosts and URLs used for phishing.")
    ] = ()
    list_refresh_seconds: Annotated[
        float, doc("A blocklist is downloaded again after this long.", ge=1)
    ] = 900
    max_list_bytes: Annotated[int, doc("A larger blocklist is refused.", gt=0)] = 300_000_000
    sites: Annotated[
        tuple[SiteSettings, ...], doc("These hosts get their own headers or credentials.")
    ] = ()

    def __post_init__(self) -> None:
        for server in self.nameservers:
            try:
                ip_address(re.sub(r"^\[(.*)](?::\d+)?$|^([\d.]+):\d+$", r"\1\2", server))
            except ValueError:
                raise ValueError(f"nameservers: {server!r} is not an IP address") from None
        if (self.proxy_is_guard or self.proxy_bypass) and not self.proxy:
            name = "proxy_is_guard" if self.proxy_is_guard else "proxy_bypass"
            raise ValueError(f"{name}: this has no effect without fetch.proxy")
        if odd := [host for host in self.proxy_bypass if re.match(r"\.|[\d.]+/\d", host)]:
            raise ValueError(f"proxy_bypass: {odd[0]!r} is not a host or a pattern of hosts")
        _check_hosts("proxy_bypass", self.proxy_bypass)
        _check_hosts("allow_hosts", self.allow_hosts)
        _check_hosts("deny_hosts", self.deny_hosts)
        _check_headers({"User-Agent": self.user_agent})

    @property
    def has_blocklists(self) -> bool:
        return bool(self.malware_lists or self.phishing_lists)
