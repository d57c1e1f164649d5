import click

from unfurld.ops.launch import run_alone
from unfurld.ops.options import with_sources
from unfurld.settings.load import Sources


@click.command("scheduler")
@with_sources
def command(sources: Sources) -> None:
    """Run one scheduler of watches, under another process manager."""
    run_alone("scheduler", sources)
