"""The public HTTP interface."""

from ipaddress import ip_network
from typing import Annotated

from unfurld.settings.base import Section, about
from unfurld.urls import origin_of, web_url


def _origin(setting: str, address: str) -> str:
    url = web_url(address, address)
    if url is None or "?" in url or "#" in url:
        raise ValueError(f"{setting}: must be an address such as https://embeds.example.com")
    return origin_of(url)


class KeySettings(Section, frozen=True, kw_only=True):
    name: Annotated[
        str,
        about("Stands for the key in metrics, logs and signed URLs.", pattern=r"^[\w-]{1,64}$"),
    ]
    key: Annotated[str, about("The secret that callers send as `key=`.", min_length=1)]
    referrers: Annotated[
        tuple[str, ...],
        about("If set, globs of which the Referer must match one, such as `*.example.com`."),
    ] = ()
    addresses: Annotated[
        tuple[str, ...],
        about("If set, globs or CIDR ranges of which the caller's address must match one."),
    ] = ()
    urls_per_second: (
        Annotated[float, about("The rate limit. A batch counts each URL.", ge=1e-6, le=1e9)] | None
    ) = None
    burst_urls: (
        Annotated[int, about("URLs allowed at once after a pause. By default, one second's.", gt=0)]
        | None
    ) = None

    def __post_init__(self) -> None:
        if not self.name.isascii() or self.name != self.name.strip():
            raise ValueError("name: use ASCII letters, digits, `-` and `_`")
        if self.name == self.key:
            raise ValueError("name: must differ from the key, since names are not secret")
        _check_ranges("addresses", tuple(entry for entry in self.addresses if "*" not in entry))


class ApiSettings(Section, frozen=True, kw_only=True):
    keys: Annotated[
        tuple[KeySettings, ...], about("API keys. With none, any key or no key is accepted.")
    ] = ()
    open_to_all: Annotated[bool, about("Serve without keys on an address other than loopback.")] = (
        False
    )
    cors: Annotated[
        bool | None,
        about("Let other websites read replies, by CORS or JSONP. By default, only with keys."),
    ] = None
    trusted_proxies: Annotated[
        tuple[str, ...], about("Address ranges whose X-Forwarded-For is believed, in CIDR form.")
    ] = ()
    public_url: Annotated[
        str | None,
        about("Where browsers reach the API. `secure` and `image_*` need it for image URLs."),
    ] = None
    frame_url: Annotated[
        str | None,
        about("A second origin that leads here and serves only frames. `frame` needs it."),
    ] = None
    signing_secret: (
        Annotated[
            str,
            about(
                "Signs image and frame URLs; give every box the same. "
                "By default one is made and kept in the state folder.",
                min_length=16,
            ),
        ]
        | None
    ) = None
    sample_urls: Annotated[tuple[str, ...], about("URLs that the playground offers to try.")] = ()
    max_url_bytes: Annotated[int, about("Longest URL to accept.", gt=0)] = 8192
    max_batch_urls: Annotated[int, about("Most URLs in one request.", gt=0)] = 20
    max_image_side: Annotated[
        int, about("Largest width or height that `/1/display` may be asked for.", gt=0)
    ] = 4096
    max_request_bytes: Annotated[
        int, about("Longest request line and headers together.", ge=1024)
    ] = 262_144
    max_connections: Annotated[
        int, about("Connections to one frontend. Past it the longest idle ones are closed.", gt=0)
    ] = 8192
    max_buffered_bytes: Annotated[
        int,
        about("Memory that one frontend's slow clients may hold. Past it the largest go.", gt=0),
    ] = 200_000_000
    request_seconds: Annotated[
        float, about("Time for a new connection to send its first request.", gt=0)
    ] = 10
    idle_seconds: Annotated[
        float, about("Time for a connection to read a reply, and to send its next request.", gt=0)
    ] = 75
    ready_bytes: Annotated[
        int, about("Memory that one frontend spends on replies that are ready to send.", ge=0)
    ] = 16_000_000

    def __post_init__(self) -> None:
        _check_ranges("trusted_proxies", self.trusted_proxies)
        if len({key.name for key in self.keys}) < len(self.keys):
            raise ValueError("keys: two keys have the same name")
        if len({key.key for key in self.keys}) < len(self.keys):
            raise ValueError("keys: two names have the same key")
        public = self.public_url and _origin("public_url", self.public_url)
        if self.frame_url and _origin("frame_url", self.frame_url) == public:
            raise ValueError("frame_url: must not be in the origin of public_url")


def _check_ranges(setting: str, ranges: tuple[str, ...]) -> None:
    for text in ranges:
        try:
            ip_network(text, strict=False)
        except ValueError:
            raise ValueError(f"{setting}: {text!r} is not a range such as 10.0.0.0/8") from None
