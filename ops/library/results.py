"""The types of the library's results, which are the JSON replies of the endpoints.

A type checker cannot read the OpenAPI document, so the fields are listed here too. A test keeps the
two in agreement.
"""

from typing import Any, Literal, NotRequired, TypedDict

from unfurld.records import Kind, Truncation


class Oembed(TypedDict):
    """The reply of `/1/oembed`. A field whose value is unknown is omitted."""

    type: Literal["photo", "video", "rich", "link"]
    version: Literal["1.0"]
    url: str
    provider_name: str
    provider_url: str
    title: NotRequired[str]
    description: NotRequired[str]
    author_name: NotRequired[str]
    author_url: NotRequired[str]
    html: NotRequired[str]
    width: NotRequired[int]
    height: NotRequired[int]
    thumbnail_url: NotRequired[str]
    thumbnail_width: NotRequired[int]
    thumbnail_height: NotRequired[int]
    screenshot_url: NotRequired[str]
    cache_age: NotRequired[int]


class Media(TypedDict, total=False):
    """A player or a photo. It is empty if the page has neither."""

    type: Literal["photo", "video", "rich"]
    url: str
    html: str
    width: int | None
    height: int | None
    duration: int


class ColorFields(TypedDict):
    color: list[int]
    weight: float


class ImageFields(TypedDict):
    url: str
    width: int
    height: int
    size: int | None
    caption: str | None
    entropy: float | None
    colors: list[ColorFields]


class AuthorFields(TypedDict):
    name: str
    url: str | None


class KeywordFields(TypedDict):
    name: str
    score: int


class FeedEntryFields(TypedDict):
    id: str
    title: str | None
    url: str | None
    description: str | None
    authors: list[AuthorFields]
    published: int | None


class Extract(TypedDict):
    """The reply of `/1/extract`. Times are in milliseconds."""

    original_url: str
    url: str
    type: Kind
    safe: bool
    safe_checked: bool
    safe_type: NotRequired[Literal["malware", "phishing"]]
    safe_message: NotRequired[str]
    provider_name: str
    provider_url: str
    provider_display: str
    favicon_url: str | None
    favicon_colors: list[ColorFields]
    title: str | None
    description: str | None
    authors: list[AuthorFields]
    published: int | None
    offset: int | None
    language: str | None
    content: str | None
    lead: str | None
    keywords: list[KeywordFields]
    images: list[ImageFields]
    media: Media
    embeds: list[Media]
    entries: list[FeedEntryFields]
    entities: list[dict[str, Any]]
    related: list[dict[str, Any]]
    app_links: list[dict[str, Any]]
    screenshot_url: NotRequired[str]
    cache_age: int
    truncated: NotRequired[list[Truncation]]
