"""The New York Times. It blocks its pages, and its oEmbed calls the description `summary`."""

from typing import Any

from unfurld.sites.model import PROBABLY_GONE, Form, Site, Summary
from unfurld.sites.sources import OEmbed


def _article(reply: dict[str, Any]) -> Summary:
    author = str(reply.get("author_name") or "").removeprefix("By ")
    return Summary(description=reply.get("summary"), author=author)


NEW_YORK_TIMES = Site(
    name="The New York Times",
    home="https://www.nytimes.com/",
    hosts=("nytimes.com", "*.nytimes.com"),
    forms=(
        Form(
            r"/(?:[\w-]+/)?\d{4}/.+|/.+\.html|/recipes/.+",
            # The endpoint does not know every kind of article, so a served page overrules it.
            api=OEmbed(
                "https://www.nytimes.com/svc/oembed/json/",
                "https://{host}{path}",
                {404: PROBABLY_GONE},
                _article,
            ),
        ),
    ),
    example="https://www.nytimes.com/2016/11/09/us/politics/hillary-clinton-donald-trump-president.html",
    drop=("smid", "smtyp", "referringSource", "sgrp"),
    embed="rich",
)
