"""The watch store's collections, filters and update pipelines. A pipeline runs atomically."""

from collections.abc import Sequence
from datetime import UTC, datetime

from pymongo import IndexModel, UpdateOne

from unfurld.cache.drivers.mongodb import Document, Schema
from unfurld.frontends.watch.stores.base import RefreshResult, Watch, page_id, slot_of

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
    }
    return UpdateOne({"_id": page}, [{"$set": fields}], upsert=True)


def release_update(result: RefreshResult, now: float) -> UpdateOne:
    """The interval is read here, because a subscription may have changed during the lease."""
    delay = {"$multiply": [result.interval_factor, {"$min": "$wishes.interval"}]}
    fields: Document = {
        "holder": None,
        "not_before": result.not_before,
        "due_at": {"$max": [result.not_before, {"$add": [now, delay]}]},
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
