import json
from typing import Any

import click

from unfurld.ops.cli.control_client import ROLES, ControlClient
from unfurld.ops.cli.options import with_client
from unfurld.ops.cli.status_text import format_status


@click.command("status")
@click.option("--json", "as_json", is_flag=True, help="Print every detail, as JSON.")
@with_client
async def command(client: ControlClient, as_json: bool) -> None:
    """Show the running farm's processes and cache tiers."""
    statuses = await client.statuses()
    report: dict[str, Any] = {
        f"{role}s": [status for process, status in statuses.items() if process.role == role]
        for role in ROLES
    }
    report["supervisor"] = next(iter(report.pop("supervisors")), None)
    click.echo(json.dumps(report, indent=2) if as_json else format_status(statuses))
