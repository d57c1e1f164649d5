import re

import click

from unfurld.errors import OperatorError
from unfurld.ops.load.origin import running_origin
from unfurld.ops.load.tuning import (
    FarmLayout,
    Trial,
    candidate_layouts,
    fastest_layouts,
    measure_layout,
    noise_level,
)
from unfurld.ops.local_servers.processes import prepare_for_load
from unfurld.ops.terminal_output import bar_chart, format_cell, table
from unfurld.runtime.cores import usable_cores


def _parse_layout(text: str) -> FarmLayout:
    if not (match := re.fullmatch(r"([1-9][0-9]{0,2})x([1-9][0-9]{0,2})", text.strip().lower())):
        raise click.BadParameter(f"{text!r} is not FRONTENDSxWORKERS, such as 2x6")
    return FarmLayout(int(match[1]), int(match[2]))


def _layouts(_: click.Context, _option: click.Parameter, text: str | None) -> list[FarmLayout]:
    if text is None:
        return candidate_layouts(usable_cores())
    return [_parse_layout(word) for word in text.split(",")]


def _format_report(trials: dict[FarmLayout, Trial]) -> str:
    headings = ("frontends", "workers", "URLs/s", "UUPS", "hit p99 ms", "miss p99 ms", "failed %")
    rows = [
        (
            *(*layout, stats.rate(), stats.rate("uncached")),
            *(stats.percentile(99, "hit"), stats.percentile(99, "uncached")),
            *((1 - stats.success_ratio) * 100, farm_cores, megabytes, noise * 100),
        )
        for layout, ((stats, farm_cores, _, megabytes), noise) in trials.items()
    ]
    rates = {str(layout): trial.median.stats.rate() for layout, trial in trials.items()}
    bars = bar_chart([(name, rate, f"{format_cell(rate)} URLs/s") for name, rate in rates.items()])
    return f"\n{table((*headings, 'cores', 'MB', 'noise %'), rows)}\n\n{bars}\n"


@click.command(context_settings={"show_default": True})
@click.option("--hit-ratio", type=click.FloatRange(0, 1), default=0.9, help="Share of cache hits.")
@click.option("--delay", type=click.FloatRange(0, 2000), default=200, help="Origin latency in ms.")
@click.option("--seconds", type=click.FloatRange(0.1, 600), default=8, help="Time for each layout.")
@click.option(
    "--layouts",
    callback=_layouts,
    help="FRONTENDSxWORKERS to try, such as 1x2,2x6. The default depends on the number of cores.",
)
def command(hit_ratio: float, delay: float, seconds: float, layouts: list[FarmLayout]) -> None:
    """Find the best numbers of frontends and workers for this box.

    It tries each layout on a temporary farm with default settings and a loopback origin.
    """
    prepare_for_load()
    trials = {}
    with running_origin(delay) as origin:
        for number, layout in enumerate(layouts, 1):
            step = f"frontends={layout.frontends} workers={layout.workers}"
            click.echo(f"[{number}/{len(layouts)}] {step} ... ", nl=False, err=True)
            trials[layout] = measure_layout(layout, origin, hit_ratio, delay, seconds)
            click.echo(f"{format_cell(trials[layout].median.stats.rate())} URLs/s", err=True)
    click.echo(_format_report(trials))
    if not (fastest := fastest_layouts(trials)):
        raise OperatorError("every layout failed more than 1% of its requests")
    best, *tied = fastest
    stats, farm_cores, generator_cores, _ = trials[best].median
    if tied:
        click.echo(
            f"{', '.join(map(str, fastest))} are tied: they differ by less than the noise of "
            f"{noise_level(trials):.0%}. {best} is chosen only because it needs the least memory.\n"
            "To tell them apart, use more --seconds on a box that is doing nothing else.\n"
        )
    click.echo(
        f"Use:\n\n    frontends = {best.frontends}\n    workers = {best.workers}\n\n"
        f"Expect about {stats.rate():,.0f} URLs/s, of which {stats.rate('uncached'):,.0f} UUPS, "
        f"with {hit_ratio:.0%} hits and origins {delay:g} ms away.\n"
        f"The farm took {farm_cores:.1f} of {usable_cores()} cores, and the generator "
        f"{generator_cores:.1f}. Origins here use no TLS; real ones cost more."
    )
