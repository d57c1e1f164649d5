"""The watch store that boxes share. It uses no transactions, so a standalone server works too."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from functools import cached_property
from typing import Any

import pymongo
from msgspec.structs import astuple
from pymongo import ReadPreference, UpdateOne, WriteConcern
from pymongo.asynchronous.change_stream import AsyncChangeStream
from pymongo.errors import PyMongoError

from unfurld.cache.drivers.mongodb import Database, Document, Schema, connect
from unfurld.cache.tiers import redacted, without_secrets
from unfurld.frontends.watch.stores import mongodb_outbox as outbox
from unfurld.frontends.watch.stores import mongodb_schemas as schemas
from unfurld.frontends.watch.stores.base import (
    MAX_CLOCK_SKEW_SECONDS,
    Claim,
    DuePage,
    RefreshResult,
    RefreshStatus,
    Snapshot,
    StoreDown,
    Watch,
    live_subscriber,
    owner_of,
    page_id,
    supersedes,
)
from unfurld.frontends.watch.stores.mongodb_schemas import PAGES, SCHEDULERS, SNAPSHOTS, WATCHES

_TIMEOUT_SECONDS = 15  # The driver retries for this long, which outlasts an election.
_SHARD_TIMEOUT_MS = 2000  # The search for due pages goes on without a shard that takes longer.
_SNAPSHOT_FIELDS = "url", "home", "made_at", "policy", "data"  # They follow `Snapshot`'s order.
_UPDATED = [f"updateDescription.updatedFields.{name}" for name in ("made_at", "error")]
_PUBLISH_EVENTS: list[Document] = [
    {"$match": {"$or": [{field: {"$exists": True}} for field in _UPDATED]}},
    {"$project": {"documentKey": True}},
]


class MongoWatchStore:
    exists = True

    def __init__(self, url: str) -> None:
        self._url = url
        self._indexed = False

    async def put(self, owner: str, watch: Watch, quota: int | None) -> None:
        async with self._connected(ensure_indexes=True) as db:
            await outbox.stage_put(db, owner, watch, quota)
            await outbox.propagate(db, owner, watch.url)

    async def delete(self, owner: str, url: str) -> None:
        async with self._connected() as db:
            await outbox.stage_delete(db, owner, url)
            await outbox.propagate(db, owner, url)

    async def get(self, owner: str, url: str) -> tuple[Watch, RefreshStatus] | None:
        query = outbox.watch_filter(owner, url) | {"interval": {"$gt": 0}}
        for watch in await self._find(WATCHES, query):
            (page,) = await self._find(PAGES, {"_id": page_id(url)}) or [{}]
            due_at, failures = page.get("due_at", time.time()), page.get("failures", 0)
            status = RefreshStatus(due_at, page.get("refreshed_at"), failures, page.get("error"))
            return Watch(url, watch["interval"]), status
        return None

    async def list_watches(self, owner: str, after: str, limit: int) -> list[Watch]:
        query = {"owner": owner, "page": {"$gt": after}, "interval": {"$gt": 0}}
        watches = await self._find(WATCHES, query, sort=[("page", 1)], limit=limit)
        return [Watch(watch["url"], watch["interval"]) for watch in watches]

    async def heartbeat(self, name: str, until: float) -> list[str]:
        async with self._connected(ensure_indexes=True) as db:
            heartbeat = {"v": SCHEDULERS.version, "until": schemas.ttl_date(until)}
            await db.schedulers.replace_one({"_id": name}, heartbeat, upsert=True)
            return sorted(await db.schedulers.distinct("_id", schemas.unexpired(time.time())))

    async def due(self, slots: Sequence[int], limit: int, newest: bool = False) -> list[DuePage]:
        async with self._connected() as db, asyncio.timeout(_TIMEOUT_SECONDS):
            # The driver's own timeout is switched off, because it would replace `max_time_ms`.
            with pymongo.timeout(0):
                pages = await db.pages.find(
                    schemas.due(slots, time.time()),
                    ["url", "due_at", "wishes.who"],
                    sort=[("due_at", -1 if newest else 1)],
                    limit=limit,
                    batch_size=limit,
                    allow_partial_results=True,
                    max_time_ms=_SHARD_TIMEOUT_MS,
                ).to_list()
        return [
            DuePage(page["url"], page["due_at"], [owner_of(each["who"]) for each in page["wishes"]])
            for page in pages
        ]

    async def claim(self, urls: Sequence[str], until: float) -> list[Claim]:
        holder, now, ids = secrets.token_hex(8), time.time(), [page_id(url) for url in urls]
        if not ids:
            return []
        async with self._connected() as db:
            lease = {"$set": schemas.lease(until, now) | {"holder": holder}}
            # The driver retries single updates through an election, but not `update_many`.
            leases = [UpdateOne({"_id": page, "due_at": {"$lte": now}}, lease) for page in ids]
            await db.pages.bulk_write(leases, ordered=False)
            claims, leased = [], {"_id": {"$in": ids}, "holder": holder}
            for page in await self._find(PAGES, leased):
                if active := [each["interval"] for each in page["wishes"] if each["until"] > now]:
                    failures, feed = page.get("failures", 0), page.get("feed", False)
                    refreshed = page.get("refreshed_at") is not None
                    claims.append(
                        Claim(page["url"], min(active), failures, holder, feed, refreshed)
                    )
            if len(claims) < len(ids):
                await db.pages.delete_many(leased | schemas.unsubscribed(now))
            return claims

    async def renew(self, claims: Sequence[Claim], until: float) -> None:
        lease = {"$set": schemas.lease(until, time.time())}
        held = [{"_id": page_id(claim.url), "holder": claim.holder} for claim in claims]
        await self._write(PAGES, [UpdateOne(page, lease) for page in held])

    async def release(self, results: Sequence[RefreshResult]) -> None:
        await self._write(PAGES, [schemas.release_update(each, time.time()) for each in results])
        # Frontends tail only the snapshots, so a change there tells them to read the page's error.
        notices = [
            UpdateOne({"_id": page_id(each.claim.url)}, {"$set": {"error": each.error}})
            for each in results
            if each.attempted and (each.error or each.claim.failures)
        ]
        await self._write(SNAPSHOTS, notices)

    async def mark_feeds(self, urls: Sequence[str], feed: bool) -> None:
        await self._write(PAGES, [schemas.feed_update(url, feed, time.time()) for url in urls])

    async def errors(self, urls: Sequence[str]) -> dict[str, str]:
        query = {"_id": {"$in": [page_id(url) for url in urls]}, "error": {"$type": "string"}}
        return {page["url"]: page["error"] for page in await self._find(PAGES, query)}

    async def correct_future_times(self, max_until: float) -> None:
        until = schemas.ttl_date(max_until)
        async with self._connected() as db:
            await db.pages.bulk_write(schemas.future_time_updates(time.time(), max_until))
            for collection in db.schedulers, db.states:
                await collection.update_many({"until": {"$gt": until}}, {"$set": {"until": until}})

    async def clean_up(self) -> None:
        async with self._connected() as db:
            async for watch in db.watches.find({"pending": {"$exists": True}}):
                await outbox.propagate(db, watch["owner"], watch["url"])

    async def subscribe(
        self, watches: Sequence[Watch], until: float, due_at: float | None, owner: str = ""
    ) -> None:
        pages, snapshots = [], []
        for watch in watches:
            who = live_subscriber(watch.interval, owner)
            due_by = due_at or time.time() + watch.interval
            pages.append(schemas.subscribe_update(who, watch, until, due_by, due_by))
            blank = _as_document(Snapshot(watch.url, watch.url, 0, "", b""))
            keep = {"$max": {"until": schemas.ttl_date(until)}, "$setOnInsert": blank}
            snapshots.append(UpdateOne({"_id": page_id(watch.url)}, keep, upsert=True))
        # Both are sent at once, so that a shard that is down does not hold up the other's pages.
        await asyncio.gather(self._write(SNAPSHOTS, snapshots), self._write(PAGES, pages))

    async def subscribed(self, urls: Sequence[str]) -> list[Snapshot]:
        ids = {"$in": [page_id(url) for url in urls]}
        query = {"$or": [{"_id": ids}, {"home_id": ids}]} | schemas.unexpired(time.time())
        return await self._find_snapshots(query)

    async def publish(self, snapshots: Sequence[Snapshot]) -> None:
        updates, in_future = [], {"made_at": {"$gt": time.time() + MAX_CLOCK_SKEW_SECONDS}}
        for snapshot in snapshots:
            earlier = {"made_at": {"$lt": snapshot.made_at}}
            older = {"_id": page_id(snapshot.url), "$or": [earlier, in_future]}
            updates.append(UpdateOne(older, {"$set": _as_document(snapshot)}))
        await self._write(SNAPSHOTS, updates)

    async def changed_since(self, times: Mapping[str, float]) -> list[Snapshot]:
        since = {page_id(url): made_at for url, made_at in times.items()}
        ids = list(since)
        if len(ids) > 1:  # Few will have changed, so it is cheaper to read only their times first.
            async with self._connected() as db:
                stored = await db.states.find({"_id": {"$in": ids}}, ["made_at"]).to_list()
            ids = [s["_id"] for s in stored if supersedes(s["made_at"], since[s["_id"]])]
        snapshots = await self._find_snapshots({"_id": {"$in": ids}}) if ids else []
        return [each for each in snapshots if supersedes(each.made_at, times[each.url])]

    @asynccontextmanager
    async def tail(self, batch_size: int) -> AsyncIterator[AsyncIterator[str] | None]:
        async with self._connected(ensure_indexes=True) as db:
            hello = await db.command("hello")
            if "setName" not in hello and hello.get("msg") != "isdbgrid":
                yield None  # A standalone server has no change streams.
                return
            async with await db.states.watch(_PUBLISH_EVENTS, batch_size=batch_size) as stream:
                yield _changed_ids(stream)

    async def close(self) -> None:
        if "_database" in vars(self):
            with suppress(TimeoutError):  # Closing talks to the server, which may be frozen.
                await asyncio.wait_for(self._database.client.close(), 1)

    @cached_property
    def _database(self) -> Database:
        return connect(self._url, _TIMEOUT_SECONDS).with_options(
            write_concern=WriteConcern("majority", j=True), read_preference=ReadPreference.PRIMARY
        )

    @asynccontextmanager
    async def _connected(self, ensure_indexes: bool = False) -> AsyncIterator[Database]:
        try:
            if ensure_indexes and not self._indexed:  # Quotas must hold without `unfurld setup`.
                for schema in schemas.SCHEMAS:
                    await schema.create_indexes(self._database)
                self._indexed = True
            yield self._database
        except (PyMongoError, TimeoutError) as error:
            reason = without_secrets(str(error) or "timed out", self._url)
            raise StoreDown(f"{redacted(self._url)}: {reason}") from None

    async def _write(self, schema: Schema, updates: list[UpdateOne]) -> None:
        if not updates:
            return
        async with self._connected() as db:
            await db[schema.collection].bulk_write(updates, ordered=False)

    async def _find(self, schema: Schema, query: Document, **options: Any) -> list[Document]:
        async with self._connected() as db:
            found = await db[schema.collection].find(query, **options).to_list()
            return [current for each in found if (current := await schema.upgraded(db, each))]

    async def _find_snapshots(self, query: Document) -> list[Snapshot]:
        found = await self._find(SNAPSHOTS, query)
        return [Snapshot(*(each[field] for field in _SNAPSHOT_FIELDS)) for each in found]


def _as_document(snapshot: Snapshot) -> Document:
    fields = dict(zip(_SNAPSHOT_FIELDS, astuple(snapshot), strict=True))
    return {"v": SNAPSHOTS.version} | fields | {"home_id": page_id(snapshot.final_url)}


async def _changed_ids(stream: AsyncChangeStream[Document]) -> AsyncIterator[str]:
    while stream.alive:
        # `next` would raise a timeout whenever the collection stays quiet for long.
        if (event := await stream.try_next()) and "documentKey" in event:
            yield event["documentKey"]["_id"]
