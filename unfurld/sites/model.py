"""The types in which a site is defined: its URL forms, its sources, and what they report."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, Literal, Protocol

from msgspec import Struct

from unfurld.errors import Cause

if TYPE_CHECKING:  # Frontends import this module, and must not load the parsers.
    from lxml import etree
    from turbohtml import Document

JSON = "application/json"
ServiceType = Literal["photo", "video", "rich", "audio"]


class SiteOptions(Protocol):
    """The part of the `embeds` settings that definitions read. Those settings import the sites."""

    @property
    def graph_version(self) -> str: ...

    @property
    def dailymotion_player(self) -> str | None: ...

    @property
    def twitch_parents(self) -> tuple[str, ...]: ...


class Markup(Struct, frozen=True):
    """HTML in a text field of a `Summary`. Shared code reduces it to plain text."""

    html: object


class Player(Struct, frozen=True):
    """An iframe that we build ourselves. It need not play media."""

    src: str
    width: int = 800
    height: int = 450
    type: Literal["video", "rich"] = "video"
    fixed_height: bool = False  # See `Embed.fixed_height`. It holds for the provider's embed too.
    # If true, it is used because the provider's embed would lose part of the URL, like a playlist.
    preferred: bool = False
    sandboxed: bool = False  # Its host is not one that we trust.


def widget(src: str, width: int, height: int, *, preferred: bool = False) -> Player:
    """An iframe whose height does not depend on its width, such as an audio player or a post."""
    return Player(src, width, height, "rich", fixed_height=True, preferred=preferred)


class Summary(Struct, frozen=True, kw_only=True):
    """What one source says about an item, such as a video or a post.

    Values may come straight from a reply, because shared code checks their types and lengths.
    """

    title: object = None
    description: object = None
    author: object = None
    author_url: object = None
    site_name: object = None
    published: object = None  # This is seconds since the epoch, or an ISO 8601 time.
    thumbnail: object = None
    spare_thumbnail: object = None  # It is used only if the page has no picture.
    # The spare thumbnail always has this size, so it needs no probe once the item is confirmed.
    spare_thumbnail_size: tuple[int, int] | None = None
    player: Player | None = None
    oembed: dict[str, Any] = {}  # This oEmbed reply supplies whatever the fields above do not.
    source_files: dict[str, str] = {}  # See `Card.source_files`.
    embeddable: bool = True
    replaces_page: bool = False  # The page would show what a content warning hides.
    redirect: str | None = None  # The item is really at this URL.
    error: Cause | None = None  # This is the answer, whatever the page says.
    error_without_page: Cause | None = None  # This is the answer unless the page shows the item.


GONE = Summary(error=Cause.NOT_FOUND)
PRIVATE = Summary(error=Cause.PRIVATE)
PROBABLY_GONE = Summary(embeddable=False, error_without_page=Cause.NOT_FOUND)
PROBABLY_PRIVATE = Summary(embeddable=False, error_without_page=Cause.PRIVATE)


class ApiReply(Protocol):
    """An API's reply. Reading `text`, `json`, `html` or `xml` of an error raises a `Failure`."""

    status: int
    content_type: str

    @property
    def text(self) -> str: ...

    @property
    def json(self) -> Any: ...

    @property
    def html(self) -> Document: ...

    @property
    def xml(self) -> etree._Element: ...

    @property
    def error(self) -> dict[str, Any]:
        """The JSON object in an error's body. It is empty if there is none."""

    def back_off(self, seconds: object) -> None:
        """Stop calling this API for as long as the body asks."""


class ApiClient(Protocol):
    """Makes requests for one site, with its token and within its quota.

    Each method raises a `Failure` if the API is down or rate-limited.
    """

    @property
    def settings(self) -> SiteOptions: ...

    async def get(self, url: str, accept: str = JSON) -> ApiReply: ...

    async def oembed(self, endpoint: str, url: str) -> ApiReply: ...

    async def file(self, url: str) -> ApiReply:
        """Get the start of a static file, which needs no token and counts against no quota."""

    async def optional(self, step: Awaitable[Summary | None]) -> Summary | None:
        """Return None if the step fails or is too slow, and note that the record is incomplete."""


# It returns None if the API has nothing to say about the item.
Api = Callable[["SiteItem", ApiClient], Awaitable[Summary | None]]


class Form(Struct, frozen=True):
    """One pattern of a site's URLs, and the sources of data for the items that match it.

    `url` and `page` are templates for `SiteItem.format`.
    """

    # This regular expression matches the whole path, without its final slash. If it does not
    # start with a slash, it matches the host too, without "www.". Named groups become parts.
    pattern: str
    arguments: dict[str, str] = {}  # Each of these must match its expression, and becomes a part.
    url: str | None = None  # The URL is only another spelling of this one.
    unwrap: tuple[str, ...] = ()  # The URL is a wrapper, with its target in one of these arguments.
    page: str | None = None  # This page is read in place of the URL's own.
    api: Api | None = None  # It is asked at the same time as the page is fetched.
    api_is_enough: bool = False  # A card needs no page if `api` gives a title.
    fallback_api: Api | None = None  # It is asked only if the page does not show the item.
    from_url: Callable[[SiteItem, SiteOptions], Summary] | None = None
    from_page: Callable[[SiteItem, Document], Summary] | None = None
    from_fragment: Callable[[SiteItem, str], Player | None] | None = None  # Frontends call it.
    url_is_enough: bool = False  # `from_url` may answer although nothing confirms the item.
    leaves_site: bool = False  # The page is another site's, and the record takes its URL.
    is_image: bool = False


class Quota(Struct, frozen=True):
    calls: int
    seconds: int
    calls_with_token: int | None = None  # None leaves it to the API to say when to stop.

    def limit(self, *, has_token: bool) -> int | None:
        return self.calls_with_token if has_token else self.calls


class Token(Struct, frozen=True):
    """Where the operator's token for a site is sent."""

    # Only API URLs that start with this get the token. It must include the slash after the host.
    prefix: str
    argument: str | None = None  # This query argument carries it. The default is a Bearer header.


class Site(Struct, frozen=True, kw_only=True):
    name: str
    home: str
    # "www." is implied. "*.example.com" stands for any one label, and "example.*" for any
    # country's domain. A site with no hosts is software that may run on any host.
    hosts: tuple[str, ...]
    forms: tuple[Form, ...]  # The first that matches is used.
    example: str | None = None  # `unfurld sites --check` tries this stable, public link.
    canonical_host: str | None = None
    distinct_hosts: tuple[str, ...] = ()  # These are not rewritten to the canonical host.
    drop: tuple[str, ...] = ()  # These query arguments only track who shared the link.
    other_names: tuple[str, ...] = ()  # The oEmbed registry also lists the site under these.
    embed: ServiceType | None = None
    schemes: tuple[str, ...] = ()  # `/1/services` lists these globs beside the registry's.
    # This maps a player's host to `Embed.autoplay` and `Embed.seek`.
    controls: dict[str, tuple[str | None, str | None]] = {}
    quota: Quota | None = None
    token: Token | None = None
    has_posts: bool = False  # An item without a title is titled by its author.
    # On any host, a page shows that it runs the software by linking to this oEmbed endpoint or,
    # if there is none, by a title that matches `author_in_title`.
    oembed_path: str | None = None
    # The rest are regular expressions.
    shell_title: str | None = None  # Like the site's name, such a title marks an empty shell.
    boilerplate: str | None = None  # It is removed from the page's title and description.
    placeholder_image: str | None = None  # An image with such a URL is never the thumbnail.
    author_in_title: str | None = None  # Its first group is the author.
    blocked_url: str | None = None  # A redirect to such a URL is an interstitial.
    gone_url: str | None = None  # A redirect to such a URL means that the item is gone.
    shell_means: Cause = Cause.INTERSTITIAL  # This is the answer if there is only a shell.


class SiteItem(Struct, frozen=True):
    """A URL that matches one of a site's forms, and so names an item such as a video or a post."""

    site: Site
    form: Form
    url: str
    # It has the form's groups and arguments, `url`, `origin`, `host`, `path` (without its final
    # slash), `slash` (that slash, if there was one) and `query` (with its question mark).
    parts: dict[str, str]
    query: dict[str, str]  # The values are decoded.

    def __getitem__(self, part: str) -> str:
        return self.parts[part]

    def format(self, template: str) -> str:
        return template.format_map(self.parts)
