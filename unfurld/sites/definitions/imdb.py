"""IMDb. Its `og:description` has only the length and the rating."""

import json
from typing import TYPE_CHECKING

from unfurld.sites.model import Form, Markup, Site, SiteItem, Summary
from unfurld.sites.sources import attribute_of, dig, text_of

if TYPE_CHECKING:
    from turbohtml import Document


def _read_plot(_item: SiteItem, page: Document) -> Summary:
    try:
        data = json.loads(text_of(page, "script[type='application/ld+json']") or "{}")
    except ValueError, RecursionError:
        data = None
    plot = dig(data, "description")
    described = attribute_of(page, "meta[name='description']", "content")
    return Summary(description=Markup(plot) if plot else described)


IMDB = Site(
    name="IMDb",
    home="https://www.imdb.com/",
    hosts=("imdb.com", "m.imdb.com"),
    forms=(Form(r"/(?:[a-z-]{2,5}/)?(?:title/tt|name/nm)\d+", from_page=_read_plot),),
    example="https://www.imdb.com/title/tt0111161/",
    canonical_host="www.imdb.com",
    drop=("ref_",),
)
