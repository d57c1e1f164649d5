"""A setting that names one spelling of a link keeps its meaning, although links are rewritten."""

from contextlib import closing

import msgspec
import pytest

from tests.support.farm import Farm
from tests.support.waiting import wait_until
from tests.workers.sites.conftest import SitesWeb
from unfurld.settings import Settings
from unfurld.targets import checked_target

OLD, NEW = "https://twitter.com/ann/status/20", "https://x.com/ann/status/20"
STORY = "https://news.test/a"
WRAPPED = f"https://www.google.com/url?q={STORY}"
PROVIDER = {"name": "Own", "endpoint": "https://own.test/o", "schemes": ["https://twitter.com/*"]}


@pytest.mark.parametrize(
    ("config", "url", "expected"),
    [
        ({}, OLD, NEW),
        ({"fetch": {"deny_hosts": ["other.test"]}}, OLD, NEW),
        ({"fetch": {"deny_hosts": ["twitter.com"]}}, OLD, OLD),
        ({"fetch": {"deny_hosts": ["x.com"]}}, OLD, OLD),
        ({"fetch": {"allow_hosts": ["twitter.com"]}}, OLD, OLD),
        ({"fetch": {"allow_hosts": ["x.com"]}}, OLD, OLD),
        ({"fetch": {"allow_hosts": ["twitter.com", "x.com"]}}, OLD, NEW),
        ({"fetch": {"sites": [{"host": "twitter.com", "headers": {"A": "b"}}]}}, OLD, OLD),
        ({"embeds": {"providers": [PROVIDER]}}, OLD, OLD),
        ({"fetch": {"deny_hosts": ["*.google.com"]}}, WRAPPED, WRAPPED),
        ({"fetch": {"deny_hosts": ["news.test"]}}, WRAPPED, STORY),
        ({"fetch": {"deny_hosts": ["twitter.com"]}}, f"https://google.com/url?q={OLD}", OLD),
    ],
)
def test_a_link_keeps_a_spelling_that_the_settings_treat_differently(config, url, expected):
    assert checked_target(url, msgspec.convert(config, Settings)).url == expected


def test_a_farm_applies_its_settings_to_each_spelling_even_when_the_item_is_cached(tmp_path):
    listed = "https://l.facebook.com/l.php?u=https://news.test/a"
    (tmp_path / "list").write_text(listed)
    config = f"""
        deny_hosts = ["twitter.com", "*.google.com", "www.reddit.com"]
        phishing_lists = ["{tmp_path / "list"}"]
        [[embeds.providers]]
        name = "Own"
        endpoint = "https://own.test/oembed"
        schemes = ["https://youtu.be/*"]
    """
    with closing(SitesWeb(tmp_path)) as web:
        web.json("https://own.test/oembed", {"type": "link", "title": "Ours"})
        web.json("https://publish.x.com/oembed", {"type": "link"})
        allowed = STORY, NEW, "https://old.reddit.com/r/a/comments/b/c/"
        for url in allowed:
            web.page("<title>Oars</title>", url)
        short = web.redirect(WRAPPED, "https://short.test/a")
        farm = Farm(tmp_path, config=web.config + config, env=web.env)
        try:
            wait_until(lambda: farm.get("/1/oembed", url=STORY).status == 200)

            assert [farm.oembed(url)["title"] for url in allowed] == ["Oars"] * 3
            for url in OLD, WRAPPED, short:
                assert "deny_hosts" in farm.oembed(url)["error_message"]
            assert farm.extract(listed)["safe_type"] == "phishing"
            assert farm.oembed("https://youtu.be/aB3_-aB3_-a")["title"] == "Ours"
        finally:
            farm.stop()
