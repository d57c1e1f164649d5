"""Upgrades in place from what release 0.1.0 stored. Never regenerate these files with a later one.

That release was given three watches, once on SQLite and once on MongoDB, and signed four URLs.
"""

import io
import json
import shutil
import subprocess
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from PIL import Image

from tests.support.farm import UNFURLD, Farm
from tests.support.waiting import wait_until
from tests.support.web import Web

STORED = Path(__file__).with_name("release_0_1_0")
PAGE = "http://orchard.test/apples"
WATCHES = {"blog": {PAGE: 3600, "http://orchard.test/caf%C3%A9?a=1": 7200}, "chat": {PAGE: 600}}
PLAYER_TAGS = {"": "https://orchard.test/player", ":width": 640, ":height": 360}


@pytest.fixture
def upgrade(tmp_path):
    """Start today's farm on a copy of these files of the old state folder."""
    farms = []

    def start(files, *flags):
        (tmp_path / "state").mkdir(0o700)
        for name in files:
            shutil.copy(STORED / name, tmp_path / "state")
        config = (STORED / "unfurld.toml").read_text() + web.config
        farms.append(Farm(tmp_path, *flags, config=config + "[watch]\nmin_interval_seconds = 1"))
        return farms[-1]

    with closing(Web(tmp_path)) as web:
        web.image(path="http://orchard.test/photo.jpg?size=a%20b")
        tags = (f'<meta name="twitter:player{k}" content="{v}">' for k, v in PLAYER_TAGS.items())
        web.page(f"<title>Pears</title>{''.join(tags)}", PAGE)
        yield start
        for farm in farms:
            farm.stop()


def assert_watches_are_whole_and_refreshed(farm):
    for name, watches in WATCHES.items():
        listed = farm.get("/1/watch", key=f"{name}-secret").json["watches"]
        assert {watch["url"]: watch["interval"] for watch in listed} == watches

    def refreshed_at():
        return farm.get("/1/watch", url=PAGE, key="blog-secret").json["refreshed_at"]

    before = refreshed_at()
    assert before
    assert farm.request("PUT", "/1/watch", url=PAGE, interval=1, key="chat-secret").status == 200
    wait_until(lambda: refreshed_at() != before)
    assert farm.oembed(PAGE, key="blog-secret")["title"] == "Pears"


def test_watches_in_sqlite_and_signed_urls_survive(upgrade):
    farm, replies = upgrade(["watches.sqlite", "signing-secret"]), {}
    for name, url in json.loads((STORED / "signed_urls.json").read_text()).items():
        parts = urlsplit(url)
        replies[name] = farm.get(f"{parts.path}?{parts.query}", {"Host": parts.netloc})

    assert b"https://orchard.test/player" in replies.pop("frame").body
    sizes = {name: Image.open(io.BytesIO(reply.body)).size for name, reply in replies.items()}
    assert sizes == {"plain": (800, 420), "fill": (50, 40), "resize": (80, 42)}
    assert_watches_are_whole_and_refreshed(farm)


def test_watches_in_mongodb_survive_and_old_cache_entries_are_misses(mongo, upgrade):
    from bson import json_util

    url, stored = mongo.url(), json_util.loads((STORED / "mongodb.json").read_text())
    database = mongo.database(url)
    for name, collection in stored.items():
        if collection["indexes"]:
            database.command("createIndexes", name, indexes=collection["indexes"])
        if collection["documents"]:
            database[name].insert_many(collection["documents"])

    subprocess.run([*UNFURLD, "setup", "--tier", url], check=True)

    assert_watches_are_whole_and_refreshed(upgrade([], "--tier", url))
