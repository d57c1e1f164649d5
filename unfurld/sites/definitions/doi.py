"""DOIs. Many publishers block servers, but the DOI's own record is open."""

import re
from typing import Any

from unfurld.sites.model import PROBABLY_GONE, Form, Markup, Site, Summary
from unfurld.sites.sources import JsonApi, dig


def _first(value: Any) -> Any:
    """Some registration agencies send a list where others send a string."""
    return dig(value, 0) if isinstance(value, list) else value


def _name(author: Any) -> str:
    parts = (dig(author, part) for part in ("given", "family", "literal", "name"))
    return " ".join(part for part in parts if isinstance(part, str))


def _record(data: Any) -> Summary | None:
    if not (title := _first(dig(data, "title"))):
        return None
    # The abstract is JATS, whose tags are like HTML's but for their prefix.
    abstract = str(dig(data, "abstract") or "").replace("jats:", "")
    authors = dig(data, "author")
    return Summary(
        title=Markup(title),
        description=Markup(re.sub("<title>[^<]*</title>", " ", abstract)),
        author=", ".join(map(_name, authors[:5])) if isinstance(authors, list) else None,
        site_name=Markup(_first(dig(data, "container-title"))),
    )


_API = JsonApi(
    "https://doi.org{path}",
    _record,
    {404: PROBABLY_GONE},  # An agency that offers no such record sends 404 too.
    accept="application/vnd.citationstyles.csl+json",
)

DOI = Site(
    name="DOI",
    home="https://doi.org/",
    hosts=("doi.org", "dx.doi.org"),
    forms=(Form(r"/10\.[\d.]+(?:/|%2[Ff]).+", api=_API, leaves_site=True),),
    example="https://doi.org/10.1038/171737a0",
    canonical_host="doi.org",
    shell_title="Redirecting",
)
