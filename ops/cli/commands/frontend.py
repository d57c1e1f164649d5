import click

from unfurld.ops.cli.options import with_sources
from unfurld.ops.process.launch import run_alone
from unfurld.settings.load import Sources


@click.command("frontend")
@with_sources
def command(sources: Sources) -> None:
    """Run one frontend, under another process manager."""
    run_alone("frontend", sources)
