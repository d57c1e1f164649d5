import click

from unfurld.ops.cli.options import with_sources
from unfurld.ops.process.launch import run_alone
from unfurld.settings.load import Sources


@click.command("worker")
@with_sources
def command(sources: Sources) -> None:
    """Run one worker, under another process manager."""
    run_alone("worker", sources)
