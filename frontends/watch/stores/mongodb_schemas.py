"""The watch store's collections, filters and update pipelines. A pipeline runs atomically."""

import math
import time
from collections.abc import Sequence
from datetime import UTC, datetime

from pymongo import IndexModel, UpdateMany, UpdateOne

from unfurld.cache.drivers.mongodb import Document, Schema
from unfurld.errors import Cause
from unfurld.frontends.watch.stores.base import (
    MAX_CLOCK_SKEW_SECONDS,
    RefreshResult,
    Watch,
    page_id,
    slot_of,
)

_EXPIRY = IndexModel("until", expireAfterSeconds=0)

# Each watch has a `seat`, a number below its key's quota, so the unique index enforces the quota.
WATCHES = Schema(
    "watches",
    "owner",
    (
        IndexModel([("owner", 1), ("seat", 1)], unique=True),
        IndexModel([("owner", 1), ("page", 1)]),
        IndexModel("pending", sparse=True),
    ),
)
PAGES = Schema("pages", "_id", (IndexModel([("slot", 1), ("due_at", 1)]),))
SNAPSHOTS = Schema("states", "_id", (IndexModel("home_id"), _EXPIRY))
SCHEDULERS = Schema("schedulers", None, (_EXPIRY,))
SCHEMAS = WATCHES, PAGES, SNAPSHOTS, SCHEDULERS


def ttl_date(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)  # A TTL index ignores numbers.


def unexpired(now: float) -> Document:
    return {"until": {"$gt": ttl_date(now)}}


def due(slots: Sequence[int], now: float) -> Document:
    return {"slot": {"$in": list(slots)}, "due_at": {"$lte": now}}


def unsubscribed(now: float) -> Document:
    return {"wishes": {"$not": {"$elemMatch": {"until": {"$gt": now}}}}}


def subscribe_update(
    who: str, watch: Watch, until: float, first_due: float, due_by: float
) -> UpdateOne:
    """A new page is due at `first_due`, and an existing one no later than `due_by`."""
    page = page_id(watch.url)
    others = _subscriptions_where({"$ne": ["$$this.who", {"$literal": who}]})
    subscription = {"who": who, "interval": watch.interval, "until": until}
    earliest = {"$min": [{"$ifNull": ["$due_at", first_due]}, due_by]}
    fields = {
        "v": {"$ifNull": ["$v", PAGES.version]},
        "url": {"$literal": watch.url},
        "slot": slot_of(page),
        "wishes": {"$concatArrays": [others, {"$literal": [subscription]}]},
        "due_at": {"$max": ["$not_before", earliest]},
        "scheduled_at": {"$cond": ["$due_at", "$scheduled_at", time.time()]},
    }
    return UpdateOne({"_id": page}, [{"$set": fields}], upsert=True)


def lease(until: float, now: float) -> Document:
    return {"due_at": until, "not_before": until, "scheduled_at": now}


def feed_update(url: str, feed: bool, now: float) -> UpdateOne:
    fields: Document = {"feed": feed}
    if feed:
        held_back = {"$and": [{"$eq": ["$error", Cause.ROBOTS.value]}, {"$not": "$holder"}]}
        resumed = {"due_at": now, "not_before": 0, "scheduled_at": now}
        fields |= {name: {"$cond": [held_back, new, f"${name}"]} for name, new in resumed.items()}
    return UpdateOne({"_id": page_id(url), "feed": {"$ne": feed}}, [{"$set": fields}])


def future_time_updates(now: float, max_until: float) -> list[UpdateMany]:
    """These updates of `pages` do the work of `WatchStore.correct_future_times`."""
    scheduled_at = {"$ifNull": ["$scheduled_at", "$refreshed_at"]}
    step = {"$subtract": [scheduled_at, now]}
    fields = {
        "scheduled_at": now,
        "due_at": {"$subtract": ["$due_at", step]},
        "not_before": {"$subtract": ["$not_before", step]},
        "refreshed_at": {"$cond": [{"$gt": ["$refreshed_at", now]}, now, "$refreshed_at"]},
    }
    in_future = {"$expr": {"$gt": [scheduled_at, now + MAX_CLOCK_SKEW_SECONDS]}}
    too_late = {"$gt": max_until, "$lt": math.inf}  # A watch's subscription never expires.
    return [
        UpdateMany(in_future, [{"$set": fields}]),
        UpdateMany(
            {"wishes": {"$elemMatch": {"until": too_late}}},
            {"$set": {"wishes.$[live].until": max_until}},
            array_filters=[{"live.until": too_late}],
        ),
    ]


def release_update(result: RefreshResult, now: float) -> UpdateOne:
    """The interval is read here, because a subscription may have changed during the lease."""
    delay = {"$multiply": [result.interval_factor, {"$min": "$wishes.interval"}]}
    fields: Document = {
        "holder": None,
        "not_before": now + result.min_delay,
        "due_at": {"$add": [now, {"$max": [result.min_delay, delay]}]},
        "scheduled_at": now,
    }
    if result.error:
        failures = {"$add": [{"$ifNull": ["$failures", 0]}, 1]}
        fields |= {"failures": failures, "error": {"$literal": result.error}}
    elif result.attempted:
        fields |= {"failures": 0, "error": None, "refreshed_at": now}
    leased = {"_id": page_id(result.claim.url), "holder": result.claim.holder}
    active = _subscriptions_where({"$gt": ["$$this.until", now]})
    return UpdateOne(leased, [{"$set": {"wishes": active}}, {"$set": fields}])


def _subscriptions_where(condition: Document) -> Document:
    return {"$filter": {"input": {"$ifNull": ["$wishes", []]}, "cond": condition}}
