import click

from unfurld.ops.cli.options import with_sources
from unfurld.ops.process.launch import run_farm
from unfurld.settings.load import Sources


@click.command("serve")
@with_sources
def command(sources: Sources) -> None:
    """Run a farm of frontends and workers."""
    run_farm(
        sources, "With no internet, run `make demo` or `unfurld demo`: it brings its own site."
    )
