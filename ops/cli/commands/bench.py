import os
import sys
import tempfile
import time
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import TextIO

import click
from msgspec import json

from unfurld.errors import OperatorError
from unfurld.ops.bench import comparisons, features, peak_load
from unfurld.ops.bench.harness import Harness, Row
from unfurld.ops.bench.network_namespace import enter_offline_namespace
from unfurld.ops.bench.pages import Corpus, GeneratedPages
from unfurld.ops.bench.peers import check_installed
from unfurld.ops.local_servers.processes import prepare_for_load
from unfurld.ops.terminal_output import Cell, bar_chart, table

_GROUPS = {
    group.__name__: group
    for group in (
        *(comparisons.uncached, comparisons.connections, comparisons.distant, comparisons.cached),
        *(comparisons.extract, comparisons.resize, peak_load.saturated, comparisons.metrics),
        *(peak_load.peak, features.endpoints, features.inputs, features.tiers, features.commands),
    )
}
_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
_PROGRAM = click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path)


def _comparison_cells(row: Row) -> tuple[Cell, ...]:
    low, high = row.min_ratio, row.max_ratio
    target = f">= {low:g}" if low else f"<= {high:g}" if high else ""
    verdict = "" if row.attainment is None else "met" if row.attainment >= 1 else "MISSED"
    figures = row.ours, row.unit, row.against, row.theirs, row.ratio
    return row.work, *figures, target, verdict, row.note


def _format_report(rows: list[Row]) -> str:
    parts = []
    if compared := [row for row in rows if row.against]:
        headings = ("work", "unfurld", "", "against", "theirs", "ratio", "target", "", "")
        parts.append(table(headings, map(_comparison_cells, compared)))
    if bars := [
        (f"{row.work} ({row.against})", row.attainment, f"{row.attainment:.0%}")
        for row in compared
        if row.attainment is not None
    ]:
        parts.append(bar_chart([("the target", 1, "100%"), *bars]))
    if others := [(row.work, row.ours, row.unit, row.note) for row in rows if not row.against]:
        parts.append(table(("work", "unfurld", "", ""), others))
    return "\n\n".join(parts)


@click.command(context_settings={"show_default": True}, epilog=f"Groups: {', '.join(_GROUPS)}.")
@click.argument("groups", nargs=-1, type=click.Choice(list(_GROUPS)), metavar="[GROUP]...")
@click.option("--corpus", type=_FOLDER, help="Saved pages to use instead of generated ones.")
@click.option("--peers", type=_FOLDER, help="Where `npm install unfurl.js iframely` was run.")
@click.option("--thumbor", type=_PROGRAM, help="The path of the thumbor program.")
@click.option("--seconds", type=click.FloatRange(0.1, 600), default=5, help="Length of each run.")
@click.option("--rounds", type=click.IntRange(1, 99), default=3, help="Runs for each service.")
@click.option("--json", "output", type=click.File("w", lazy=False), help="Also save results here.")
def command(
    groups: tuple[str, ...],
    corpus: Path | None,
    peers: Path | None,
    thumbor: Path | None,
    seconds: float,
    rounds: int,
    output: TextIO | None,
) -> None:
    """Benchmark unfurld on one core, against similar tools. By default, every group runs."""
    if sys.platform != "linux":
        raise OperatorError("`unfurld bench` needs Linux, to give a service one core")
    if corpus and not find_spec("cryptography"):
        raise OperatorError("--corpus needs `pip install cryptography`, to serve pages over TLS")
    if peers:
        check_installed(peers)
    if corpus or peers or thumbor:
        enter_offline_namespace()
    prepare_for_load()
    pages, cores = Corpus(corpus) if corpus else GeneratedPages(), sorted(os.sched_getaffinity(0))
    rows: list[Row] = []
    failed = []
    for name in groups or _GROUPS:
        click.echo(f"{name} ... ", nl=False, err=True)
        os.sched_setaffinity(0, cores[-1:])
        start = time.monotonic()
        try:
            with ExitStack() as stack:
                scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                harness = Harness(stack, pages, peers, thumbor, scratch, cores, seconds, rounds)
                rows.extend(_GROUPS[name](harness))
            click.echo(f"{time.monotonic() - start:.0f} s", err=True)
        except OperatorError as error:  # The other groups take minutes, so keep their results.
            click.echo(error, err=True)
            failed.append(name)
    click.echo(f"\n{_format_report(rows)}")
    if output:
        output.write(json.format(json.encode(rows)).decode())
    if failed:
        raise OperatorError(f"could not measure: {', '.join(failed)}")
