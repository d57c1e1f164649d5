"""`unfurld bench`: the speed targets, and a timing of every other feature."""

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
from unfurld.ops.bench import features, pressure, targets
from unfurld.ops.bench.harness import Row, Track
from unfurld.ops.bench.offline import go_offline
from unfurld.ops.bench.pages import Corpus, Generated
from unfurld.ops.bench.peers import check_installed
from unfurld.ops.local_servers.processes import prepare_for_load
from unfurld.ops.terminal_output import Cell, plot, table

_GROUPS = {
    group.__name__: group
    for group in (
        *(targets.uncached, targets.connections, targets.distant, targets.cached),
        *(targets.extract, targets.resize, pressure.saturated, targets.metrics, pressure.peak),
        *(features.endpoints, features.inputs, features.tiers, features.commands),
    )
}
_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
_PROGRAM = click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path)


def _cells(row: Row) -> tuple[Cell, ...]:
    target = f">= {row.least:g}" if row.least else f"<= {row.most:g}" if row.most else ""
    verdict = "" if row.of_target is None else "met" if row.of_target >= 1 else "MISSED"
    return (
        row.work,
        row.ours,
        row.unit,
        row.against,
        row.theirs,
        row.ratio,
        target,
        verdict,
        row.note,
    )


def _report(rows: list[Row]) -> str:
    parts = []
    if compared := [row for row in rows if row.against]:
        heads = ("work", "unfurld", "", "against", "theirs", "ratio", "target", "", "")
        parts.append(table(heads, map(_cells, compared)))
    if bars := [
        (f"{row.work} ({row.against})", row.of_target, f"{row.of_target:.0%}")
        for row in compared
        if row.of_target is not None
    ]:
        parts.append(plot([("the target", 1, "100%"), *bars]))
    if alone := [(row.work, row.ours, row.unit, row.note) for row in rows if not row.against]:
        parts.append(table(("work", "unfurld", "", ""), alone))
    return "\n\n".join(parts)


@click.command(context_settings={"show_default": True}, epilog=f"Groups: {', '.join(_GROUPS)}.")
@click.argument("groups", nargs=-1, type=click.Choice(list(_GROUPS)), metavar="[GROUP]...")
@click.option("--corpus", type=_FOLDER, help="Saved pages to use in place of generated ones.")
@click.option("--peers", type=_FOLDER, help="Where `npm install unfurl.js iframely` was run.")
@click.option("--thumbor", type=_PROGRAM, help="The thumbor program.")
@click.option("--seconds", type=click.FloatRange(0.1, 600), default=5, help="One side's turn.")
@click.option("--rounds", type=click.IntRange(1, 99), default=3, help="Turns for each side.")
@click.option("--json", "output", type=click.File("w", lazy=False), help="Write the rows here too.")
def command(
    groups: tuple[str, ...],
    corpus: Path | None,
    peers: Path | None,
    thumbor: Path | None,
    seconds: float,
    rounds: int,
    output: TextIO | None,
) -> None:
    """Measure unfurld on one core, beside its peers. By default, every group of rows."""
    if sys.platform != "linux":
        raise OperatorError("`unfurld bench` needs Linux, to give a service one core")
    if corpus and not find_spec("cryptography"):
        raise OperatorError("--corpus needs `pip install cryptography`, to serve pages over TLS")
    if peers:
        check_installed(peers)
    if corpus or peers or thumbor:
        go_offline()
    prepare_for_load()
    pages, cores = Corpus(corpus) if corpus else Generated(), sorted(os.sched_getaffinity(0))
    rows: list[Row] = []
    failed = []
    for name in groups or _GROUPS:
        click.echo(f"{name} ... ", nl=False, err=True)
        os.sched_setaffinity(0, cores[-1:])
        start = time.monotonic()
        try:
            with ExitStack() as stack:
                scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                track = Track(stack, pages, corpus, peers, thumbor, scratch, cores, seconds, rounds)
                rows.extend(_GROUPS[name](track))
            click.echo(f"{time.monotonic() - start:.0f} s", err=True)
        except OperatorError as error:  # The other groups' minutes are still worth having.
            click.echo(error, err=True)
            failed.append(name)
    click.echo(f"\n{_report(rows)}")
    if output:
        output.write(json.format(json.encode([row._asdict() for row in rows])).decode())
    if failed:
        raise OperatorError(f"could not measure: {', '.join(failed)}")
