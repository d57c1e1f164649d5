"""The MongoDB tier, which is durable. Each record, alias and tombstone is one document."""

from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from pymongo import IndexModel, ReturnDocument, UpdateOne
from pymongo.asynchronous.collection import AsyncCollection
from pymongo.errors import BulkWriteError, DuplicateKeyError

from unfurld.cache.drivers.mongodb import Database, Document, Schema, connect
from unfurld.cache.keys import url_prefix
from unfurld.cache.tiers.base import Item, Tier, Usage
from unfurld.settings.cache import TierSettings

# The shard key, `family`, is the URL prefix, so an entry and its tombstone are on one shard.
ENTRIES = Schema("entries", "family", (IndexModel("expires_at", expireAfterSeconds=0),))


def keys_filter(keys: Sequence[str]) -> Document:
    return {"family": {"$in": list(set(map(url_prefix, keys)))}, "_id": {"$in": list(keys)}}


class MongoDB(Tier):
    survey_seconds = 10.0

    def __init__(self, settings: TierSettings, state: Path) -> None:
        super().__init__(settings, state)
        self._indexed = False

    async def get(self, keys: Sequence[str]) -> list[bytes | None]:
        found = {}
        for document in await self._entries.find(keys_filter(keys), batch_size=len(keys)).to_list():
            current = await ENTRIES.upgraded(self._database, document)
            if current and isinstance(current.get("data"), bytes):
                found[current["_id"]] = current["data"]
        return [found.get(key) for key in keys]

    async def put(self, items: Sequence[Item]) -> None:
        """Each write is independent and idempotent, so a batch needs no transaction."""
        if not self._indexed:  # Entries must expire even if nobody ran the set-up command.
            await ENTRIES.create_indexes(self._database)
            self._indexed = True
        writes = [_conditional_upsert(item) for item in items]
        await _retry_on_conflict(lambda: self._entries.bulk_write(writes, ordered=False))

    async def delete(self, keys: Sequence[str]) -> None:
        await self._entries.delete_many(keys_filter(keys))

    async def usage(self) -> Usage:
        stats = await self._database.command("dbStats")
        shards = stats.get("raw", {"": stats}).values()
        used = stats["dataSize"] + stats["indexSize"]
        free = sum(shard.get("fsTotalSize", 0) - shard.get("fsUsedSize", 0) for shard in shards)
        known = any(shard.get("fsTotalSize") for shard in shards)
        return Usage(used, used + free if known else None, evicts=False)

    async def tally(self, name: str, amount: int, expires_at: float) -> int:
        update = {"$inc": {"total": amount}, "$setOnInsert": _metadata(expires_at)}
        counter = await _retry_on_conflict(
            lambda: self._entries.find_one_and_update(
                _key_fields(name), update, upsert=True, return_document=ReturnDocument.AFTER
            )
        )
        return int(counter["total"]) if counter else amount

    async def close(self) -> None:
        await self._database.client.close()

    @cached_property
    def _database(self) -> Database:
        return connect(self.settings.url, self.patience_seconds)

    @cached_property
    def _entries(self) -> AsyncCollection[Document]:
        return self._database[ENTRIES.collection]


async def _retry_on_conflict[T](write: Callable[[], Awaitable[T]]) -> T:
    """Of two racing upserts, MongoDB retries the loser only if its filter is `_id` alone."""
    try:
        return await write()
    except BulkWriteError, DuplicateKeyError:
        return await write()


def _key_fields(key: str) -> Document:
    return {"_id": key, "family": url_prefix(key)}


def _metadata(expires_at: float) -> Document:
    return {"v": ENTRIES.version, "expires_at": datetime.fromtimestamp(expires_at, UTC)}


def _conditional_upsert(item: Item) -> UpdateOne:
    new = (
        _key_fields(item.key) | _metadata(item.expires_at) | {"rank": item.rank, "data": item.data}
    )
    outranked = {"$and": [{"$gt": ["$rank", item.beats]}, {"$gt": ["$expires_at", "$$NOW"]}]}
    choose = {"$replaceWith": {"$cond": [outranked, "$$ROOT", {"$literal": new}]}}
    return UpdateOne(_key_fields(item.key), [choose], upsert=True)
