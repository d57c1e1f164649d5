import click

from unfurld.ops.cli.launch import run_farm
from unfurld.ops.cli.options import with_sources
from unfurld.settings.sources import Sources


@click.command("serve")
@with_sources
def command(sources: Sources) -> None:
    """Run a farm: a supervisor with its frontends and workers."""
    hint = "With no internet, run `make demo` or `unfurld demo`: it brings its own site."
    run_farm(sources, hint)
