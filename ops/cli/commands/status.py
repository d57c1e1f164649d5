import asyncio
import json
from typing import Any

import click

from unfurld.ops.cli.control_client import ROLES, survey
from unfurld.ops.cli.options import with_rundir
from unfurld.ops.cli.status_text import describe
from unfurld.runtime.rundir import RunDir


@click.command("status")
@click.option("--json", "as_json", is_flag=True, help="Print everything, as JSON.")
@with_rundir
def command(rundir: RunDir, as_json: bool) -> None:
    """Show the running farm's processes and tiers."""
    found = asyncio.run(survey(rundir))
    report: dict[str, Any] = {
        f"{role}s": [status for (its_role, _), status in found.items() if its_role == role]
        for role in ROLES
    }
    report["supervisor"] = next(iter(report.pop("supervisors")), None)
    click.echo(json.dumps(report, indent=2) if as_json else describe(found))
