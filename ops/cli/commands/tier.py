import asyncio

import click

from unfurld.ops.cli.control_client import change_settings
from unfurld.ops.cli.options import with_rundir
from unfurld.runtime.rundir import RunDir

_SWITCH = click.Choice(["on", "off"], case_sensitive=False)


@click.command("tier")
@click.argument("name")
@click.option("--read", type=_SWITCH, help="Whether the tier is asked for entries.")
@click.option("--write", type=_SWITCH, help="Whether the tier is given new entries.")
@with_rundir
def command(rundir: RunDir, name: str, **states: str | None) -> None:
    """Switch a cache tier's reads or writes. `unfurld status` gives the names."""
    given = {switch: state for switch, state in states.items() if state}
    if not given:
        raise click.UsageError("Give --read, --write or both")
    switches = {switch: state == "on" for switch, state in given.items()}
    asyncio.run(change_settings(rundir, "tier", name=name, switches=switches))
    click.echo(f"{name}: " + ", ".join(f"{switch} {state}" for switch, state in given.items()))
