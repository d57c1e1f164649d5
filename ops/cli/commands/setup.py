import click

from unfurld.ops.cli.mongodb_admin import for_each_collection, set_up
from unfurld.ops.cli.options import with_settings
from unfurld.settings import Settings


@click.command("setup")
@with_settings
def command(settings: Settings) -> None:
    """Create and shard MongoDB's collections and indexes. It is safe to run this again."""
    for_each_collection(settings, set_up)
