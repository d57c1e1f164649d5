"""Watches for a fleet. It needs no transactions, so a lone server will do too."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from functools import cached_property
from typing import Any

from msgspec.structs import asdict
from pymongo import ReadPreference, UpdateOne, WriteConcern
from pymongo.asynchronous.change_stream import AsyncChangeStream
from pymongo.errors import PyMongoError

from unfurld.cache.drivers.mongodb import Database, Document, Schema, connect
from unfurld.cache.tiers import redacted, without_secrets
from unfurld.frontends.watch.stores.base import (
    Claim,
    Progress,
    Report,
    State,
    StoreDown,
    Watch,
    listener,
    page_id,
)
from unfurld.frontends.watch.stores.mongo_changes import address, intend, retract, settle
from unfurld.frontends.watch.stores.mongodb_schemas import (
    PAGES,
    SCHEDULERS,
    SCHEMAS,
    STATES,
    WATCHES,
    date,
    finishing,
    unwanted,
    wishing,
)

_PATIENCE_SECONDS = 15  # The driver retries for this long, which outlasts an election.
_PUBLISHED: list[Document] = [
    {"$match": {"updateDescription.updatedFields.made_at": {"$exists": True}}},
    {"$project": {"documentKey": True}},
]


def due(slots: Sequence[int], now: float) -> Document:
    return {"slot": {"$in": list(slots)}, "due_at": {"$lte": now}}


class MongoWatchStore:
    exists = True

    def __init__(self, url: str) -> None:
        self._url = url
        self._indexed = False

    async def put(self, owner: str, watch: Watch, quota: int | None) -> None:
        async with self._using(indexes=True) as db:
            await intend(db, owner, watch, quota)
            await settle(db, owner, watch.url)

    async def delete(self, owner: str, url: str) -> None:
        async with self._using() as db:
            await retract(db, owner, url)
            await settle(db, owner, url)

    async def get(self, owner: str, url: str) -> tuple[Watch, Progress] | None:
        async with self._using() as db:
            for held in await _find(db, WATCHES, address(owner, url) | {"interval": {"$gt": 0}}):
                (page,) = await _find(db, PAGES, {"_id": page_id(url)}) or [{}]
                due_at, failures = page.get("due_at", time.time()), page.get("failures", 0)
                progress = Progress(due_at, page.get("refreshed_at"), failures, page.get("error"))
                return Watch(url, held["interval"]), progress
        return None

    async def list_watches(self, owner: str, after: str, most: int) -> list[Watch]:
        query = {"owner": owner, "page": {"$gt": after}, "interval": {"$gt": 0}}
        async with self._using() as db:
            found = await _find(db, WATCHES, query, sort=[("page", 1)], limit=most)
        return [Watch(held["url"], held["interval"]) for held in found]

    async def attend(self, name: str, until: float) -> list[str]:
        async with self._using(indexes=True) as db:
            presence = {"v": SCHEDULERS.version, "until": date(until)}
            await db.schedulers.replace_one({"_id": name}, presence, upsert=True)
            return sorted(await db.schedulers.distinct("_id", _unexpired()))

    async def claim(self, slots: Sequence[int], most: int, until: float) -> list[Claim]:
        holder, now = secrets.token_hex(8), time.time()
        async with self._using() as db:
            oldest = db.pages.find(due(slots, now), ["due_at"], sort=[("due_at", 1)], limit=most)
            if not (ids := [page["_id"] async for page in oldest]):
                return []
            lease = {"$set": {"due_at": until, "not_before": until, "holder": holder}}
            # One update each, since the driver retries those through an election.
            leases = [UpdateOne({"_id": page, "due_at": {"$lte": now}}, lease) for page in ids]
            await db.pages.bulk_write(leases, ordered=False)
            claims, held = [], {"_id": {"$in": ids}, "holder": holder}
            for page in await _find(db, PAGES, held):
                if wished := [wish["interval"] for wish in page["wishes"] if wish["until"] > now]:
                    claims.append(Claim(page["url"], min(wished), page.get("failures", 0), holder))
            if len(claims) < len(ids):
                await db.pages.delete_many(held | unwanted(now))
            return claims

    async def finish(self, reports: Sequence[Report]) -> None:
        await self._write(PAGES, [finishing(report, time.time()) for report in reports])

    async def tidy(self) -> None:
        async with self._using() as db:
            async for held in db.watches.find({"pending": {"$exists": True}}):
                await settle(db, held["owner"], held["url"])

    async def listen(self, watches: Sequence[Watch], until: float, due_at: float | None) -> None:
        wishes, states = [], []
        for watch in watches:
            by, page = due_at or time.time() + watch.interval, page_id(watch.url)
            wishes.append(wishing(listener(watch.interval), watch, until, by, by))
            blank = {"v": STATES.version} | _stored(State(watch.url, watch.url, 0, "", b""))
            keep = {"$max": {"until": date(until)}, "$setOnInsert": blank}
            states.append(UpdateOne({"_id": page}, keep, upsert=True))
        await self._write(STATES, states)
        await self._write(PAGES, wishes)

    async def listened(self, urls: Sequence[str]) -> list[State]:
        ids = {"$in": [page_id(url) for url in urls]}
        return await self._states({"$or": [{"_id": ids}, {"home_id": ids}]} | _unexpired())

    async def publish(self, states: Sequence[State]) -> None:
        updates = [
            UpdateOne(
                {"_id": page_id(state.url), "made_at": {"$lt": state.made_at}},
                {"$set": _stored(state) | {"v": STATES.version}},
            )
            for state in states
        ]
        await self._write(STATES, updates)

    async def newer(self, known: Mapping[str, float]) -> list[State]:
        times = {page_id(url): made_at for url, made_at in known.items()}
        ids = list(times)
        if len(ids) > 1:  # Few of many will have changed, so ask first without their data.
            async with self._using() as db:
                heads = db.states.find({"_id": {"$in": ids}}, ["made_at"])
                ids = [head["_id"] async for head in heads if head["made_at"] > times[head["_id"]]]
        states = await self._states({"_id": {"$in": ids}}) if ids else []
        return [state for state in states if state.made_at > known[state.url]]

    @asynccontextmanager
    async def tail(self, batch: int) -> AsyncIterator[AsyncIterator[str] | None]:
        async with self._using(indexes=True) as db:
            hello = await db.command("hello")
            if "setName" not in hello and hello.get("msg") != "isdbgrid":
                yield None
                return
            async with await db.states.watch(_PUBLISHED, batch_size=batch) as stream:
                yield _changed_ids(stream)

    async def close(self) -> None:
        if "_database" in vars(self):
            with suppress(TimeoutError):  # It says goodbye, even to a server that is frozen.
                await asyncio.wait_for(self._database.client.close(), 1)

    @cached_property
    def _database(self) -> Database:
        return connect(self._url, _PATIENCE_SECONDS).with_options(
            write_concern=WriteConcern("majority", j=True), read_preference=ReadPreference.PRIMARY
        )

    @asynccontextmanager
    async def _using(self, indexes: bool = False) -> AsyncIterator[Database]:
        try:
            if indexes and not self._indexed:  # Quotas must hold even if nobody ran the set-up.
                for schema in SCHEMAS:
                    await schema.create_indexes(self._database)
                self._indexed = True
            yield self._database
        except PyMongoError as error:
            reason = without_secrets(str(error), self._url)
            raise StoreDown(f"{redacted(self._url)}: {reason}") from None

    async def _write(self, schema: Schema, updates: list[UpdateOne]) -> None:
        async with self._using(indexes=True) as db:
            await db[schema.collection].bulk_write(updates, ordered=False)

    async def _states(self, query: Document) -> list[State]:
        async with self._using() as db:
            found = await _find(db, STATES, query)
        return [State(*(held[field] for field in State.__struct_fields__)) for held in found]


async def _find(db: Database, schema: Schema, query: Document, **options: Any) -> list[Document]:
    found = await db[schema.collection].find(query, **options).to_list()
    return [current for held in found if (current := await schema.upgraded(db, held))]


def _unexpired() -> Document:
    return {"until": {"$gt": date(time.time())}}


def _stored(state: State) -> Document:
    return asdict(state) | {"home_id": page_id(state.home)}


async def _changed_ids(stream: AsyncChangeStream[Document]) -> AsyncIterator[str]:
    while stream.alive:
        # Unlike `next`, it does not take a quiet spell for a timeout.
        if (event := await stream.try_next()) and "documentKey" in event:
            yield event["documentKey"]["_id"]
