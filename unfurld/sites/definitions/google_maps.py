"""Google Maps. Its pages say little, so the name and the position come from the URL."""

import re
from urllib.parse import unquote_plus, urlencode

from unfurld.sites.model import Form, Player, Site, SiteItem, Summary

_POSITION = re.compile(r"/@(-?[\d.]+,-?[\d.]+)(?:,(\d+)(?:\.\d+)?z)?", re.ASCII)


def _map(item: SiteItem, _settings: object) -> Summary:
    name = unquote_plus(item.parts.get("name", ""))
    name = name or item.query.get("q") or item.query.get("query", "")
    position = _POSITION.search(item["path"])
    centre, zoom = position.groups() if position else (item.query.get("ll"), item.query.get("z"))
    given = {"q": name, "ll": centre, "z": zoom, "output": "embed"}
    query = urlencode({key: value for key, value in given.items() if value}, safe=",")
    player = Player(f"https://maps.google.com/maps?{query}", 690, 400, "rich")
    return Summary(title=name or centre, player=player)


def _form(pattern: str, **arguments: str) -> Form:
    return Form(pattern, arguments, from_url=_map, url_is_enough=True)


GOOGLE_MAPS = Site(
    name="Google Maps",
    home="https://www.google.com/maps",
    hosts=("google.*", "maps.google.*"),
    forms=(
        _form("/maps/(?:place|search)/(?!data=)(?P<name>[^/@][^/]*)(?:/.*)?"),
        _form(r"/maps(?:/place/?|/search)?/@-?[\d.]+,-?[\d.].*"),
        _form(r"(?:[^/]+/maps(?:/place)?|maps\.[^/]+/)", q=".+"),
        _form("/maps/search", query=".+"),
    ),
    example="https://www.google.com/maps/place/Eiffel+Tower/@48.8583701,2.2944813,17z",
    drop=("entry", "g_ep", "g_st", "skid"),
    embed="rich",
    schemes=("google.com/maps*", "maps.google.com/*"),
    shell_title=r"Google \S+",  # The name of the service is translated.
    boilerplate="^Find local businesses, view maps.*",
    blocked_url="/sorry/",
)
