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
    # Frozen and draining frontends can be skipped, because they share the invalidation times.
    frontends = [
        process
        for process, status in (await client.statuses()).items()
        if process.role == "frontend" and status["state"] == "serving"
    ]
    if not frontends:
        raise OperatorError("No frontend is serving, and only frontends reach the tiers")
    await client.ask_all(frontends, "purge", wait_seconds=10, url=url)
    click.echo(f"Purged {url}")
