"""Where a page sends us on to: its oEmbed reply, or the page that it stands in for."""

import re

from unfurld.workers.extract.page import Page

_OEMBED_TYPES = ("application/json+oembed", "text/xml+oembed", "application/xml+oembed")
_REFRESH = re.compile(
    r"""\s*+(\d{0,6}+)[\d.]*+\s*+[;,]?+\s*+(?:url\s*+=\s*+)?+(?:"([^"]*)|'([^']*)|(.+))""",
    re.IGNORECASE | re.DOTALL,
)
_LONGEST_WAIT_SECONDS = 10
_MOVED = re.compile(r"redirect|moved|weiterleit|forwarding", re.IGNORECASE)


def oembed_url(page: Page) -> str | None:
    links = [
        (link.get("type", "").partition(";")[0].strip().lower(), link.get("href"))
        for link in page.tags("link")
    ]
    urls = (
        page.resolve(href) for wanted in _OEMBED_TYPES for kind, href in links if kind == wanted
    )
    return next(filter(None, urls), None)


def refresh(page: Page) -> tuple[int, str] | None:
    """The wait and the target of a meta refresh that leads promptly to another page."""
    found = _REFRESH.match(page.first("refresh") or "")
    if not found or (wait := int(found[1] or 0)) > _LONGEST_WAIT_SECONDS:
        return None
    url = page.resolve(found[2] or found[3] or found[4])
    return (wait, url) if url and url.partition("#")[0] != page.url else None


def stub_target(page: Page) -> str | None:
    """Where a fully parsed page leads, if it has nothing to show but the way there."""
    if not (found := refresh(page)):
        return None
    wait, url = found
    title = page.first("og:title")
    if title and page.first("og:description", "og:image") and not _MOVED.search(title):
        return None  # A page made for sharing: its tags are the card that its owner wants.
    return url if len(page.prose) < (2000 if wait <= 1 else 400) else None
