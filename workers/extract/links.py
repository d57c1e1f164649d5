"""Where a page sends us on to: its oEmbed reply, or the page that it stands in for."""

import re

from unfurld.urls import WEB_SCHEMES
from unfurld.workers.extract.page import Page
from unfurld.workers.providers.discovery import OEMBED_TYPES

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
    urls = (page.resolve(href) for wanted in OEMBED_TYPES for kind, href in links if kind == wanted)
    return next(filter(None, urls), None)


def refresh(page: Page) -> tuple[int, str] | None:
    """The wait and the target of a meta refresh that leads promptly to another page."""
    if not (found := parse_refresh(page.first("refresh") or _hidden_refresh(page))):
        return None
    url = page.resolve(found[1])
    return (found[0], url) if url and url.partition("#")[0] != page.url else None


def parse_refresh(content: str) -> tuple[int, str] | None:
    """The wait and the reference in a refresh tag or header, unless the wait is long."""
    found = _REFRESH.match(content)
    if not found or (wait := int(found[1] or 0)) > _LONGEST_WAIT_SECONDS:
        return None
    return wait, found[2] or found[3] or found[4] or ""


def _hidden_refresh(page: Page) -> str:
    """Shorteners such as t.co keep theirs in `noscript`, and have its target for a title."""
    is_stub = page.title_tag.startswith(WEB_SCHEMES) and b"refresh" in page.document.body[:1000]
    return f"0;{page.title_tag}" if is_stub else ""


def stub_target(page: Page) -> str | None:
    """Where a fully parsed page leads, if it has nothing to show but the way there."""
    if not (found := refresh(page)):
        return None
    wait, url = found
    title = page.first("og:title")
    if title and page.first("og:description", "og:image") and not _MOVED.search(title):
        return None  # A page made for sharing: its tags are the card that its owner wants.
    return url if len(page.prose) < (2000 if wait <= 1 else 400) else None
