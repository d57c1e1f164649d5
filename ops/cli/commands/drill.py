import sys
from collections.abc import Callable
from functools import partial

import click

from unfurld.errors import OperatorError
from unfurld.ops.drill import faults, noisy_neighbours, overload, page_size, soak
from unfurld.ops.drill.report import DrillReport
from unfurld.ops.local_servers.processes import prepare_for_load

_PARTS = "faults", "overload", "neighbours", "growth", "soak"


@click.command(context_settings={"show_default": True})
@click.argument("parts", nargs=-1, type=click.Choice(_PARTS))
@click.option("--short", is_flag=True, help="Inject only five faults, under a light load.")
@click.option("--minutes", type=click.FloatRange(0.1, 1440), default=20, help="Length of the soak.")
def command(parts: tuple[str, ...], short: bool, minutes: float) -> None:
    """Test a temporary farm under faults and overload.

    It runs `faults` unless you name other parts, and exits with 1 if a check fails.
    """
    if sys.platform != "linux":
        raise OperatorError("The drill needs Linux")
    drills: dict[str, Callable[[], DrillReport]] = {
        "faults": partial(faults.run, short),
        "overload": overload.run,
        "neighbours": noisy_neighbours.run,
        "growth": page_size.run,
        "soak": partial(soak.run, minutes),
    }
    prepare_for_load()
    failed = False
    for part in parts or ("faults",):
        click.echo(f"Running the {part} drill", err=True)
        report = drills[part]()
        click.echo(f"{report}\n")
        failed |= bool(report.violations)
    sys.exit(failed)
