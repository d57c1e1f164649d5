"""The MongoDB connection and schema migrations, which the cache and the watch store share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pymongo import AsyncMongoClient, IndexModel
from pymongo.asynchronous.database import AsyncDatabase

Document = dict[str, Any]
Database = AsyncDatabase[Document]


def connect(url: str, seconds: float = 2.0) -> Database:
    """The client connects on first use, and each call times out after `seconds`."""
    client: AsyncMongoClient[Document] = AsyncMongoClient(
        url, timeoutMS=seconds * 1000, connectTimeoutMS=2000, tz_aware=True, appname="unfurld"
    )
    return client.get_default_database("unfurld")


@dataclass(frozen=True)
class Schema:
    """A collection whose documents carry their version in `v`.

    To change their shape, append a function to `upgrades`. It receives a document of the previous
    version, and must not change `_id` or the shard key.
    """

    collection: str
    shard_key: str | None
    indexes: tuple[IndexModel, ...]
    upgrades: tuple[Callable[[Document], Document], ...] = ()

    @property
    def version(self) -> int:
        return len(self.upgrades) + 1

    async def create_indexes(self, database: Database) -> None:
        if self.indexes:
            await database[self.collection].create_indexes(list(self.indexes))

    async def set_up(self, database: Database) -> bool:
        """Shard and index the collection, idempotently. Return whether it is sharded."""
        admin = database.client.admin
        sharded = bool(self.shard_key) and (await admin.command("hello")).get("msg") == "isdbgrid"
        if sharded:
            key = {str(self.shard_key): "hashed"}
            name = f"{database.name}.{self.collection}"
            if await database[self.collection].find_one({}, {"_id": True}):
                # MongoDB creates the shard key's index by itself only if the collection is empty.
                await database[self.collection].create_index(list(key.items()))
            await admin.command("shardCollection", name, key=key)
        await self.create_indexes(database)
        return sharded

    async def upgraded(self, database: Database, document: Document) -> Document | None:
        """Upgrade an older document and store it back. Return None if its version is unknown."""
        version = document.get("v")
        if version == self.version:
            return document
        if not isinstance(version, int) or not 1 <= version < self.version:
            return None
        upgraded = document
        for upgrade in self.upgrades[version - 1 :]:
            upgraded = upgrade(dict(upgraded))
        upgraded["v"] = self.version
        selector = {field: document[field] for field in ("_id", self.shard_key or "_id")}
        unchanged = {"$expr": {"$eq": ["$$ROOT", {"$literal": document}]}}
        await database[self.collection].replace_one(selector | unchanged, upgraded)
        return upgraded

    async def migrate(self, database: Database) -> int:
        """Upgrade every older document and return the count. An interrupted run can be repeated."""
        count = 0
        async for document in database[self.collection].find({"v": {"$lt": self.version}}):
            count += await self.upgraded(database, document) is not None
        return count
