"""`unfurld tune`: find this box's numbers of frontends and workers."""

import re

import click

from unfurld.errors import OperatorError
from unfurld.ops.load.measure import Measure
from unfurld.ops.load.origin import running_origin
from unfurld.ops.load.tuning import Layout, best, layouts_for, try_layout
from unfurld.ops.local_servers.processes import prepare_for_load
from unfurld.ops.terminal_output import figure, plot, table
from unfurld.runtime.cores import usable_cores


def _layouts(_context: click.Context, _option: click.Parameter, text: str | None) -> list[Layout]:
    if text is None:
        return layouts_for(usable_cores())
    layouts = []
    for word in text.split(","):
        found = re.fullmatch(r"([1-9][0-9]{0,2})x([1-9][0-9]{0,2})", word.strip().lower())
        if not found:
            raise click.BadParameter(f"{word!r} is not FRONTENDSxWORKERS, such as 2x6")
        layouts.append(Layout(int(found[1]), int(found[2])))
    return layouts


def _report(trials: dict[Layout, Measure]) -> str:
    heads = ("frontends", "workers", "URLs/s", "UUPS", "hit p99 ms", "miss p99 ms", "failed %")
    rows = [
        (
            *(*layout, tally.rate(), tally.rate("uncached")),
            *(tally.percentile(99, "hit"), tally.percentile(99, "uncached")),
            *((1 - tally.good_share) * 100, farm_cores, megabytes),
        )
        for layout, (tally, farm_cores, _, megabytes) in trials.items()
    ]
    rates = {str(layout): trial.tally.rate() for layout, trial in trials.items()}
    bars = plot([(name, rate, f"{figure(rate)} URLs/s") for name, rate in rates.items()])
    return f"\n{table((*heads, 'cores', 'MB'), rows)}\n\n{bars}\n"


@click.command(context_settings={"show_default": True})
@click.option("--hit-ratio", type=click.FloatRange(0, 1), default=0.9, help="Share of cache hits.")
@click.option("--delay", type=click.FloatRange(0, 2000), default=200, help="Origins' delay in ms.")
@click.option("--seconds", type=click.FloatRange(0.1, 600), default=8, help="Load on each layout.")
@click.option(
    "--layouts",
    callback=_layouts,
    help="FRONTENDSxWORKERS to try, such as 1x2,2x6. By default, several that suit the cores.",
)
def command(hit_ratio: float, delay: float, seconds: float, layouts: list[Layout]) -> None:
    """Find the frontends and workers that suit this box.

    Each layout is a throwaway farm with default settings, loaded from a loopback origin.
    """
    prepare_for_load()
    trials = {}
    with running_origin(delay) as origin:
        for done, layout in enumerate(layouts):
            step = f"frontends={layout.frontends} workers={layout.workers}"
            click.echo(f"[{done + 1}/{len(layouts)}] {step} ... ", nl=False, err=True)
            trials[layout] = try_layout(
                layout, origin, hit_ratio=hit_ratio, delay_ms=delay, seconds=seconds
            )
            click.echo(f"{figure(trials[layout].tally.rate())} URLs/s", err=True)
    click.echo(_report(trials))
    chosen = best(trials)
    if chosen is None:
        raise OperatorError("every layout failed more than 1% of its requests")
    tally, farm_cores, generator_cores, _ = trials[chosen]
    click.echo(
        f"Use:\n\n    frontends = {chosen.frontends}\n    workers = {chosen.workers}\n\n"
        f"Expect about {tally.rate():,.0f} URLs/s, of which {tally.rate('uncached'):,.0f} UUPS, "
        f"with {hit_ratio:.0%} hits and origins {delay:g} ms away.\n"
        f"The farm took {farm_cores:.1f} of {usable_cores()} cores, and the generator "
        f"{generator_cores:.1f}. Origins here use no TLS; real ones cost more."
    )
