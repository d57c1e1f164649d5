"""Figma. Its pages are shells, and its oEmbed answers 404 for a private file."""

from unfurld.sites.model import PROBABLY_PRIVATE, Form, Player, Site
from unfurld.sites.sources import NOT_FOUND, OEmbed, PlayerFromUrl

FIGMA = Site(
    name="Figma",
    home="https://www.figma.com/",
    hosts=("figma.com",),
    forms=(
        Form(
            "/(?:design|file|board|proto|slides|deck)/[0-9A-Za-z]{10,128}(?:/.*)?",
            api=OEmbed(
                "https://www.figma.com/api/oembed", errors=NOT_FOUND | {403: PROBABLY_PRIVATE}
            ),
            from_url=PlayerFromUrl(
                Player(
                    "https://www.figma.com/embed?embed_host=unfurld&url={quoted_url}", type="rich"
                )
            ),
        ),
    ),
    example="https://www.figma.com/file/LKQ4FJ4bTnCSjedbRpk931/Sample-File",
    canonical_host="www.figma.com",
    drop=("t",),
    embed="rich",
    boilerplate="^Created with Fig(?:ma|Jam)$",
)
