import asyncio

import click

from unfurld.errors import OperatorError
from unfurld.ops.cli.control_client import survey, tell
from unfurld.ops.cli.options import with_rundir
from unfurld.runtime.rundir import RunDir
from unfurld.urls import parse_target


@click.command("purge")
@click.argument("url")
@with_rundir
def command(rundir: RunDir, url: str) -> None:
    """Clear a URL from every tier and frontend of this box."""
    url = parse_target(url).url
    asyncio.run(_purge(rundir, url))
    click.echo(f"Purged {url}")


async def _purge(rundir: RunDir, url: str) -> None:
    # The mark that any frontend sets also holds for one that is frozen or draining.
    frontends = [
        (role, pid)
        for (role, pid), status in (await survey(rundir)).items()
        if role == "frontend" and status["state"] == "serving"
    ]
    if not frontends:
        raise OperatorError("No frontend is serving, and only frontends reach the tiers")
    await tell(rundir, frontends, "purge", wait_seconds=10, url=url)
