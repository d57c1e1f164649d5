import json

import click

from unfurld.ops.cli.options import with_client
from unfurld.ops.cli.status_text import format_status
from unfurld.ops.process.control_client import ControlClient, status_report


@click.command("status")
@click.option("--json", "as_json", is_flag=True, help="Print every detail, as JSON.")
@with_client
async def command(client: ControlClient, as_json: bool) -> None:
    """Show the running farm's processes and cache tiers."""
    statuses = await client.statuses()
    click.echo(
        json.dumps(status_report(statuses), indent=2) if as_json else format_status(statuses)
    )
