"""A farm whose wall clock is stepped, as by NTP or by an operator."""

import os

import pytest

from tests.cache.test_farms import serving_tier, tiers, titled
from tests.support.waiting import wait_until

DAY = 86_400
SITECUSTOMIZE = """
import os, time
real_time = time.time
time.time = lambda: real_time() + int(os.readlink({link!r}))
"""


@pytest.fixture
def clock(tmp_path):
    """A function that sets the clock's offset, and the variables under which a farm follows it."""
    link = tmp_path / "offset"
    (tmp_path / "sitecustomize.py").write_text(SITECUSTOMIZE.format(link=str(link)))

    def set_offset(seconds):
        (new := tmp_path / "new").symlink_to(str(seconds))
        new.replace(link)  # A rename is atomic, so the farm never reads half a number.

    set_offset(0)
    return set_offset, {"PYTHONPATH": os.pathsep.join([str(tmp_path), os.getenv("PYTHONPATH", "")])}


@pytest.mark.parametrize("last_tier", ["sqlite", "redis"])
def test_force_purge_and_caching_work_after_each_step(start_farm, site, clock, request, last_tier):
    set_offset, env = clock
    url = request.getfixturevalue("redis_server").url if last_tier == "redis" else "sqlite://"
    config = "cache.force_interval_seconds = 0.01\n" + tiers(("memory://", ""), (url, ""))
    farm = start_farm(config=config, env=env, frontends=2)
    news = site.page(titled("First"), "/news")
    farm.oembed(news)

    def assert_cached(page, title):
        """Every frontend serves the title, and in time does so without asking the site."""

        def served_from_cache():
            before = site.hits(page)
            assert {farm.oembed(page)["title"] for _ in range(10)} == {title}
            return site.hits(page) == before

        wait_until(served_from_cache, 10, f"{title} to be cached")
        farm.command("tier", "memory", "--read", "off")
        wait_until(lambda: serving_tier(farm, page) == last_tier, 10, f"{title} in {last_tier}")
        assert farm.oembed(page)["title"] == title
        farm.command("tier", "memory", "--read", "on")

    for step, offset in enumerate([-DAY, 0, DAY, 0]):
        set_offset(offset)

        site.page(titled(f"Forced {step}"), "/news")
        assert farm.oembed(news, force="true")["title"] == f"Forced {step}"
        assert_cached(news, f"Forced {step}")

        site.page(titled(f"Purged {step}"), "/news")
        farm.command("purge", news)
        assert_cached(news, f"Purged {step}")

        assert_cached(site.page(titled(f"New {step}")), f"New {step}")
    assert "Traceback" not in farm.log.read_text()
