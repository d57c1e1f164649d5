"""Reads the place or the event that a page is about, from JSON-LD and Open Graph."""

from typing import Any

from unfurld.workers.extract.fields.dates import parse_date
from unfurld.workers.extract.fields.raw_metadata import drop_empty
from unfurld.workers.extract.json_ld import Node
from unfurld.workers.extract.page import Page
from unfurld.workers.extract.text import one_line

_PLACE_TYPES = tuple(
    "place business restaurant store shop hotel museum attraction park bakery pub library".split()
)
# This maps each of our address fields to its names in JSON-LD and in Open Graph.
_ADDRESS_FIELDS = {
    "street_address": ("streetAddress", "street-address"),
    "locality": ("addressLocality", "locality"),
    "region": ("addressRegion", "region"),
    "postal_code": ("postalCode", "postal-code"),
    "country_code": ("addressCountry", "country-name"),
}
_MAX_DEGREES = {"latitude": 90, "longitude": 180}


def place(page: Page) -> dict[str, Any]:
    data = page.json_ld
    venues = [venue for node in data.of_type("event") for venue in data.values(node, "location")]
    # On an article, a business is its publisher and not its subject.
    nodes = venues + ([] if data.articles else data.of_type(*_PLACE_TYPES))
    node: Node = next((node for node in nodes if isinstance(node, dict)), {})
    address: Any = next(data.values(node, "address"), {})
    address = address if isinstance(address, dict) else {"streetAddress": address}
    fields: dict[str, Any] = {}
    for name, (json_ld_key, og_key) in _ADDRESS_FIELDS.items():
        tags = f"og:{og_key}", f"og:{name}", f"business:contact_data:{name}"
        value = data.text(address, json_ld_key, "name") or page.first_meta(*tags)
        fields[name] = one_line(value, 200)
    for name, limit in _MAX_DEGREES.items():
        tags = f"place:location:{name}", f"og:{name}", name
        fields[name] = _degrees(data.text(node, "geo", name) or page.first_meta(*tags), limit)
    if not (fields := drop_empty(fields)):
        return {}
    title = one_line(data.text(node, "name") or page.first_meta("og:title"), 200)
    return drop_empty({"title": title, "url": page.resolve(data.text(node, "url"))}) | fields


def event(page: Page) -> dict[str, Any]:
    data = page.json_ld
    events = data.of_type("event", "festival")
    node = events[0] if events else {}
    if len({data.text(other, "name") for other in events}) > 1:
        return {}  # The page lists several events, so it is not about any one of them.
    start, end = (
        parse_date(data.text(node, f"{edge}Date") or page.first_meta(f"event:{edge}_time") or "")
        for edge in ("start", "end")
    )
    if not start:
        return {}
    return drop_empty(
        {
            "title": one_line(data.text(node, "name") or page.first_meta("og:title"), 400),
            "description": one_line(data.text(node, "description")),
            "start": start[0],
            "end": end and end[0],
            "offset": start[1],
        }
    )


def _degrees(text: str | None, limit: int) -> float | None:
    try:
        degrees = float((text or "").replace(",", "."))
    except ValueError:
        return None
    return degrees if abs(degrees) <= limit else None
