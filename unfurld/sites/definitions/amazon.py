"""Amazon, on any country's domain. A product's name and picture lie deep in the page's body."""

import re
from typing import TYPE_CHECKING

from unfurld.errors import Cause
from unfurld.sites.model import Form, Site, SiteItem, Summary
from unfurld.sites.sources import attribute_of, text_of

if TYPE_CHECKING:
    from turbohtml import Document


def _read_product(_item: SiteItem, page: Document) -> Summary:
    if page.select_one("form[action*='validateCaptcha']"):
        return Summary(error=Cause.INTERSTITIAL)
    # The second attribute is a JSON object whose keys are the URLs of smaller pictures.
    sizes = attribute_of(page, "img[data-a-dynamic-image]", "data-a-dynamic-image")
    smaller = re.search(r'"(https://[^"]+)"', sizes)
    return Summary(
        title=text_of(page, "#productTitle, #ebooksProductTitle"),
        thumbnail=attribute_of(page, "img[data-old-hires^='http']", "data-old-hires")
        or (smaller and smaller[1]),
    )


AMAZON = Site(
    name="Amazon",
    home="https://www.amazon.com/",
    hosts=("amazon.*", "smile.amazon.*"),
    forms=(
        Form(
            r"(?:smile\.)?(?P<domain>[^/]+)/(?:[^/]+/){0,3}(?:dp|gp/product|gp/aw/d)"
            r"/(?P<id>[0-9A-Z]{10})(?:/.*)?",
            url="https://www.{domain}/dp/{id}",
            from_page=_read_product,
        ),
    ),
    example="https://www.amazon.com/dp/0131103628",
    drop=(
        "qid",
        "crid",
        "keywords",
        "ref",
        "ref_",
        "sr",
        "sprefix",
        "dib",
        "dib_tag",
        "social_share",
    ),
    shell_title=r"Amazon(?:\.[a-z]{2,3}){1,2}|Robot Check",
)
