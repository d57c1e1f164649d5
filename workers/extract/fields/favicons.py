"""Rules for the favicon that a page declares."""

from unfurld.workers.extract.dom import attribute
from unfurld.workers.extract.page import Page
from unfurld.workers.extract.rules import Field, Rule


def _icons(page: Page) -> list[str]:
    """SVG icons rank last, because some clients cannot show them and they have no pixel size."""
    bitmaps: list[str] = []
    vectors: list[str] = []
    for link in page.links.get("icon", ()):
        href = link.attr("href") or ""
        (vectors if "svg" in href or "svg" in (link.attr("type") or "") else bitmaps).append(href)
    return (bitmaps + vectors)[:30]


def _touch_icons(page: Page) -> list[str]:
    """A card does not index these links, because a page may have a dozen and seldom needs one."""
    links = page.tree.select("link[rel*=apple-touch-icon i]")[:30]
    return [attribute(link, "href") for link in links]


FAVICON = Field(
    "favicon",
    clean=Page.resolve,
    rules=(Rule("link:icon", _icons), Rule("link:apple-touch-icon", _touch_icons)),
)
