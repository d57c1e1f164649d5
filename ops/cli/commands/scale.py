import asyncio
import re

import click

from unfurld.ops.cli.control_client import tell_supervisor
from unfurld.ops.cli.options import with_rundir
from unfurld.runtime.rundir import RunDir
from unfurld.settings.load import settings_from


@click.command("scale")
@click.argument("counts", nargs=-1, required=True, metavar="[workers=N] [frontends=N]")
@with_rundir
def command(rundir: RunDir, counts: tuple[str, ...]) -> None:
    """Change the number of processes, dropping no request."""
    wanted = dict(map(_parse, counts))
    settings_from(wanted)  # The same bounds hold as in a config file.
    asyncio.run(tell_supervisor(rundir, "scale", **wanted))
    click.echo("Scaled to " + " ".join(f"{role}={count}" for role, count in wanted.items()))


def _parse(text: str) -> tuple[str, int]:
    found = re.fullmatch(r"(worker|frontend)s?=(-?\d{1,9})", text)
    if not found:
        raise click.UsageError(f"{text!r} is neither workers=N nor frontends=N")
    return f"{found[1]}s", int(found[2])
