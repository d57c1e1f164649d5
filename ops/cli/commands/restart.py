import asyncio

import click

from unfurld.ops.cli.control_client import tell_supervisor
from unfurld.ops.cli.options import with_rundir
from unfurld.runtime.rundir import RunDir


@click.command("restart")
@with_rundir
def command(rundir: RunDir) -> None:
    """Replace each process in turn, dropping no request."""
    asyncio.run(tell_supervisor(rundir, "restart"))
    click.echo("Restarted")
