"""Dailymotion. Our own player needs the id of one that the operator has made there."""

from unfurld.sites.model import ApiClient, Form, Player, Site, SiteItem, SiteOptions, Summary
from unfurld.sites.sources import OEmbed

_ID = r"(?P<id>[xk][0-9A-Za-z]{2,30})(?:_[^/]*)?"
_VIDEO = "https://www.dailymotion.com/video/{id}"


def _player(item: SiteItem, settings: SiteOptions) -> Summary:
    if not (name := settings.dailymotion_player):
        return Summary()
    src = f"https://geo.dailymotion.com/player/{name}.html?video={item['id']}"
    return Summary(player=Player(src))


async def _ask(item: SiteItem, client: ApiClient) -> Summary | None:
    name = client.settings.dailymotion_player
    endpoint = "https://www.dailymotion.com/services/oembed" + (f"?player={name}" if name else "")
    return await OEmbed(endpoint, _VIDEO)(item, client)


DAILYMOTION = Site(
    name="Dailymotion",
    home="https://www.dailymotion.com",
    hosts=("dailymotion.com", "dai.ly"),
    forms=(
        Form(rf"dai\.ly/{_ID}", url=_VIDEO),
        Form(f"/(?:embed/)?video/{_ID}", api=_ask, from_url=_player, url_is_enough=True),
    ),
    example="https://www.dailymotion.com/video/x84sh87",
    embed="video",
    schemes=("*.dailymotion.com/video/*", "dai.ly/*"),
    controls={"geo.dailymotion.com": (None, "startTime={}")},
)
