"""Imgur. Its tags give the picture, and a removed picture redirects to a placeholder."""

import re
from typing import Any

from unfurld.sites.model import PROBABLY_GONE, PROBABLY_PRIVATE, Form, Markup, Site, Summary, widget
from unfurld.sites.sources import Errors, OEmbed

_RESERVED = "about|privacy|register|rules|search|signin|upload|emerald|random"
_ID = "(?P<id>[0-9A-Za-z]{5,8})"


def _post(reply: dict[str, Any]) -> Summary:
    """The title and the iframe's id are only in the blockquote."""
    html = str(reply.get("html"))
    title = re.search("<a [^<>]*>([^<]*)</a>", html)
    post = re.search(r'data-id="((?:a/)?\w+)"', html, re.ASCII)
    is_titled = title and not title[1].startswith("View post on")
    return Summary(
        title=Markup(title[1]) if title and is_titled else None,
        player=widget(f"https://imgur.com/{post[1]}/embed?pub=true", 540, 500) if post else None,
    )


def _form(pattern: str, url: str) -> Form:
    errors: Errors = {403: PROBABLY_PRIVATE, 404: PROBABLY_GONE}
    return Form(pattern, api=OEmbed("https://api.imgur.com/oembed.json", url, errors, _post))


IMGUR = Site(
    name="Imgur",
    home="https://imgur.com/",
    hosts=("imgur.com", "m.imgur.com", "i.imgur.com"),
    forms=(
        Form(r"/(?!removed\.)\w+\.(?:jpe?g|png|gif|webp)", is_image=True),
        _form(rf"/(?P<kind>a|gallery)/(?:[^/]*-)?{_ID}", "https://imgur.com/{kind}/{id}"),
        _form(rf"/(?!(?:{_RESERVED})$){_ID}", "https://imgur.com/{id}"),
    ),
    example="https://imgur.com/gallery/Sdc0Klc",
    embed="rich",
    schemes=("imgur.com/*",),
    shell_title="(?:Imgur: )?The magic of the Internet",
    boilerplate="^Discover (?:topics like .*)?the magic of the internet.*",
    gone_url=r"/removed\.png$|/error/404$",
)
