"""Runs a chore on each collection of each MongoDB database that the settings name."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

import click

from unfurld.cache.tiers import check_tiers, redacted, scheme_name, without_secrets
from unfurld.errors import OperatorError
from unfurld.settings import Settings

if TYPE_CHECKING:
    from unfurld.cache.mongo import Database, Schema

Chore = Callable[["Schema", "Database"], Awaitable[str]]

_CONNECT_SECONDS = 10
_CHORE_SECONDS = 86_400


def on_each_collection(settings: Settings, chore: Chore) -> None:
    """Print what the chore says of each."""
    check_tiers(settings)
    urls = [tier.url for tier in settings.tiers if scheme_name(tier.url).startswith("mongodb")]
    if not urls:
        raise OperatorError("No tier is MongoDB. Name one with --tier mongodb://HOST or --config.")
    for url in urls:
        asyncio.run(_run(url, chore))


async def _run(url: str, chore: Chore) -> None:
    import pymongo

    from unfurld.cache.mongo import connect
    from unfurld.cache.tiers.mongodb import ENTRIES

    try:
        database = connect(url, _CHORE_SECONDS)
        async with database.client:
            with pymongo.timeout(_CONNECT_SECONDS):
                await database.command("ping")
            for schema in (ENTRIES,):
                click.echo(f"{database.name}.{schema.collection}: {await chore(schema, database)}")
    except (pymongo.errors.PyMongoError, ValueError) as error:
        raise OperatorError(f"{redacted(url)}: {without_secrets(str(error), url)}") from None
