"""OpenStreetMap. The view is in the URL's fragment, so frontends make that map for each caller."""

import math
import re
from typing import Any

from unfurld.sites.model import Form, Player, Site, SiteItem, Summary
from unfurld.sites.sources import Combined, JsonApi, dig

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


def _marker(item: SiteItem) -> str | None:
    return item.format("{mlat},{mlon}") if "mlat" in item.parts else None


def _view(item: SiteItem, fragment: str) -> Player | None:
    if not (view := _VIEW.search(fragment)):
        return None
    return _map(_around(int(view[1]), float(view[2]), float(view[3])), _marker(item))


def _marked_map(item: SiteItem, _settings: object) -> Summary:
    box = _around(_MARKER_ZOOM, float(item["mlat"]), float(item["mlon"]))
    return Summary(title=item.format("Map of {mlat}, {mlon}"), player=_map(box, _marker(item)))


_ELEMENT = "https://api.openstreetmap.org/api/0.6/{kind}/{id}"


def _element(data: Any) -> Summary | None:
    if not (element := dig(data, "elements", 0)):
        return None
    unnamed = f"{dig(element, 'type') or 'Node'} {dig(element, 'id')}".capitalize()
    return Summary(
        title=dig(element, "tags", "name") or unnamed,
        description=dig(element, "tags", "description"),
        player=_nodes(data).player,
    )


def _nodes(data: Any) -> Summary:
    """Map one node with a marker, and several by their bounding box."""
    elements = dig(data, "elements")
    pairs = [(dig(e, "lat"), dig(e, "lon")) for e in elements] if type(elements) is list else []
    points = [p for p in pairs if all(isinstance(n, int | float) and abs(n) <= 180 for n in p)]
    if len(points) == 1:
        return Summary(player=_map(_around(_MARKER_ZOOM, *points[0]), "{},{}".format(*points[0])))
    if not points:
        return Summary()
    latitudes, longitudes = zip(*points, strict=True)
    box = min(longitudes), min(latitudes), max(longitudes), max(latitudes)
    return Summary(player=_map(box, None))


_API = JsonApi(_ELEMENT + ".json", _element)
# Only the full reply has a way's nodes, and for a long way it is too large to read.
_WAY_API = Combined(_API, JsonApi(_ELEMENT + "/full.json", _nodes, {}))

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
            "/",
            from_url=lambda *_: Summary(title="OpenStreetMap"),
            from_fragment=_view,
            url_is_enough=True,
        ),
        Form(r"/(?P<kind>node|relation)/(?P<id>\d+)", api=_API, api_is_enough=True),
        Form(r"/(?P<kind>way)/(?P<id>\d+)", api=_WAY_API, api_is_enough=True),
    ),
    example="https://www.openstreetmap.org/way/5013364",
    canonical_host="www.openstreetmap.org",
    embed="rich",
    schemes=("openstreetmap.org/*",),
    boilerplate="^OpenStreetMap is a map of the world.*",
)
