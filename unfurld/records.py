"""What a URL is. Workers write a record once, and every endpoint is a rendering of it."""

from typing import Any, Literal

from msgspec import Struct

Depth = Literal["card", "article"]
Kind = Literal[
    "html", "text", "image", "video", "audio", "rss", "atom", "xml", "json", "ppt", "link"
]


class RecordPart(Struct, omit_defaults=True, gc=False):
    """Stored by field name, so a field with a default can be added without a new format."""


class Color(RecordPart, kw_only=True):
    color: tuple[int, int, int]
    weight: float


class Image(RecordPart, kw_only=True):
    url: str
    width: int
    height: int
    size: int | None = None  # In bytes.
    caption: str | None = None
    entropy: float | None = None
    colors: list[Color] = []


class Author(RecordPart, kw_only=True):
    name: str
    url: str | None = None


class Embed(RecordPart, kw_only=True):
    """A photo has a `url`; the other types have `html`, which is safe to hand out."""

    type: Literal["photo", "video", "rich"]
    url: str | None = None
    html: str | None = None
    width: int | None = None
    height: int | None = None
    duration: int | None = None  # In seconds.
    autoplay: str | None = None  # The query argument that starts the iframe: "autoplay=1".
    seek: str | None = None  # How the iframe takes a start time: "start={}" or "#t={}s".


class Card(RecordPart, kw_only=True):
    """What `/1/oembed` needs."""

    title: str | None = None
    description: str | None = None
    site_name: str | None = None
    site_url: str | None = None  # Only from a registry provider; a page cannot claim one.
    authors: list[Author] = []
    thumbnail: Image | None = None
    embed: Embed | None = None
    declared_player: Embed | None = None  # From the page's own tags, for `videosrc=true`.
    rules: dict[str, str] = {}  # Field name to the rule that gave it.


class FeedEntry(RecordPart, kw_only=True):
    id: str
    title: str | None = None
    url: str | None = None
    description: str | None = None
    authors: list[Author] = []
    published: int | None = None


class Article(RecordPart, kw_only=True):
    """What the whole document adds. Where it is silent, renderers use the card's value."""

    title: str | None = None
    description: str | None = None
    authors: list[Author] = []
    site_name: str | None = None
    published: int | None = None  # Milliseconds since the epoch.
    offset: int | None = None  # Milliseconds east of UTC.
    language: str | None = None  # Its English name.
    favicon_url: str | None = None
    favicon_colors: list[Color] = []
    images: list[Image] = []
    content: str | None = None
    lead: str | None = None
    keywords: dict[str, int] = {}  # Term to score, highest first.
    embeds: list[Embed] = []
    entries: list[FeedEntry] = []
    # The rest have the shapes that the Embedly API gives them.
    app_links: list[dict[str, str]] = []
    meta: dict[str, Any] = {}
    open_graph: dict[str, Any] = {}
    microformats: dict[str, Any] = {}
    place: dict[str, Any] = {}
    event: dict[str, Any] = {}
    rules: dict[str, str] = {}


class Validators(Struct, frozen=True, kw_only=True):
    etag: str | None = None
    last_modified: str | None = None


class Record(RecordPart, kw_only=True):
    url: str  # After redirects, with no fragment and no tracking arguments.
    kind: Kind
    card: Card
    article: Article | None = None
    from_provider: bool = False
    max_age: int | None = None  # A provider's `cache_age`.
    validators: Validators | None = None
    timings: dict[str, float] = {}  # Stage to milliseconds.


class Redirects(RecordPart, kw_only=True):
    """How a requested URL led to its record."""

    hops: list[str] = []  # Each URL that we were sent on to, as the origin spelled it.


class Transform(Struct, frozen=True, kw_only=True):
    """What `/1/display` does to an image."""

    method: Literal["plain", "resize", "crop", "fill"] = "plain"
    width: int | None = None
    height: int | None = None
    grow: bool = False
    color: tuple[int, int, int] = (0, 0, 0)
    quality: int | None = None
    webp: bool = False  # The caller accepts WebP.


class Picture(RecordPart, kw_only=True):
    content_type: str
    data: bytes
    max_age: int | None = None  # What the origin's headers allow.
