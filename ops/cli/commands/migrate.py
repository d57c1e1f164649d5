from typing import TYPE_CHECKING

import click

from unfurld.ops.cli.mongodb_admin import on_each_collection
from unfurld.ops.cli.options import with_settings
from unfurld.settings import Settings

if TYPE_CHECKING:
    from unfurld.cache.drivers.mongodb import Database, Schema


@click.command("migrate")
@with_settings
def command(settings: Settings) -> None:
    """Upgrade MongoDB's older documents now. Safe to interrupt, and while the farm runs."""
    on_each_collection(settings, _migrate)


async def _migrate(schema: "Schema", database: "Database") -> str:
    return f"{await schema.migrate(database)} documents upgraded to version {schema.version}"
