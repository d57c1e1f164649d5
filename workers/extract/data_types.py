"""The input and output types of the pure parsers of pages, files and provider replies."""

from enum import Enum

from msgspec import Struct

from unfurld.errors import Cause, Failure
from unfurld.records import Article, Card, Kind, Validators


class Document(Struct, frozen=True):
    """A fetched body, already decompressed. It may be truncated."""

    url: str
    content_type: str  # This is the header as it was sent, or "" if there was none.
    body: bytes
    redirected_from: tuple[str, ...] = ()  # These URLs led here, starting with the requested one.


class ImageCandidate(Struct, frozen=True):
    """An image that a document refers to. Neither its existence nor its size is verified."""

    url: str
    rule: str
    width: int | None = None
    height: int | None = None
    caption: str | None = None
    declared: bool = True  # It is named in metadata, and not merely shown in the body.
    measured: bool = False  # The size was read from the file itself.


class Interstitial(Enum):
    """A page that is served in place of the requested one. Error messages quote the value."""

    CHALLENGE = "a bot challenge"
    CONSENT = "a consent wall"
    AGE_GATE = "an age gate"
    LOGIN = "a login page"
    CONFIRMATION = "a page that asks for confirmation"
    BROWSER_NOTICE = "a notice that asks for JavaScript or for another browser"
    NOT_FOUND = 'a "not found" notice'

    def failure(self) -> Failure:
        message = f"The site answered with {self.value}, not the page"
        if self is Interstitial.BROWSER_NOTICE:
            return needs_browser(message)
        causes = {Interstitial.LOGIN: Cause.PRIVATE, Interstitial.NOT_FOUND: Cause.NOT_FOUND}
        return Failure(causes.get(self, Cause.INTERSTITIAL), message)


def needs_browser(reason: str) -> Failure:
    advice = "The page needs a browser: start unfurld with --browsers N to give it one"
    return Failure(Cause.NEEDS_BROWSER, f"{reason}. {advice}")


class Extraction(Struct, kw_only=True):
    """What a parser found. The pipeline probes the image candidates and makes a record of it."""

    card: Card
    kind: Kind = "html"
    article: Article | None = None
    candidates: list[ImageCandidate] = []  # These are possible thumbnails, best first.
    article_candidates: list[ImageCandidate] | None = None  # None means the same as `candidates`.
    oembed_url: str | None = None  # It comes from a `<link>` tag or a Link header.
    refresh_url: str | None = None  # This is the target of a page that only redirects.
    is_frame: bool = False  # The page shows `refresh_url` in a frame, and does not navigate to it.
    interstitial: Interstitial | None = None  # It is None if the real page's tags make a card.
    hides_content: bool = False  # The body is an interstitial, whatever the head declares.
    is_challenge: bool = False  # That interstitial is a bot challenge, which no browser may run.
    is_shell: bool = False  # See `Record.is_shell`.
    needs_body: bool = False  # Only the head was read, and the rest could improve the card.
    needs_byline: bool = False  # Only the head was read, and the body may have the author or date.
    declares_title: bool = False  # It is from metadata, not <title>, <h1> or a file name.
    guessed_favicon: bool = False  # The page names no favicon, so /favicon.ico is assumed.
    max_age: int | None = None
    validators: Validators | None = None
