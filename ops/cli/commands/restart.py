import click

from unfurld.ops.cli.options import with_client
from unfurld.ops.process.control_client import ControlClient


@click.command("restart")
@with_client
async def command(client: ControlClient) -> None:
    """Restart the processes one by one, without dropping requests."""
    await client.ask_supervisor("restart")
    click.echo("Restarted")
