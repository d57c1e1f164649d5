"""Bandcamp. It has no oEmbed, but its page names the player."""

import re
from typing import TYPE_CHECKING

from unfurld.sites.model import Form, Site, SiteItem, Summary, widget
from unfurld.sites.sources import attribute_of

if TYPE_CHECKING:
    from turbohtml import Document


def _player(_item: SiteItem, page: Document) -> Summary:
    src = attribute_of(page, "meta[property='og:video']", "content")
    is_player = re.fullmatch(r"https://bandcamp\.com/EmbeddedPlayer/[\w=/-]+", src, re.ASCII)
    height = 42 if "size=small" in src else 120
    return Summary(player=widget(src, 400, height) if is_player else None)


BANDCAMP = Site(
    name="Bandcamp",
    home="https://bandcamp.com/",
    hosts=("*.bandcamp.com",),
    forms=(Form("/(?:track|album)/[^/]+", from_page=_player),),
    example="https://c418.bandcamp.com/album/minecraft-volume-alpha",
    drop=("from",),
    embed="audio",
    schemes=("*.bandcamp.com/track/*", "*.bandcamp.com/album/*"),
    shell_title="Client Challenge",
)
