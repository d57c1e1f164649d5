import asyncio

import click

from unfurld.ops.cli.control_client import change_settings
from unfurld.ops.cli.options import with_rundir
from unfurld.runtime.rundir import RunDir


@click.command("reload")
@with_rundir
def command(rundir: RunDir) -> None:
    """Apply the edits made to the running farm's config file."""
    changed = set().union(*asyncio.run(change_settings(rundir, "reload")))
    click.echo(f"Reloaded; changed: {', '.join(sorted(changed)) or 'nothing'}")
