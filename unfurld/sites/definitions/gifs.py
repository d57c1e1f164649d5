"""Giphy and Tenor, whose pages describe every GIF with the same slogan."""

from typing import Any

from unfurld.sites.model import PROBABLY_GONE, Form, Player, Site, Summary
from unfurld.sites.sources import OEmbed, PlayerFromUrl, prefer_page_picture

_ID = "(?P<id>[0-9A-Za-z]{8,40})"


def _giphy_title(reply: dict[str, Any]) -> Summary:
    return Summary(title=str(reply.get("title") or "").removesuffix(" - Find & Share on GIPHY"))


_GIPHY_ENDPOINT = "https://giphy.com/services/oembed"

GIPHY = Site(
    name="GIPHY",
    home="https://giphy.com/",
    hosts=("giphy.com", "*.giphy.com"),
    forms=(
        Form(
            rf"giphy\.com/(?:gifs|stickers|clips|embed)/(?:[^/]*-)?{_ID}",
            api=OEmbed(_GIPHY_ENDPOINT, errors={404: PROBABLY_GONE}, read=_giphy_title),
            from_url=PlayerFromUrl(Player("https://giphy.com/embed/{id}", 480, 360, "rich")),
        ),
        Form(
            rf"/media/(?:[^/]+/)?{_ID}/\w+\.(?:gif|webp)",
            api=OEmbed(
                _GIPHY_ENDPOINT, "https://giphy.com/gifs/{id}", {404: PROBABLY_GONE}, _giphy_title
            ),
            is_image=True,
        ),
    ),
    example="https://giphy.com/gifs/cant-hardly-wait-kW8mnYSNkUYKc",
    embed="photo",
    boilerplate="^Discover & share this .*| - Find & Share on GIPHY$",
)

TENOR = Site(
    name="Tenor",
    home="https://tenor.com/",
    hosts=("tenor.com",),
    forms=(
        # The endpoint may be retired like the rest of Tenor's API, so its 404 proves nothing.
        Form(
            r"/(?:[A-Za-z-]{2,6}/)?view/(?:[^/]*-)?\d+",
            api=OEmbed(
                "https://tenor.com/oembed", errors={404: PROBABLY_GONE}, read=prefer_page_picture
            ),
        ),
    ),
    example="https://tenor.com/view/rickroll-roll-rick-never-gonna-give-you-up-never-gonna-gif-22954713",
    embed="video",
    schemes=("tenor.com/view/*",),
    boilerplate=(
        "^Click to view the GIF$|^The perfect .* for your conversation.*| - Discover & Share GIFs$"
    ),
)
