"""Changing a watch, which spans two documents on what may be two shards.

The watch is written first and marked pending. Settling copies it to the page and takes the mark
off. Anyone may settle, any number of times, so a scheduler completes what a crash cut short.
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
from unfurld.frontends.watch.stores.mongodb_schemas import WATCHES, unwanted, wishing

_GUESSES = 3


def address(owner: str, url: str) -> Document:
    return {"owner": owner, "_id": f"{page_id(url)} {owner}"}


async def intend(db: Database, owner: str, watch: Watch, quota: int | None) -> None:
    where, change = address(owner, watch.url), _pending(watch.interval)
    new = where | change | {"v": WATCHES.version, "url": watch.url, "page": page_id(watch.url)}
    for attempt in itertools.count():
        # Chosen first, so that a twin of this call which takes the last seat is found below.
        seat = await _free_seat(db, owner, quota, guess=attempt < _GUESSES)
        if (await db.watches.update_one(where, {"$set": change})).matched_count:
            return
        if seat is None:
            raise over_quota(quota or 0)
        with suppress(DuplicateKeyError):
            await db.watches.insert_one(new | {"seat": seat})
            return


async def retract(db: Database, owner: str, url: str) -> None:
    await db.watches.update_one(address(owner, url), {"$set": _pending(None)})


async def settle(db: Database, owner: str, url: str) -> None:
    """Go round again if the watch changed meanwhile: our copy may have overwritten a later one."""
    where = address(owner, url)
    held = await db.watches.find_one(where)
    while True:
        await _copy_to_page(db, owner, url, held["interval"] if held else None)
        if held:
            same = where | {"stamp": held["stamp"]}
            if held["interval"] is None:
                await db.watches.delete_one(same)
                held = None
            elif (await db.watches.update_one(same, {"$unset": {"pending": ""}})).matched_count:
                return
        copied, held = held, await db.watches.find_one(where)
        if not (copied or held):
            return


async def _copy_to_page(db: Database, owner: str, url: str, interval: int | None) -> None:
    who, page, now = watch_subscriber(owner), {"_id": page_id(url)}, time.time()
    if interval:
        wish = wishing(who, Watch(url, interval), math.inf, now, now + interval)
        await db.pages.bulk_write([wish])
    else:
        await db.pages.update_one(page, {"$pull": {"wishes": {"who": who}}})
        # A lease or a back-off is waited out, or watching anew would get round it.
        await db.pages.delete_one(page | unwanted(now) | {"not_before": {"$not": {"$gt": now}}})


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
    room = list(itertools.islice(free, max(0, quota - len(taken))))
    return random.choice(room) if room else None
