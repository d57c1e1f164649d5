"""The input and output types of the pure parsers of pages, files and provider replies."""

from enum import Enum

from msgspec import Struct

from unfurld.records import Article, Card, Kind, Validators


class Document(Struct, frozen=True):
    """Fetched bytes, already decompressed. They may stop short of the end."""

    url: str
    content_type: str  # The header as it was sent, or "".
    body: bytes


class ImageCandidate(Struct, frozen=True):
    """An image that a document names. It may not exist, and its size is only claimed."""

    url: str
    rule: str
    width: int | None = None
    height: int | None = None
    caption: str | None = None
    declared: bool = True  # It is named in metadata, and not merely shown in the body.
    has_fallback: bool = False  # The page declares another image for when this one is missing.


class Interstitial(Enum):
    """A page that stands in front of the one asked for. Error messages quote the value."""

    CHALLENGE = "a bot challenge"
    CONSENT = "a consent wall"
    LOGIN = "a login page"


class Extraction(Struct, kw_only=True):
    """What a parser found. The pipeline probes the image candidates and makes a record of it."""

    card: Card
    kind: Kind = "html"
    article: Article | None = None
    candidates: list[ImageCandidate] = []  # For the card's thumbnail, best first.
    article_candidates: list[ImageCandidate] | None = None  # None if they are the card's.
    oembed_url: str | None = None  # Discovered in a link tag or a Link header.
    refresh_url: str | None = None  # Where a stub page sends its reader at once.
    interstitial: Interstitial | None = None
    needs_body: bool = False  # Only the head was read, and the rest could improve the card.
    declares_title: bool = False  # The title is from metadata, and not from <title> or <h1>.
    guessed_favicon: bool = False  # The page names no favicon, so /favicon.ico is assumed.
    max_age: int | None = None
    validators: Validators | None = None
