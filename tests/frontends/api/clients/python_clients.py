"""Prints what PyPI's embedly and micawber make of a farm."""

import json
import os

from embedly import Embedly
from micawber import Provider, ProviderRegistry
from micawber.exceptions import ProviderException

page, player, missing = (os.environ[name] for name in ("PAGE", "PLAYER", "MISSING"))
client = Embedly("K")
registry = ProviderRegistry()
registry.register(r"https?://.+", Provider("http://127.0.0.1/1/oembed", key="K"))

results = {
    "asked": page,
    "oembed": client.oembed(player, maxwidth=500, autoplay=True).data,
    "extract": [item.data for item in client.extract([page, missing])],
    "preview": client.preview(page).data,
    "objectify": client.objectify(page).data,
    "missing": client.objectify(missing).data,
    "wrong_key": Embedly("wrong").oembed(page).data,
    "supported": [client.is_supported(url) for url in (player, page)],
    "micawber": registry.request(player, maxwidth=500),
    "micawber_text": registry.parse_text(f"Watch this:\n{player}"),
}
try:
    registry.request(missing)
except ProviderException as error:
    results["micawber_missing"] = type(error).__name__
print(json.dumps(results))
