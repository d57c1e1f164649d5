"""The contract that every watch store must meet."""

import asyncio
import time

import pytest

from tests.frontends.watch.support import claim_due
from unfurld.errors import Failure
from unfurld.frontends.watch.stores import open_store
from unfurld.frontends.watch.stores.base import (
    RefreshResult,
    Snapshot,
    Watch,
    assigned_slots,
    page_id,
    slot_of,
)
from unfurld.settings import Settings
from unfurld.settings.watch import WatchSettings

ALL = assigned_slots(0, 1)
URL = "http://127.0.0.1/$wishes.a?b='\"%C3%A9"


def urls(count):
    return [f"http://127.0.0.1/{number}" for number in range(count)]


def from_now(seconds):
    return time.time() + seconds


@pytest.fixture
async def stores(store_url, tmp_path):
    """Three connections to one empty store."""
    settings = Settings(watch=WatchSettings(store=store_url))
    stores = [open_store(settings, tmp_path) for _ in range(3)]
    yield stores
    for store in stores:
        await store.close()


@pytest.fixture
def store(stores):
    return stores[0]


async def test_a_watch_is_put_changed_and_deleted_for_its_owner_alone(store):
    await store.put("", Watch(URL, 60), 5)
    await store.put("other", Watch(URL, 70), 5)
    await store.put("", Watch(URL, 80), 1)
    assert await store.list_watches("", "", 9) == [Watch(URL, 80)]

    for _ in range(2):
        await store.delete("", URL)

    assert await store.get("", URL) is None
    assert (await store.get("other", URL))[0] == Watch(URL, 70)
    assert [claim.interval for claim in await claim_due(store, ALL, 9, from_now(60))] == [70]


async def test_a_listing_resumes_after_its_cursor(store):
    for url in urls(5):
        await store.put("a", Watch(url, 60), None)

    first = await store.list_watches("a", "", 3)
    rest = await store.list_watches("a", page_id(first[-1].url), 3)

    assert (len(first), sorted(watch.url for watch in first + rest)) == (3, urls(5))


async def test_a_quota_is_exact_under_concurrent_puts(stores):
    puts = [stores[n % 3].put("a", Watch(url, 60), 7) for n, url in enumerate(urls(24))]
    results = await asyncio.gather(*puts, return_exceptions=True)
    assert sorted(result.status if result else 200 for result in results) == [200] * 7 + [403] * 17

    await stores[0].delete("a", urls(24)[results.index(None)])
    with pytest.raises(Failure, match="quota of 6"):
        await stores[0].put("a", Watch(URL, 60), 6)
    await asyncio.gather(*(store.put("a", Watch(URL, 60), 7) for store in stores))
    assert len(await stores[0].list_watches("a", "", 99)) == 7


async def test_racing_changes_leave_the_schedule_in_step_with_the_watches(stores):
    for url in urls(10):
        put, other = Watch(url, 60), Watch(url, 70)
        await asyncio.gather(
            stores[0].put("a", put, 99), stores[1].delete("a", url), stores[2].put("a", other, 99)
        )

    claims = await claim_due(stores[0], ALL, 99, from_now(60))
    watches = await stores[0].list_watches("a", "", 99)
    assert {Watch(claim.url, claim.interval) for claim in claims} == set(watches)


async def test_slots_divide_the_pages_and_concurrent_claims_never_overlap(stores):
    for url in urls(30):
        await stores[0].put("a", Watch(url, 60), None)

    mine = [
        claim.url for claim in await claim_due(stores[0], assigned_slots(1, 3), 99, from_now(60))
    ]
    others = await asyncio.gather(*(claim_due(store, ALL, 99, from_now(60)) for store in stores))

    assert set(mine) == {url for url in urls(30) if slot_of(page_id(url)) % 3 == 1}
    assert sorted(mine + [claim.url for each in others for claim in each]) == sorted(urls(30))


async def test_the_most_overdue_pages_are_claimed_first(store):
    for age, url in enumerate(urls(9)):
        await store.subscribe([Watch(url, 60)], from_now(60), from_now(-age))

    assert {claim.url for claim in await claim_due(store, ALL, 3, from_now(60))} == set(
        urls(9)[-3:]
    )


async def test_an_expired_lease_is_claimed_again_and_its_old_holder_is_ignored(store):
    await store.put("a", Watch(URL, 60), None)
    (expired,) = await claim_due(store, ALL, 9, from_now(-1))
    (current,) = await claim_due(store, ALL, 9, from_now(600))

    await store.release([RefreshResult(claim=expired, interval_factor=0, min_delay=0)])
    await store.delete("a", URL)
    await store.put("a", Watch(URL, 1), None)
    assert await claim_due(store, ALL, 9, from_now(60)) == []

    await store.release([RefreshResult(claim=current, interval_factor=0, min_delay=0, error="dns")])
    (again,) = await claim_due(store, ALL, 9, from_now(60))
    assert (again.failures, (await store.get("a", URL))[1].error) == (1, "dns")


async def test_the_next_refresh_follows_the_shortest_active_subscription(store):
    await store.put("a", Watch(URL, 9000), None)
    (claim,) = await claim_due(store, ALL, 9, from_now(60))
    await store.put("b", Watch(URL, 500), None)
    await store.subscribe([Watch(URL, 1)], from_now(-1), None)

    await store.release([RefreshResult(claim=claim, interval_factor=1.1, min_delay=0)])

    _, progress = await store.get("a", URL)
    assert progress.due_at - progress.refreshed_at == pytest.approx(550, abs=0.1)


async def test_an_expired_subscription_is_not_refreshed(store):
    await store.subscribe([Watch(URL, 60)], from_now(-1), from_now(-1))

    assert await claim_due(store, ALL, 9, from_now(-1)) == []
    assert await store.subscribed([URL]) == []


async def test_a_heartbeat_returns_the_running_schedulers(store):
    await store.put("a", Watch(URL, 60), None)
    for name in "cba":
        await store.heartbeat(name, from_now(60))

    assert await store.heartbeat("b", 0) == ["a", "c"]


async def test_only_a_newer_snapshot_of_a_subscribed_url_is_kept(store):
    final_url, other = urls(2)
    await store.subscribe([Watch(URL, 60)], from_now(60), None)
    now = time.time()
    snapshot = Snapshot(URL, final_url, now, "policy", b"\x00new")

    await store.publish([snapshot, Snapshot(other, other, now, "policy", b"other")])
    await store.publish([Snapshot(URL, final_url, now - 1, "policy", b"old")])
    await store.subscribe([Watch(URL, 60)], from_now(60), None)

    assert await store.subscribed([final_url, other]) == await store.subscribed([URL]) == [snapshot]
    assert await store.changed_since({URL: 0, other: 0}) == [snapshot]
    assert await store.changed_since({URL: now}) == await store.changed_since({}) == []


async def test_due_pages_name_their_keys_and_can_be_read_from_either_end(store):
    await store.put("a:b", Watch(URL, 60), None)
    await store.subscribe([Watch(URL, 60)], from_now(60), None, "c:d")
    for age, url in enumerate(urls(3), 1):
        await store.subscribe([Watch(url, 60)], from_now(60), from_now(-age))

    (oldest,), (newest,) = await store.due(ALL, 1), await store.due(ALL, 1, newest=True)

    assert (oldest.url, oldest.owners) == (urls(3)[-1], [""])
    assert (newest.url, sorted(newest.owners)) == (URL, ["a:b", "c:d"])


async def test_only_its_holder_renews_a_lease(store):
    await store.put("a", Watch(URL, 60), None)
    (former,) = await store.claim([URL], from_now(-1))
    (current,) = await store.claim([URL], from_now(-1))

    await store.renew([former], from_now(60))
    assert await store.due(ALL, 9)
    await store.renew([current], from_now(60))
    assert await store.claim([URL], from_now(60)) == []


async def test_after_a_step_back_every_wait_starts_again_from_now(store, monkeypatch):
    waiting, leased, live = urls(3)
    real_time = time.time
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: real_time() + 86_400)
        for url in waiting, leased, URL:
            await store.put("a", Watch(url, 60), None)
        await store.claim([leased], from_now(40))
        (claim,) = await store.claim([waiting], from_now(40))
        await store.release([RefreshResult(claim, 1, min_delay=5000, error="origin")])
        await store.subscribe([Watch(live, 60)], from_now(30), from_now(0))
        await store.heartbeat("dead", from_now(30))

    for _ in range(2):
        await store.correct_future_times(from_now(0))

    for url, wait in (waiting, 5000), (leased, 40):
        assert (await store.get("a", url))[1].due_at == pytest.approx(from_now(wait), abs=15)
    assert [claim.url for claim in await store.claim([URL, live], from_now(60))] == [URL]
    assert await store.heartbeat("new", from_now(30)) == ["new"]


async def test_a_snapshot_from_the_future_does_not_block_later_ones(store):
    await store.subscribe([Watch(URL, 60)], from_now(60), None)
    tomorrow, snapshot = from_now(86_400), Snapshot(URL, URL, from_now(0), "policy", b"later")

    await store.publish([Snapshot(URL, URL, tomorrow, "policy", b"earlier")])
    await store.publish([snapshot])

    assert await store.changed_since({URL: tomorrow, urls(1)[0]: 0}) == [snapshot]
