import click

from unfurld.ops.greeting import greet
from unfurld.ops.launch import run_farm
from unfurld.ops.options import with_sources
from unfurld.settings.load import Sources


@click.command("serve")
@with_sources
def command(sources: Sources) -> None:
    """Run a farm of frontends and workers."""
    settings = sources.load()
    run_farm(sources, lambda address: greet(address, settings))
