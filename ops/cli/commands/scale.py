import re

import click

from unfurld.ops.cli.options import with_client
from unfurld.ops.process.control_client import ControlClient
from unfurld.settings.sources import settings_from


@click.command("scale")
@click.argument("counts", nargs=-1, required=True, metavar="[workers=N] [frontends=N] [browsers=N]")
@with_client
async def command(client: ControlClient, counts: tuple[str, ...]) -> None:
    """Change the number of processes, without dropping requests."""
    wanted = dict(map(_parse_count, counts))
    settings_from(wanted)  # This rejects the same out-of-range counts as a config file does.
    await client.ask_supervisor("scale", **wanted)
    click.echo("Scaled to " + " ".join(f"{role}={count}" for role, count in wanted.items()))


def _parse_count(text: str) -> tuple[str, int]:
    if not (match := re.fullmatch(r"(worker|frontend|browser)s?=(-?\d{1,9})", text)):
        raise click.UsageError(f"{text!r} is neither workers=N nor frontends=N nor browsers=N")
    return f"{match[1]}s", int(match[2])
