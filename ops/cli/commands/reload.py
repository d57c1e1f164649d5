import click

from unfurld.ops.cli.options import with_client
from unfurld.ops.process.control_client import ControlClient


@click.command("reload")
@with_client
async def command(client: ControlClient) -> None:
    """Apply the edited config file to the running farm."""
    changed = set().union(*await client.change_settings("reload"))
    click.echo(f"Reloaded; changed: {', '.join(sorted(changed)) or 'nothing'}")
