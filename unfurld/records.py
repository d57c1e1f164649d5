"""The data model of an unfurled URL. A worker builds a record, and every endpoint renders it."""

from typing import Any, Literal

from msgspec import Struct

Depth = Literal["card", "article"]
Kind = Literal[
    "html", "text", "image", "video", "audio", "rss", "atom", "xml", "json", "ppt", "link"
]
Safety = Literal["unchecked", "safe", "malware", "phishing"]
ImageFormat = Literal["jpeg", "png", "webp", "avif"]
# These are the reasons why a part of a document can be left out of its article.
Truncation = Literal["max_page_bytes", "max_file_bytes", "max_entries", "syntax_error"]
# `Record.missing` lists these two names, and the URLs of images.
PAGE, PROVIDER = "page", "provider"


class RecordPart(Struct, omit_defaults=True, gc=False):
    """It is stored by field name, so never rename a field. One with a default may be added."""


class Color(RecordPart, kw_only=True):
    color: tuple[int, int, int]
    weight: float


class Image(RecordPart, kw_only=True):
    url: str
    width: int  # The size is 0 for a thumbnail that was neither probed nor declared with one.
    height: int
    size: int | None = None  # In bytes.
    caption: str | None = None
    entropy: float | None = None
    colors: list[Color] = []


class Author(RecordPart, kw_only=True):
    name: str
    url: str | None = None


class Embed(RecordPart, kw_only=True):
    """A photo has a `url`; the other types have `html`, which is safe to serve."""

    type: Literal["photo", "video", "rich"]
    url: str | None = None
    html: str | None = None
    width: int | None = None
    height: int | None = None
    duration: int | None = None  # In seconds.
    autoplay: str | None = None  # This query argument starts playback, as in "autoplay=1".
    seek: str | None = None  # This template sets a start time, as in "start={}" or "#t={}s".
    fixed_height: bool = False  # The height stays the same when the width is scaled.
    without_script: Embed | None = None  # This iframe can stand in for `html` that has a script.

    @property
    def needs_script(self) -> bool:
        return "<script" in (self.html or "").lower()


class Rejection(RecordPart, kw_only=True):
    """A value that a rule found and that was not used, which `/1/explain` reports."""

    field: str
    rule: str
    value: str
    reason: str


class Card(RecordPart, kw_only=True):
    """The summary of a page, which is all that `/1/oembed` needs."""

    title: str | None = None
    description: str | None = None
    site_name: str | None = None
    site_url: str | None = None  # Only a listed provider sets this, as a page could lie.
    authors: list[Author] = []
    published: int | None = None  # Milliseconds since the epoch.
    offset: int | None = None  # Milliseconds east of UTC. It is None if the page gave no zone.
    language: str | None = None  # This is a BCP 47 tag, such as "pt-BR".
    sensitive: bool = False  # The post has a content warning, or is marked as adult or graphic.
    favicon_url: str | None = None
    thumbnail: Image | None = None
    embed: Embed | None = None
    declared_player: Embed | None = None  # The page's tags declare it, for `videosrc=true`.
    # A code link's files, by their anchors. The caller's fragment selects lines from them.
    source_files: dict[str, str] = {}
    rules: dict[str, str] = {}  # This maps each field to the rule that extracted it.
    rejected: list[Rejection] = []


class FeedEntry(RecordPart, kw_only=True):
    id: str
    title: str | None = None
    url: str | None = None
    description: str | None = None
    authors: list[Author] = []
    published: int | None = None


class Article(RecordPart, kw_only=True):
    """Fields from the whole document. Where one is empty, renderers use the card's value."""

    title: str | None = None
    description: str | None = None
    authors: list[Author] = []
    site_name: str | None = None
    published: int | None = None  # Milliseconds since the epoch.
    offset: int | None = None  # Milliseconds east of UTC.
    language: str | None = None  # This is the language's name in English.
    favicon_url: str | None = None
    favicon_colors: list[Color] = []
    images: list[Image] = []
    content: str | None = None
    lead: str | None = None
    keywords: dict[str, int] = {}  # This maps each term to its score, highest first.
    embeds: list[Embed] = []
    entries: list[FeedEntry] = []
    truncated: list[Truncation] = []
    is_shell: bool = False  # Script draws the content, even if the head declares a whole card.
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
    url: str  # This is the final URL, without its fragment or tracking arguments.
    kind: Kind
    card: Card
    article: Article | None = None
    from_provider: bool = False
    safety: Safety = "unchecked"  # It is "safe" if there are blocklists, and none has the URL.
    is_shell: bool = False  # The page is drawn by script, so a browser would find more in it.
    max_age: int | None = None  # This is the provider's `cache_age`.
    missing: list[str] = []  # A transient failure kept these parts out of the record.
    validators: Validators | None = None
    timings: dict[str, float] = {}  # This maps each stage to its milliseconds.


class Redirects(RecordPart, kw_only=True):
    """The redirects between a requested URL and its record."""

    hops: list[str] = []  # Each redirect's target keeps its fragment and tracking arguments.


class Transform(Struct, frozen=True, kw_only=True):
    """What `/1/display` does to an image."""

    method: Literal["plain", "resize", "crop", "fill"] = "plain"
    width: int | None = None
    height: int | None = None
    grow: bool = False
    color: tuple[int, int, int] = (0, 0, 0)
    quality: int | None = None
    webp: bool = False  # The caller accepts WebP.
    format: ImageFormat | None = None  # The caller asked for this format.
    referer: str = ""  # The image is shown by a page of this origin. By default that is its own.


class Picture(RecordPart, kw_only=True):
    content_type: str
    data: bytes
    max_age: int | None = None  # The origin's headers allow caching for this many seconds.
