from typing import TYPE_CHECKING

import click

from unfurld.ops.cli.mongodb_admin import on_each_collection
from unfurld.ops.cli.options import with_settings
from unfurld.settings import Settings

if TYPE_CHECKING:
    from unfurld.cache.drivers.mongodb import Database, Schema


@click.command("setup")
@with_settings
def command(settings: Settings) -> None:
    """Make MongoDB's collections and indexes, and shard them. Safe to repeat."""
    on_each_collection(settings, _set_up)


async def _set_up(schema: "Schema", database: "Database") -> str:
    sharded = await schema.set_up(database)
    return f"ready, sharded by the hash of {schema.shard_key}" if sharded else "ready, not sharded"
