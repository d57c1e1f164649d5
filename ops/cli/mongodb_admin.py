"""Sets up or migrates each collection of each MongoDB database that the settings name.

pymongo is an optional extra, so it is imported only once the settings are known to need it.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING

import click

from unfurld.cache.tiers import check_tiers, redacted, scheme_name, without_secrets
from unfurld.errors import OperatorError
from unfurld.frontends.watch.stores import check_store, mongodb_url
from unfurld.settings import Settings

if TYPE_CHECKING:
    from unfurld.cache.drivers.mongodb import Database, Schema

_Operation = Callable[["Schema", "Database"], Awaitable[str]]

_CONNECT_TIMEOUT_SECONDS = 10
_OPERATION_TIMEOUT_SECONDS = 86_400


async def set_up(schema: Schema, database: Database) -> str:
    sharded = await schema.set_up(database)
    return f"ready, sharded by the hash of {schema.shard_key}" if sharded else "ready, not sharded"


async def migrate(schema: Schema, database: Database) -> str:
    return f"{await schema.migrate(database)} documents upgraded to version {schema.version}"


def for_each_collection(settings: Settings, operation: _Operation) -> None:
    """Run the operation on each collection, and print the summary that it returns."""
    check_tiers(settings)
    urls = [tier.url for tier in settings.tiers if scheme_name(tier.url).startswith("mongodb")]
    check_store(settings)
    watch_store_url = mongodb_url(settings)
    if not (urls or watch_store_url):
        raise OperatorError("No tier is MongoDB. Name one with --tier mongodb://HOST or --config.")
    from unfurld.cache.tiers.mongodb import ENTRIES
    from unfurld.frontends.watch.stores.mongodb_schemas import SCHEMAS

    for url in urls:
        asyncio.run(_run(url, (ENTRIES,), operation))
    if watch_store_url:
        asyncio.run(_run(watch_store_url, SCHEMAS, operation))


async def _run(url: str, schemas: Sequence[Schema], operation: _Operation) -> None:
    import pymongo

    from unfurld.cache.drivers.mongodb import connect

    try:
        database = connect(url, _OPERATION_TIMEOUT_SECONDS)
        async with database.client:
            await _wait_for_primary(database, url)
            for schema in schemas:
                summary = await operation(schema, database)
                click.echo(f"{database.name}.{schema.collection}: {summary}")
    except (pymongo.errors.PyMongoError, ValueError) as error:
        raise OperatorError(f"{redacted(url)}: {without_secrets(str(error), url)}") from None


async def _wait_for_primary(database: Database, url: str) -> None:
    import pymongo

    try:
        with pymongo.timeout(_CONNECT_TIMEOUT_SECONDS):
            await database.command("ping")
            # With a direct connection, `ping` succeeds on a member that has no replica set yet.
            uninitiated = (await database.command("hello")).get("isreplicaset")
    except pymongo.errors.ServerSelectionTimeoutError:
        servers = database.client.topology_description.server_descriptions().values()
        if not (uninitiated := any(each.server_type_name == "RSGhost" for each in servers)):
            raise
    if uninitiated:
        raise OperatorError(
            f"{redacted(url)}: this replica set has not been initiated. "
            "Run `rs.initiate()` in mongosh on one member, and then try again"
        )
