"""Settings for the public HTTP API: keys, cross-origin access and request limits."""

from typing import Annotated
from urllib.parse import urlencode

from msgspec import Meta

from unfurld.settings.base import Section, check_cidr_ranges, doc
from unfurld.urls import origin_of, web_url


def _origin(setting: str, address: str) -> str:
    url = web_url(address, address)
    if url is None or "?" in url or "#" in url:
        raise ValueError(f"{setting}: must be an address such as https://embeds.example.com")
    return origin_of(url)


class KeySettings(Section, frozen=True, kw_only=True):
    name: Annotated[
        str, doc("This names the key in metrics, logs and signed URLs.", pattern=r"^[\w-]{1,64}$")
    ]
    key: Annotated[
        str, doc("Callers send this secret in the query, the path or a header.", min_length=1)
    ]
    referrers: Annotated[
        tuple[str, ...],
        doc("If set, the Referer must match one of these globs, such as `*.example.com`."),
    ] = ()
    addresses: Annotated[
        tuple[str, ...],
        doc("If set, the caller's address must match one of these globs or CIDR ranges."),
    ] = ()
    urls_per_second: Annotated[
        Annotated[float, Meta(ge=1e-6, le=1e9)] | None,
        doc("The key is limited to this rate. Each URL of a batch counts."),
    ] = None
    burst_urls: Annotated[
        Annotated[int, Meta(gt=0)] | None,
        doc("This many URLs may come at once after a pause. The default is one second's worth."),
    ] = None
    defaults: Annotated[
        dict[str, str | bool | int | float],
        doc("A request that leaves these arguments unset gets them, as in `{card = true}`."),
    ] = {}

    @property
    def default_query(self) -> str:
        return urlencode(self.defaults)

    def __post_init__(self) -> None:
        if not self.name.isascii() or self.name != self.name.strip():
            raise ValueError("name: use ASCII letters, digits, `-` and `_`")
        if self.name == self.key:
            raise ValueError("name: must differ from the key, since names are not secret")
        check_cidr_ranges("addresses", (entry for entry in self.addresses if "*" not in entry))


class ApiSettings(Section, frozen=True, kw_only=True):
    keys: Annotated[
        tuple[KeySettings, ...],
        doc("Callers need one of these keys. With none set, anyone may call."),
    ] = ()
    open_to_all: Annotated[
        bool, doc("The API may run without keys on an address other than loopback.")
    ] = False
    cors: Annotated[
        bool | None,
        doc("Other websites may read replies by CORS or JSONP. It defaults to on if keys are set."),
    ] = None
    trusted_proxies: Annotated[
        tuple[str, ...], doc("`X-Forwarded-*` headers are trusted from these CIDR ranges.")
    ] = ()
    public_url: Annotated[
        str | None,
        doc("Signed image URLs start with this. The default is the address that the caller used."),
    ] = None
    frame_url: Annotated[
        str | None, doc("This second origin for the farm serves only frames. `frame` needs it.")
    ] = None
    signing_secret: Annotated[
        Annotated[str, Meta(min_length=16)] | None,
        doc(
            "This signs image and frame URLs, so give every box the same one. "
            "By default one is generated and kept in the state folder."
        ),
    ] = None
    sample_urls: Annotated[tuple[str, ...], doc("The playground offers these URLs to try.")] = ()
    max_url_bytes: Annotated[int, doc("A longer URL is refused.", gt=0)] = 8192
    max_batch_urls: Annotated[int, doc("A request may have up to this many URLs.", gt=0)] = 20
    max_image_side: Annotated[int, doc("`/1/display` refuses a larger width or height.", gt=0)] = (
        4096
    )
    max_request_bytes: Annotated[
        int, doc("This limits the request line and headers together.", ge=1024)
    ] = 262_144
    max_connections: Annotated[
        int, doc("A frontend with more connections closes the longest idle ones.", gt=0)
    ] = 8192
    max_buffered_bytes: Annotated[
        int, doc("If a frontend buffers more for slow clients, it drops those with the most.", gt=0)
    ] = 200_000_000
    request_seconds: Annotated[
        float, doc("A new connection has this long to send its first request.", gt=0)
    ] = 10
    idle_seconds: Annotated[
        float, doc("A client has this long to read a reply, and to send its next request.", gt=0)
    ] = 75
    ready_bytes: Annotated[
        int, doc("Each frontend uses this much memory to cache rendered replies.", ge=0)
    ] = 16_000_000

    def __post_init__(self) -> None:
        check_cidr_ranges("trusted_proxies", self.trusted_proxies)
        if len({key.name for key in self.keys}) < len(self.keys):
            raise ValueError("keys: two keys have the same name")
        if len({key.key for key in self.keys}) < len(self.keys):
            raise ValueError("keys: two names have the same key")
        public = self.public_url and _origin("public_url", self.public_url)
        if self.frame_url and _origin("frame_url", self.frame_url) == public:
            raise ValueError("frame_url: must not be in the origin of public_url")
