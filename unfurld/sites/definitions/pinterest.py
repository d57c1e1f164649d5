"""Pinterest, on any country's domain."""

from unfurld.sites.model import PROBABLY_GONE, Form, Player, Site
from unfurld.sites.sources import NOT_FOUND, OEmbed, PlayerFromUrl, prefer_page_picture

PINTEREST = Site(
    name="Pinterest",
    home="https://www.pinterest.com/",
    hosts=("pinterest.*", "*.pinterest.com"),
    forms=(
        Form(
            r"/pin/(?:[^/]*--)?(?P<id>\d{1,24})(?:/sent)?",
            url="https://www.pinterest.com/pin/{id}/",
            api=OEmbed(
                "https://www.pinterest.com/oembed.json",
                errors=NOT_FOUND | {400: PROBABLY_GONE},
                read=prefer_page_picture,
            ),
            from_url=PlayerFromUrl(
                Player("https://assets.pinterest.com/ext/embed.html?id={id}", 450, 660, "rich")
            ),
        ),
    ),
    example="https://www.pinterest.com/pin/99360735500167749/",
    drop=("invite_code", "sender", "sfo"),
    embed="rich",
    schemes=("*.pinterest.com/pin/*",),
    boilerplate=r"^.{0,30}This Pin was discovered by .*|^Discover (?:\(and save|recipes, home).*",
)
