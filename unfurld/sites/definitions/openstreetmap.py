"""OpenStreetMap. The view is in the URL's fragment, so frontends make that map for each caller."""

import math
import re

from unfurld.sites.model import GONE, Client, Form, Item, Player, Site, Summary
from unfurld.sites.sources import dig

_NUMBER = r"-?\d{1,3}(?:\.\d+)?"
_VIEW = re.compile(rf"(?:^|&)map=(\d{{1,2}})(?:\.\d+)?/({_NUMBER})/({_NUMBER})", re.ASCII)
_WIDTH, _HEIGHT, _TILE_PIXELS = 640, 400, 256
_MARKER_ZOOM = 16


def _map(box: tuple[float, float, float, float], marker: str | None) -> Player:
    """`box` is west, south, east and north."""
    query = "bbox=" + ",".join(f"{edge:.5f}" for edge in box)
    query += f"&marker={marker}" if marker else ""
    return Player(
        f"https://www.openstreetmap.org/export/embed.html?{query}", _WIDTH, _HEIGHT, "rich"
    )


def _around(zoom: int, latitude: float, longitude: float) -> tuple[float, float, float, float]:
    degrees_per_pixel = 360 / 2**zoom / _TILE_PIXELS
    across = degrees_per_pixel * _WIDTH / 2
    # In the Mercator projection, a pixel covers less latitude nearer to the poles.
    up = degrees_per_pixel * _HEIGHT / 2 * abs(math.cos(math.radians(latitude)))
    return longitude - across, max(latitude - up, -90), longitude + across, min(latitude + up, 90)


def _marker(item: Item) -> str | None:
    return item.format("{mlat},{mlon}") if "mlat" in item.parts else None


def _view(item: Item, fragment: str) -> Player | None:
    if not (view := _VIEW.search(fragment)):
        return None
    return _map(_around(int(view[1]), float(view[2]), float(view[3])), _marker(item))


def _marked_map(item: Item, _settings: object) -> Summary:
    box = _around(_MARKER_ZOOM, float(item["mlat"]), float(item["mlon"]))
    return Summary(title=item.format("Map of {mlat}, {mlon}"), player=_map(box, _marker(item)))


async def _ask(item: Item, client: Client) -> Summary | None:
    # Only the full reply for a way has the nodes that give its position.
    url = item.format("https://api.openstreetmap.org/api/0.6/{kind}/{id}")
    reply = await client.get(url + ("/full.json" if item["kind"] == "way" else ".json"))
    if reply.status in (404, 410):
        return GONE
    if not isinstance(elements := dig(reply.json, "elements"), list):
        return None
    points = [(dig(each, "lat"), dig(each, "lon")) for each in elements if dig(each, "lat")]
    player = None
    if len(points) == 1:
        player = _map(_around(_MARKER_ZOOM, *points[0]), "{},{}".format(*map(float, points[0])))
    elif points:
        latitudes, longitudes = zip(*points, strict=True)
        player = _map((min(longitudes), min(latitudes), max(longitudes), max(latitudes)), None)
    element = next((each for each in elements if dig(each, "type") == item["kind"]), None)
    return Summary(
        title=dig(element or dig(elements, 0), "tags", "name")
        or f"{item['kind'].title()} {item['id']}",
        description=dig(element, "tags", "description"),
        player=player,
    )


OPENSTREETMAP = Site(
    name="OpenStreetMap",
    home="https://www.openstreetmap.org/",
    hosts=("openstreetmap.org", "osm.org"),
    forms=(
        Form(
            "/",
            {"mlat": _NUMBER, "mlon": _NUMBER},
            from_url=_marked_map,
            from_fragment=_view,
            url_is_enough=True,
        ),
        Form(
            "/", from_url=lambda *_: Summary(title="Map"), from_fragment=_view, url_is_enough=True
        ),
        Form(r"/(?P<kind>node|way|relation)/(?P<id>\d+)", api=_ask, api_is_enough=True),
    ),
    example="https://www.openstreetmap.org/way/5013364",
    canonical_host="www.openstreetmap.org",
    embed="rich",
    schemes=("openstreetmap.org/*",),
    boilerplate="^OpenStreetMap is a map of the world.*",
)
