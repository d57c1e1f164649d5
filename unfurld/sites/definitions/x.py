"""X, formerly Twitter. oEmbed has the text, and only the page ever has the picture."""

import re
from typing import Any

from unfurld.sites.model import GONE, PRIVATE, ApiReply, Form, Site, Summary, widget
from unfurld.sites.sources import NOT_FOUND, OEmbed, PlayerFromUrl, quoted_text


def _forbidden(reply: ApiReply) -> Summary | None:
    """A JSON error means a protected or a suspended account. Any other means we are blocked."""
    if "error" not in reply.error:
        return None
    return PRIVATE if "not authorized" in str(reply.error["error"]).lower() else GONE


def _post(reply: dict[str, Any]) -> Summary:
    """The text ends with a link to the post's own picture, which says nothing to a reader."""
    html = re.sub(r"<a [^<>]*>pic\.(?:twitter|x)\.com/\w+</a>", "", str(reply.get("html")))
    return Summary(description=quoted_text({"html": html}))


_POST = r"/(?P<user>\w{1,20})(?:/web)?/status(?:es)?/(?P<id>\d{1,24})"

X = Site(
    name="X",
    home="https://x.com/",
    hosts=("x.com", "mobile.x.com", "twitter.com", "mobile.twitter.com", "m.twitter.com"),
    forms=(
        Form(
            _POST + r"(?:/(?:photo|video)/\d)?",
            url="https://x.com/{user}/status/{id}",
            api=OEmbed(
                "https://publish.x.com/oembed",
                "https://x.com{path}",
                NOT_FOUND | {403: _forbidden},
                _post,
            ),
            from_url=PlayerFromUrl(
                widget("https://platform.twitter.com/embed/Tweet.html?id={id}", 550, 600)
            ),
        ),
    ),
    example="https://x.com/jack/status/20",
    drop=("s", "t", "ref_src", "ref_url"),
    other_names=("Twitter",),
    embed="rich",
    has_posts=True,
    shell_title=r"JavaScript is not available\.?|X \(formerly Twitter\)|X\. It.s what.s .*",
    author_in_title=r"(.+) \(@\w+\) on (?:X|Twitter)",
)
