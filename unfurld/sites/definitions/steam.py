"""Steam. The API comes first, because an adult game's page is behind an age gate."""

from unfurld.sites.model import (
    PROBABLY_GONE,
    ApiClient,
    Form,
    Markup,
    Quota,
    Site,
    SiteItem,
    Summary,
)
from unfurld.sites.sources import dig


async def _ask(item: SiteItem, client: ApiClient) -> Summary | None:
    url = item.format("https://store.steampowered.com/api/appdetails?appids={id}")
    app = dig((await client.get(url)).json, item["id"])
    if dig(app, "success") is False:  # It is also false for a game not sold in this country.
        return PROBABLY_GONE
    if not (data := dig(app, "data")):
        return None
    return Summary(
        title=dig(data, "name"),
        description=Markup(dig(data, "short_description")),
        author=dig(data, "developers", 0),
        thumbnail=dig(data, "header_image"),
    )


STEAM = Site(
    name="Steam",
    home="https://store.steampowered.com/",
    hosts=("store.steampowered.com",),
    forms=(
        Form(r"/agecheck/app/(?P<id>\d+)", url="https://store.steampowered.com/app/{id}/"),
        Form(r"/app/(?P<id>\d+)(?:/[^/]*)?", api=_ask, api_is_enough=True),
    ),
    example="https://store.steampowered.com/app/620/Portal_2/",
    drop=("snr",),
    quota=Quota(200, 300),
    shell_title="Welcome to Steam|Site Error|Steam Store",
)
