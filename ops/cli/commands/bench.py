import os
import sys
import tempfile
import time
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from typing import TextIO

import click
from msgspec import json
from msgspec.structs import astuple

from unfurld.errors import OperatorError
from unfurld.ops.bench import (
    browser,
    comparisons,
    features,
    library,
    many_hosts,
    peak_load,
    resizing,
)
from unfurld.ops.bench.harness import Harness, Row
from unfurld.ops.bench.network_namespace import enter_offline_namespace
from unfurld.ops.bench.pages import Corpus, GeneratedPages
from unfurld.ops.bench.peers import check_installed
from unfurld.ops.bench.wrk import can_use_wrk
from unfurld.ops.local_servers.processes import prepare_for_load
from unfurld.ops.terminal_output import table

GROUPS = {
    group.__name__: group
    for group in (
        *(comparisons.uncached, comparisons.connections, comparisons.distant, many_hosts.hosts),
        *(comparisons.cached, comparisons.extract, resizing.resize, peak_load.saturated),
        *(comparisons.metrics, peak_load.peak, browser.browser),
        *(features.endpoints, features.inputs, features.tiers, features.commands),
        *(library.library, library.bulk),
    )
}
_ROWS: dict[str, Collection[str]] = {
    "uncached": comparisons.UNCACHED_ROWS,
    "cached": comparisons.CACHED_ROWS,
    "extract": comparisons.EXTRACT_ROWS,
    "resize": resizing.ROWS,
}
_ROW_NAMES = [f"{group}:{row}" for group, rows in _ROWS.items() for row in rows]
_WITHOUT_WRK = (
    "wrk is not installed, or --seconds is under 1. The built-in load generator may limit the rate "
    "of cache hits, and it neither varies its headers nor asks for WebP."
)
_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
_PROGRAM = click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path)


def _rows_by_group(names: Collection[str]) -> dict[str, list[str]]:
    """Each name is a group, which stands for all of its rows, or is GROUP:ROW."""
    return {
        group: [row for row in _ROWS.get(group, ()) if group in names or f"{group}:{row}" in names]
        for group in (name.partition(":")[0] for name in names)
    }


def _format_report(rows: list[Row]) -> str:
    parts = []
    if compared := [astuple(row) for row in rows if row.against]:
        parts.append(table(("work", "", "unfurld", "against", "theirs", "ratio", ""), compared))
    if others := [(row.work, row.unit, row.ours, row.note) for row in rows if not row.against]:
        parts.append(table(("work", "", "unfurld", ""), others))
    return "\n\n".join(parts)


@click.command(
    context_settings={"show_default": True},
    epilog=f"Groups: {', '.join(GROUPS)}.\n\nSingle rows: {', '.join(_ROW_NAMES)}.",
)
@click.argument(
    "names", nargs=-1, type=click.Choice([*GROUPS, *_ROW_NAMES]), metavar="[GROUP[:ROW]]..."
)
@click.option("--corpus", type=_FOLDER, help="Saved pages to use instead of generated ones.")
@click.option("--peers", type=_FOLDER, help="Where `npm install unfurl.js iframely` was run.")
@click.option("--thumbor", type=_PROGRAM, help="The path of the thumbor program.")
@click.option("--seconds", type=click.FloatRange(0.1, 600), default=5, help="Length of each run.")
@click.option("--rounds", type=click.IntRange(1, 99), default=3, help="Runs for each service.")
@click.option("--json", "output", type=click.File("w", lazy=False), help="Also save results here.")
def command(
    names: tuple[str, ...],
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
    if peers:
        check_installed(peers)
    if corpus or peers or thumbor:
        enter_offline_namespace()
    if not can_use_wrk(seconds):
        click.echo(_WITHOUT_WRK, err=True)
    prepare_for_load()
    pages, cores = Corpus(corpus) if corpus else GeneratedPages(), sorted(os.sched_getaffinity(0))
    rows: list[Row] = []
    failed = []
    for name, chosen in _rows_by_group(names or GROUPS).items():
        click.echo(f"{name} ... ", nl=False, err=True)
        os.sched_setaffinity(0, cores[-1:])
        start = time.monotonic()
        try:
            with ExitStack() as stack:
                scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                harness = Harness(
                    stack, pages, peers, thumbor, scratch, cores, seconds, rounds, chosen
                )
                rows.extend(GROUPS[name](harness))
            click.echo(f"{time.monotonic() - start:.0f} s", err=True)
        except OperatorError as error:  # The other groups take minutes, so keep their results.
            click.echo(error, err=True)
            failed.append(name)
    click.echo(f"\n{_format_report(rows)}")
    if output:
        output.write(json.format(json.encode(rows)).decode())
    if failed:
        raise OperatorError(f"could not measure: {', '.join(failed)}")
