"""Tumblr. A post has two URLs, and oEmbed knows only the one on the blog's own host."""

import re
from typing import Any

from unfurld.sites.model import PROBABLY_GONE, PROBABLY_PRIVATE, Form, Site, Summary, widget
from unfurld.sites.sources import OEmbed


def _post(reply: dict[str, Any]) -> Summary:
    found = re.search(r'data-href="(https://embed\.tumblr\.com/[\w/:.-]+)"', str(reply.get("html")))
    return Summary(player=widget(found[1], 540, 600) if found else None)


_BLOG, _POST = "(?P<blog>[a-z0-9-]{1,40})", r"(?P<id>\d{1,24})(?:/[^/]*)?"
# A blog may turn embedding off, so a refusal does not prove that the post is gone.
_API = OEmbed(
    "https://www.tumblr.com/oembed/1.0",
    "https://{blog}.tumblr.com/post/{id}",
    {403: PROBABLY_PRIVATE, 404: PROBABLY_GONE},
    _post,
)

TUMBLR = Site(
    name="Tumblr",
    home="https://www.tumblr.com/",
    hosts=("tumblr.com", "*.tumblr.com"),
    forms=(
        Form(rf"{_BLOG}\.tumblr\.com/post/{_POST}", api=_API),
        Form(rf"tumblr\.com/(?!tagged/|search/)(?:blog/view/)?{_BLOG}/{_POST}", api=_API),
    ),
    example="https://staff.tumblr.com/post/699744158019190784",
    drop=("source",),
    embed="rich",
    schemes=("tumblr.com/*/*",),
    has_posts=True,
    boilerplate="^Tumblr is a place to express yourself.*",
    blocked_url="/privacy/consent|/safe-mode",
)
