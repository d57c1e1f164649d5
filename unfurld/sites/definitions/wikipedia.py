"""Wikipedia. Its pages have no description tag, and an article's lead is the best summary."""

from typing import TYPE_CHECKING

from unfurld.sites.model import PROBABLY_GONE, ApiClient, Form, Site, SiteItem, Summary
from unfurld.sites.sources import dig

if TYPE_CHECKING:
    from turbohtml import Document

_LANGUAGE = "(?P<language>[a-z-]{2,12})"
_MAX_PICTURE_WIDTH = 2000
_MIN_LEAD_LENGTH = 20


async def _ask(item: SiteItem, client: ApiClient) -> Summary | None:
    title = item["title"].replace("/", "%2F")
    reply = await client.get(f"https://{item['host']}/api/rest_v1/page/summary/{title}")
    # Only articles have summaries, so the page decides whether a title exists.
    if reply.status == 404:
        return PROBABLY_GONE
    if not dig(data := reply.json, "extract"):
        return None
    width = dig(data, "originalimage", "width")
    size = (
        "originalimage" if isinstance(width, int) and width <= _MAX_PICTURE_WIDTH else "thumbnail"
    )
    return Summary(
        title=dig(data, "title"),
        description=dig(data, "extract"),
        thumbnail=dig(data, size, "source"),
    )


def _read_lead(_item: SiteItem, page: Document) -> Summary:
    page.remove("table, style, figure, sup.reference, #coordinates, .noprint")
    paragraphs = page.select(".mw-parser-output p") or page.select("p")
    texts = (paragraph.text.strip() for paragraph in paragraphs)
    return Summary(description=next((text for text in texts if len(text) > _MIN_LEAD_LENGTH), None))


WIKIPEDIA = Site(
    name="Wikipedia",
    home="https://www.wikipedia.org/",
    hosts=("*.wikipedia.org", "*.m.wikipedia.org"),
    forms=(
        Form(
            rf"{_LANGUAGE}\.m\.wikipedia\.org/wiki/.+", url="https://{language}.wikipedia.org{path}"
        ),
        Form("/wiki/[^/:]+:(?:FilePath|Redirect)/.+"),  # These only redirect, often to a file.
        Form("/wiki/(?P<title>.+)", api=_ask, api_is_enough=True, from_page=_read_lead),
    ),
    example="https://en.wikipedia.org/wiki/Earth",
    drop=("wprov",),
)
