"""Release 0.1.0 stored a watch under the URL as it was given, which need not be canonical."""

import shutil
import sqlite3
from contextlib import closing

from tests.frontends.watch.support import Events
from tests.support.farm import Farm
from tests.support.waiting import wait_until
from tests.upgrade.test_from_0_1_0 import STORED
from tests.workers.sites.conftest import SitesWeb
from unfurld.frontends.watch.stores.base import page_id, slot_of

SHORT, API = "https://youtu.be/aB3_-aB3_-a?si=x", "https://www.youtube.com/oembed"
BAD_WRAPPER = "https://www.google.com/url?q=oars"  # No new watch can be made for it.
KEY = {"key": "blog-secret"}


def store_as_the_release_did(path, urls):
    shutil.copy(STORED / "watches.sqlite", path)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("DELETE FROM pages; DELETE FROM wishes")
        for url in urls:
            page = page_id(url)
            row = page, url, slot_of(page)
            database.execute("INSERT INTO pages (id, url, slot, due_at) VALUES (?, ?, ?, 0)", row)
            database.execute("INSERT INTO wishes VALUES (?, 'key:blog', 1, 1e999)", [page])


def test_a_watch_under_an_old_spelling_is_listed_refreshed_streamed_and_deleted(tmp_path):
    (tmp_path / "state").mkdir(0o700)
    store_as_the_release_did(tmp_path / "state/watches.sqlite", [SHORT, BAD_WRAPPER])

    def listed():
        return {watch["url"] for watch in farm.get("/1/watch", **KEY).json["watches"]}

    with closing(SitesWeb(tmp_path)) as web:
        web.json(API, {"type": "link", "title": "Lambing"})
        config = (STORED / "unfurld.toml").read_text() + web.config
        farm = Farm(tmp_path, config=config + "[watch]\nmin_interval_seconds = 1", env=web.env)
        try:
            assert listed() == {SHORT, BAD_WRAPPER}
            wait_until(lambda: farm.get("/1/watch", url=SHORT, **KEY).json["refreshed_at"])

            # The stream asks for an hourly refresh, so only the stored watch can find the change.
            with closing(Events(farm, [SHORT], KEY)) as events:
                assert events.title == "Lambing"
                web.json(API, {"type": "link", "title": "Shearing"})
                assert "Shearing" in str(events.next())

            for url in SHORT, BAD_WRAPPER:
                assert farm.request("DELETE", "/1/watch", url=url, **KEY).status == 204
            assert listed() == set()
        finally:
            farm.stop()
