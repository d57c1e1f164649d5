import click

from unfurld.ops.cli.mongodb_admin import for_each_collection, migrate
from unfurld.ops.cli.options import with_settings
from unfurld.settings import Settings


@click.command("migrate")
@with_settings
def command(settings: Settings) -> None:
    """Upgrade old MongoDB documents. It is safe to interrupt this, and the farm can stay up."""
    for_each_collection(settings, migrate)
