"""Runs a chore on each collection of each MongoDB database that the settings name."""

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

Chore = Callable[["Schema", "Database"], Awaitable[str]]

_CONNECT_SECONDS = 10
_CHORE_SECONDS = 86_400


def on_each_collection(settings: Settings, chore: Chore) -> None:
    """Print what the chore says of each."""
    check_tiers(settings)
    urls = [tier.url for tier in settings.tiers if scheme_name(tier.url).startswith("mongodb")]
    check_store(settings)
    store = mongodb_url(settings)
    if not (urls or store):
        raise OperatorError("No tier is MongoDB. Name one with --tier mongodb://HOST or --config.")
    from unfurld.cache.tiers.mongodb import ENTRIES
    from unfurld.frontends.watch.stores.mongodb_schemas import SCHEMAS

    for url in urls:
        asyncio.run(_run(url, (ENTRIES,), chore))
    if store:
        asyncio.run(_run(store, SCHEMAS, chore))


async def _run(url: str, schemas: Sequence["Schema"], chore: Chore) -> None:
    import pymongo

    from unfurld.cache.drivers.mongodb import connect

    try:
        database = connect(url, _CHORE_SECONDS)
        async with database.client:
            with pymongo.timeout(_CONNECT_SECONDS):
                await database.command("ping")
            for schema in schemas:
                click.echo(f"{database.name}.{schema.collection}: {await chore(schema, database)}")
    except (pymongo.errors.PyMongoError, ValueError) as error:
        raise OperatorError(f"{redacted(url)}: {without_secrets(str(error), url)}") from None
