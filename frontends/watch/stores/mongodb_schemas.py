"""The watch store's collections, and the updates that are written in MongoDB's own language."""

from datetime import UTC, datetime

from pymongo import IndexModel, UpdateOne

from unfurld.cache.drivers.mongodb import Document, Schema
from unfurld.frontends.watch.stores.base import Report, Watch, page_id, slot_of

_EXPIRY = IndexModel("until", expireAfterSeconds=0)

# A key has as many seats as its quota, and no two of its watches can take the same one.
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
STATES = Schema("states", "_id", (IndexModel("home_id"), _EXPIRY))
SCHEDULERS = Schema("schedulers", None, (_EXPIRY,))
SCHEMAS = WATCHES, PAGES, STATES, SCHEDULERS


def date(seconds: float) -> datetime:
    """TTL indexes need dates."""
    return datetime.fromtimestamp(seconds, UTC)


def unwanted(now: float) -> Document:
    return {"wishes": {"$not": {"$elemMatch": {"until": {"$gt": now}}}}}


def wishing(who: str, watch: Watch, until: float, first: float, by: float) -> UpdateOne:
    """A new page is due at `first`, and one that is there already no later than `by`."""
    page = page_id(watch.url)
    others = _wishes({"$ne": ["$$this.who", {"$literal": who}]})
    wish = {"who": who, "interval": watch.interval, "until": until}
    fields = {
        "v": {"$ifNull": ["$v", PAGES.version]},
        "url": {"$literal": watch.url},
        "slot": slot_of(page),
        "wishes": {"$concatArrays": [others, {"$literal": [wish]}]},
        "due_at": {"$max": ["$not_before", {"$min": [{"$ifNull": ["$due_at", first]}, by]}]},
    }
    return UpdateOne({"_id": page}, [{"$set": fields}], upsert=True)


def finishing(report: Report, now: float) -> UpdateOne:
    """The interval is read here, since a wish may have changed during the lease."""
    wait = {"$multiply": [report.intervals, {"$min": "$wishes.interval"}]}
    fields: Document = {
        "holder": None,
        "not_before": report.not_before,
        "due_at": {"$max": [report.not_before, {"$add": [now, wait]}]},
    }
    if report.error:
        failures = {"$add": [{"$ifNull": ["$failures", 0]}, 1]}
        fields |= {"failures": failures, "error": {"$literal": report.error}}
    elif report.tried:
        fields |= {"failures": 0, "error": None, "refreshed_at": now}
    return UpdateOne(
        {"_id": page_id(report.claim.url), "holder": report.claim.holder},
        [{"$set": {"wishes": _wishes({"$gt": ["$$this.until", now]})}}, {"$set": fields}],
    )


def _wishes(condition: Document) -> Document:
    return {"$filter": {"input": {"$ifNull": ["$wishes", []]}, "cond": condition}}
