"""What passes between the job and the pure readers of pages, files and provider replies."""

from msgspec import Struct

from unfurld.records import Article, Card


class Document(Struct, frozen=True):
    """Fetched bytes, already inflated. They may stop short of the end."""

    url: str
    content_type: str  # The header as it was sent, or "".
    body: bytes


class Candidate(Struct, frozen=True):
    """An image that a document names. It may not exist, and its size is only claimed."""

    url: str
    rule: str
    width: int | None = None
    height: int | None = None
    caption: str | None = None
    declared: bool = True  # In metadata, and not merely shown in the body.


class Finding(Struct, kw_only=True):
    """A reader's result. The job measures the candidates and fills in the images."""

    card: Card
    article: Article | None = None
    candidates: list[Candidate] = []  # Best first.
    oembed_url: str | None = None  # Discovered in a link tag.
    refresh_url: str | None = None  # Where a stub page sends its reader at once.
    wall: str | None = None  # "a bot challenge", "a consent wall" or "a login page".
    needs_body: bool = False  # Only the head was read, and the rest could improve the card.
    max_age: int | None = None
