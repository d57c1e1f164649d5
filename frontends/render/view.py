"""A view model: a record adapted to one caller's URL and options, for any endpoint to render."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta, timezone

from unfurld.frontends.access.signed_urls import Signer
from unfurld.frontends.render.options import ImageOptions, RenderOptions
from unfurld.frontends.render.text import site_name_from_host, truncate_chars, truncate_words
from unfurld.frontends.resolve.lookup import Resolved
from unfurld.records import Article, Author, Card
from unfurld.urls import Target, host_of, link_for, origin_of

_NO_ARTICLE = Article()
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class RecordView:
    def __init__(
        self,
        original_url: str,
        target: Target,
        resolved: Resolved,
        options: RenderOptions,
        signer: Signer | None = None,
    ) -> None:
        self.original_url, self.target, self.options = original_url, target, options
        self.resolved, self.signer = resolved, signer
        self.record = record = resolved.record
        self.article = record.article or _NO_ARTICLE
        self.url = link_for(target, record.url, resolved.redirects.hops)
        self.provider_name = record.card.site_name or site_name_from_host(host_of(record.url))
        self.provider_url = record.card.site_url or origin_of(record.url)

    @property
    def favicon_url(self) -> str | None:
        url = self.record.card.favicon_url
        return url and self.image_url(url, resized=False)

    def shorten(self, description: str | None) -> str | None:
        if not description:
            return None
        if self.options.chars:
            return truncate_chars(description, self.options.chars)
        return truncate_words(description, self.options.words)

    def image_url(self, url: str, resized: bool = True) -> str:
        """Return a signed `/1/display` URL if the caller wants images proxied, or else `url`."""
        images = self.options.images
        if images is None:
            return url
        return self._display_url(url, images if resized else ImageOptions()) or url

    def _display_url(self, url: str, images: ImageOptions) -> str | None:
        path = "/1/display" if images.method == "plain" else f"/1/display/{images.method}"
        page_origin = origin_of(self.record.url)
        arguments = {
            "url": url,
            "width": images.width,
            "height": images.height,
            "grow": images.grow and "true",
            "color": images.color,
            "errorurl": images.error_url,
            # A host that forbids hotlinking serves an image only to the site that shows it.
            "referer": page_origin if origin_of(url) != page_origin else None,
        }
        return self.signed_url(path, arguments)

    @property
    def screenshot_url(self) -> str | None:
        """The screenshot is taken only when this URL is first requested."""
        if not self.options.screenshot or self.record.kind != "html":
            return None
        fragment = self.target.fragment
        return self.signed_url(
            "/1/screenshot", {"url": self.target.url + (fragment and f"#{fragment}")}
        )

    def signed_url(self, path: str, arguments: Mapping[str, object]) -> str | None:
        """Return None if there is no farm to serve the URL, as in `unfurld get`.

        The options hold the key's name and the caller's origin only if they ask for such URLs.
        """
        if self.signer is None:
            return None
        return self.signer.signed_url(path, self.options.key_name, arguments, self.options.origin)


def published_at(part: Card | Article) -> datetime | None:
    """Return the time in the page's own zone. It is naive if the page gave no zone."""
    if part.published is None:
        return None
    moment = _EPOCH + timedelta(milliseconds=part.published)
    if part.offset is None:
        return moment.replace(tzinfo=None)
    return moment.astimezone(timezone(timedelta(milliseconds=part.offset)))


def author_names(authors: list[Author]) -> str | None:
    return ", ".join([author.name for author in authors]) or None
