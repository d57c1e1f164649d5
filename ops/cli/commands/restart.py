import click

from unfurld.ops.cli.control_client import ControlClient
from unfurld.ops.cli.options import with_client


@click.command("restart")
@with_client
async def command(client: ControlClient) -> None:
    """Restart the processes one by one, without dropping requests."""
    await client.ask_supervisor("restart")
    click.echo("Restarted")
