"""Changes a watch by the outbox pattern, because its two documents may be on different shards.

The change is first written to `watches`, marked as pending. `propagate` then copies it to `pages`
and removes the mark. That step is idempotent, so a scheduler can repeat it after a crash.
"""

import itertools
import math
import random
import secrets
import time
from contextlib import suppress

from pymongo.errors import DuplicateKeyError

from unfurld.cache.drivers.mongodb import Database, Document
from unfurld.frontends.watch.stores.base import Watch, over_quota, page_id, watch_subscriber
from unfurld.frontends.watch.stores.mongodb_schemas import WATCHES, subscribe_update, unsubscribed

_RANDOM_SEAT_ATTEMPTS = 3


def watch_filter(owner: str, url: str) -> Document:
    return {"owner": owner, "_id": f"{page_id(url)} {owner}"}


async def stage_put(db: Database, owner: str, watch: Watch, quota: int | None) -> None:
    where, change = watch_filter(owner, watch.url), _pending(watch.interval)
    new = where | change | {"v": WATCHES.version, "url": watch.url, "page": page_id(watch.url)}
    for attempt in itertools.count():
        # If an identical call has just taken the last seat, the update must come after to find it.
        seat = await _free_seat(db, owner, quota, guess=attempt < _RANDOM_SEAT_ATTEMPTS)
        if (await db.watches.update_one(where, {"$set": change})).matched_count:
            return
        if seat is None:
            raise over_quota(quota or 0)
        with suppress(DuplicateKeyError):
            await db.watches.insert_one(new | {"seat": seat})
            return


async def stage_delete(db: Database, owner: str, url: str) -> None:
    await db.watches.update_one(watch_filter(owner, url), {"$set": _pending(None)})


async def propagate(db: Database, owner: str, url: str) -> None:
    """It repeats if the watch has changed, because our copy may have overwritten a later one."""
    where = watch_filter(owner, url)
    watch = await db.watches.find_one(where)
    while True:
        await _copy_to_page(db, owner, url, watch["interval"] if watch else None)
        if watch:
            same = where | {"stamp": watch["stamp"]}
            if watch["interval"] is None:
                await db.watches.delete_one(same)
                watch = None
            elif (await db.watches.update_one(same, {"$unset": {"pending": ""}})).matched_count:
                return
        copied, watch = watch, await db.watches.find_one(where)
        if not (copied or watch):
            return


async def _copy_to_page(db: Database, owner: str, url: str, interval: int | None) -> None:
    who, page, now = watch_subscriber(owner), {"_id": page_id(url)}, time.time()
    if interval:
        update = subscribe_update(who, Watch(url, interval), math.inf, now, now + interval)
        await db.pages.bulk_write([update])
    else:
        await db.pages.update_one(page, {"$pull": {"wishes": {"who": who}}})
        # A page stays until its lease or backoff ends, so that a new watch cannot bypass either.
        await db.pages.delete_one(page | unsubscribed(now) | {"not_before": {"$not": {"$gt": now}}})


def _pending(interval: int | None) -> Document:
    return {"interval": interval, "stamp": secrets.token_hex(8), "pending": True}


async def _free_seat(db: Database, owner: str, quota: int | None, guess: bool) -> int | None:
    if quota is None:
        return -1 - secrets.randbits(48)
    if guess:
        full = await db.watches.count_documents({"owner": owner}) >= quota
        return None if full else random.randrange(quota)
    taken = set(await db.watches.distinct("seat", {"owner": owner}))
    free = (seat for seat in range(quota) if seat not in taken)
    candidates = list(itertools.islice(free, max(0, quota - len(taken))))
    return random.choice(candidates) if candidates else None
