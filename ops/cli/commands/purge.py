import click

from unfurld.errors import OperatorError
from unfurld.ops.cli.control_client import ControlClient
from unfurld.ops.cli.options import with_client
from unfurld.urls import parse_target


@click.command("purge")
@click.argument("url")
@with_client
async def command(client: ControlClient, url: str) -> None:
    """Remove a URL from every cache tier and frontend of this box."""
    url = parse_target(url).url
    statuses = await client.statuses()
    # One frontend is enough, since even a frozen one reads the same tombstones when it resumes.
    serving = [p for p in statuses if p.role == "frontend" and statuses[p]["state"] == "serving"]
    if not serving:
        raise OperatorError("No frontend is serving, and only frontends reach the tiers")
    await client.ask_all(serving, "purge", wait_seconds=10, url=url)
    click.echo(f"Purged {url}")
