"""The watch store that boxes share. It uses no transactions, so a standalone server works too."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from functools import cached_property
from typing import Any

from msgspec.structs import astuple
from pymongo import ReadPreference, UpdateOne, WriteConcern
from pymongo.asynchronous.change_stream import AsyncChangeStream
from pymongo.errors import PyMongoError

from unfurld.cache.drivers.mongodb import Database, Document, Schema, connect
from unfurld.cache.tiers import redacted, without_secrets
from unfurld.frontends.watch.stores import mongodb_outbox as outbox
from unfurld.frontends.watch.stores import mongodb_schemas as schemas
from unfurld.frontends.watch.stores.base import (
    Claim,
    RefreshResult,
    RefreshStatus,
    Snapshot,
    StoreDown,
    Watch,
    live_subscriber,
    page_id,
)
from unfurld.frontends.watch.stores.mongodb_schemas import PAGES, SCHEDULERS, SNAPSHOTS, WATCHES

_TIMEOUT_SECONDS = 15  # The driver retries for this long, which outlasts an election.
_SNAPSHOT_FIELDS = "url", "home", "made_at", "policy", "data"  # They follow `Snapshot`'s order.
_PUBLISH_EVENTS: list[Document] = [
    {"$match": {"updateDescription.updatedFields.made_at": {"$exists": True}}},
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

    async def claim(self, slots: Sequence[int], limit: int, until: float) -> list[Claim]:
        holder, now = secrets.token_hex(8), time.time()
        async with self._connected() as db:
            due = db.pages.find(schemas.due(slots, now), ["due_at"]).sort("due_at").limit(limit)
            if not (ids := [page["_id"] async for page in due]):
                return []
            lease = {"$set": {"due_at": until, "not_before": until, "holder": holder}}
            # The driver retries single updates through an election, but not `update_many`.
            leases = [UpdateOne({"_id": page, "due_at": {"$lte": now}}, lease) for page in ids]
            await db.pages.bulk_write(leases, ordered=False)
            claims, leased = [], {"_id": {"$in": ids}, "holder": holder}
            for page in await self._find(PAGES, leased):
                if active := [each["interval"] for each in page["wishes"] if each["until"] > now]:
                    claims.append(Claim(page["url"], min(active), page.get("failures", 0), holder))
            if len(claims) < len(ids):
                await db.pages.delete_many(leased | schemas.unsubscribed(now))
            return claims

    async def release(self, results: Sequence[RefreshResult]) -> None:
        await self._write(PAGES, [schemas.release_update(each, time.time()) for each in results])

    async def clean_up(self) -> None:
        async with self._connected() as db:
            async for watch in db.watches.find({"pending": {"$exists": True}}):
                await outbox.propagate(db, watch["owner"], watch["url"])

    async def subscribe(self, watches: Sequence[Watch], until: float, due_at: float | None) -> None:
        pages, snapshots = [], []
        for watch in watches:
            who, due_by = live_subscriber(watch.interval), due_at or time.time() + watch.interval
            pages.append(schemas.subscribe_update(who, watch, until, due_by, due_by))
            blank = _as_document(Snapshot(watch.url, watch.url, 0, "", b""))
            keep = {"$max": {"until": schemas.ttl_date(until)}, "$setOnInsert": blank}
            snapshots.append(UpdateOne({"_id": page_id(watch.url)}, keep, upsert=True))
        await self._write(SNAPSHOTS, snapshots)
        await self._write(PAGES, pages)

    async def subscribed(self, urls: Sequence[str]) -> list[Snapshot]:
        ids = {"$in": [page_id(url) for url in urls]}
        query = {"$or": [{"_id": ids}, {"home_id": ids}]} | schemas.unexpired(time.time())
        return await self._find_snapshots(query)

    async def publish(self, snapshots: Sequence[Snapshot]) -> None:
        updates = []
        for snapshot in snapshots:
            older = {"_id": page_id(snapshot.url), "made_at": {"$lt": snapshot.made_at}}
            updates.append(UpdateOne(older, {"$set": _as_document(snapshot)}))
        await self._write(SNAPSHOTS, updates)

    async def changed_since(self, times: Mapping[str, float]) -> list[Snapshot]:
        since = {page_id(url): made_at for url, made_at in times.items()}
        ids = list(since)
        if len(ids) > 1:  # Few will have changed, so it is cheaper to read only their times first.
            async with self._connected() as db:
                stored = db.states.find({"_id": {"$in": ids}}, ["made_at"])
                ids = [each["_id"] async for each in stored if each["made_at"] > since[each["_id"]]]
        snapshots = await self._find_snapshots({"_id": {"$in": ids}}) if ids else []
        return [snapshot for snapshot in snapshots if snapshot.made_at > times[snapshot.url]]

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
        except PyMongoError as error:
            reason = without_secrets(str(error), self._url)
            raise StoreDown(f"{redacted(self._url)}: {reason}") from None

    async def _write(self, schema: Schema, updates: list[UpdateOne]) -> None:
        async with self._connected(ensure_indexes=True) as db:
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
