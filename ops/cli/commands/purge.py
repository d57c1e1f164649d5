import click

from unfurld.ops.cli.options import with_client
from unfurld.ops.process.control_client import ControlClient


@click.command("purge")
@click.argument("url")
@with_client
async def command(client: ControlClient, url: str) -> None:
    """Remove a URL from every cache tier and frontend of this box."""
    click.echo(f"Purged {await client.purge(url)}")
