import click

from unfurld.ops.cli.options import with_client
from unfurld.ops.process.control_client import ControlClient

_ON_OFF = click.Choice(["on", "off"], case_sensitive=False)


@click.command("tier")
@click.argument("name")
@click.option("--read", type=_ON_OFF, help="Whether entries are read from the tier.")
@click.option("--write", type=_ON_OFF, help="Whether new entries are written to the tier.")
@with_client
async def command(client: ControlClient, name: str, **states: str | None) -> None:
    """Turn a cache tier's reads or writes on or off. `unfurld status` lists the tiers' names."""
    given = {switch: state for switch, state in states.items() if state}
    if not given:
        raise click.UsageError("Give --read, --write or both")
    switches = {switch: state == "on" for switch, state in given.items()}
    await client.change_settings("tier", name=name, switches=switches)
    click.echo(f"{name}: " + ", ".join(f"{switch} {state}" for switch, state in given.items()))
