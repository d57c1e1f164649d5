"""`unfurld drill`: what is promised under faults and load, checked on a farm of its own."""

import sys
from collections.abc import Callable
from functools import partial

import click

from unfurld.errors import OperatorError
from unfurld.ops.drill import faults, growth, neighbours, overload, soak
from unfurld.ops.drill.report import Report
from unfurld.ops.local_servers.processes import prepare_for_load

_PARTS = "faults", "overload", "neighbours", "growth", "soak"


@click.command(context_settings={"show_default": True})
@click.argument("parts", nargs=-1, type=click.Choice(_PARTS))
@click.option("--short", is_flag=True, help="Only five faults, under a light load.")
@click.option("--minutes", type=click.FloatRange(0.1, 1440), default=20, help="For the soak.")
def command(parts: tuple[str, ...], short: bool, minutes: float) -> None:
    """Harm a farm under load on loopback; exit with 1 if it breaks a promise.

    With no part named, run the faults.
    """
    if sys.platform != "linux":
        raise OperatorError("The drill needs Linux")
    drills: dict[str, Callable[[], Report]] = {
        "faults": partial(faults.drill, short),
        "overload": overload.drill,
        "neighbours": neighbours.drill,
        "growth": growth.drill,
        "soak": partial(soak.drill, minutes),
    }
    prepare_for_load()
    broken = False
    for part in parts or ("faults",):
        click.echo(f"Running the {part} drill", err=True)
        report = drills[part]()
        click.echo(f"{report}\n")
        broken |= bool(report.broken)
    sys.exit(broken)
