import sys

import msgspec
import pytest

from tests.cache.conftest import entry, look, new_key, settings_for
from tests.support.waiting import eventually
from unfurld.cache.tiers import effective_tiers
from unfurld.errors import OperatorError

OWN_TIER = """
from unfurld.cache.tiers.base import Tier

KEPT = {}

class Shoebox(Tier):
    async def get(self, keys):
        return [KEPT.get(key) for key in keys]

    async def put(self, items):
        KEPT.update((item.key, item.data) for item in items)

    async def delete(self, keys):
        for key in keys:
            KEPT.pop(key, None)

    async def close(self):
        pass
"""


@pytest.mark.parametrize(
    ("tiers", "message"),
    [
        (["couchbase://u:hunter2@127.0.0.1"], "couchbase:// is of no known kind"),
        (["u:hunter2@127.0.0.1"], "no known kind"),
        (["redis"], "malformed"),
        (["redis://"], "malformed"),
        (["redis://:hunter2"], "malformed"),
        (["redis://:hunter2@127.0.0.1:70000"], "malformed"),
        (["redis://:hunter2@127.0.0.1/first"], "malformed"),
        (["redis://user:1/hunter2@127.0.0.1"], "percent-encode"),
        (["redis://user:1?hunter2@127.0.0.1"], "percent-encode"),
        (["redis://[::1"], "malformed"),
        (["sqlite://relative.db"], "sqlite:///PATH"),
        (["memcached://u:hunter2@127.0.0.1"], "no user or password"),
        (["sqlite://", "memory://"], "can only be first"),
        ([{"url": "memory://", "name": "a.b"}], "cannot be a name"),
        ([{"url": "memory://", "name": "a"}, {"url": "sqlite://", "name": "a"}], "two are named"),
    ],
)
def test_a_mistaken_tier_is_refused_without_showing_its_password(tiers, message):
    with pytest.raises(OperatorError, match=message) as error:
        settings_for(*tiers)

    assert "hunter2" not in str(error.value)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "emcache", None)

    with pytest.raises(OperatorError, match="memcached extra"):
        settings_for("memcached://127.0.0.1")


def test_names_are_unique_and_filling_in_defaults_twice_changes_nothing():
    settings = settings_for(
        "memory://",
        "redis://127.0.0.1",
        "redis://[::1]:7000/2",
        "redis+cluster://127.0.0.1:1,127.0.0.1:2",
        {"url": "sqlite:///tmp/a@b/x.db", "name": "memory"},
    )

    tiers = effective_tiers(settings)

    names = [tier.name for tier in tiers]
    assert names == ["memory-2", "redis", "redis-2", "redis-cluster", "memory"]
    assert effective_tiers(msgspec.structs.replace(settings, tiers=tiers)) == tiers


def test_a_durable_tier_leaves_pages_to_another_shared_tier_if_there_is_one():
    def kinds(*tiers):
        return set(effective_tiers(settings_for(*tiers))[-1].kinds)

    assert kinds("redis://127.0.0.1", "mongodb://127.0.0.1") == {"feed", "provider"}
    assert kinds("memory://", "mongodb://127.0.0.1") == {"feed", "provider", "page", "alias"}


async def test_another_package_can_add_a_tier(tmp_path, monkeypatch, open_coffer):
    (tmp_path / "shoebox.py").write_text(OWN_TIER)
    (metadata := tmp_path / "shoebox-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: shoebox\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[unfurld.tiers]\nshoebox = shoebox:Shoebox\n")
    monkeypatch.syspath_prepend(tmp_path)
    writer, reader = [await open_coffer("shoebox://", box=box, up=False) for box in "ab"]
    key, image = new_key(), entry(kind="image")

    writer.put(key, image)

    hit = await eventually(lambda: look(reader, key))
    assert (hit.entry, hit.tier) == (image, "shoebox")
