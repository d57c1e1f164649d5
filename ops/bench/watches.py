"""`python -m unfurld.ops.bench.watches` times the scheduler's claims and live updates."""

import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import click
import uvloop

from unfurld.frontends.watch.stores import open_store
from unfurld.frontends.watch.stores.sqlite import SQLiteWatchStore
from unfurld.ops.bench.harness import Row
from unfurld.ops.bench.subscribers import time_delivery
from unfurld.ops.bench.watch_claims import fill_mongodb, fill_sqlite, time_claims
from unfurld.ops.local_servers.processes import (
    UNFURLD,
    clean_environment,
    prepare_for_load,
    running_farm,
)
from unfurld.ops.terminal_output import table
from unfurld.settings import Settings
from unfurld.settings.watch import WatchSettings

_CONFIG = "[cache]\nforce_interval_seconds = 0\n"
_SUBSCRIBERS_PER_URL = 10


async def _claim_rows(url: str, scratch: Path, sizes: Sequence[int]) -> list[Row]:
    store = open_store(Settings(watch=WatchSettings(store=url)), scratch)
    rows, count = [], 0
    for size in sorted(sizes):
        if isinstance(store, SQLiteWatchStore):
            await fill_sqlite(store, range(count, size))
            rows += await time_claims(store, "SQLite", size)
        else:
            await fill_mongodb(url, range(count, size))
            rows += await time_claims(store, "two shards", size)
        count = size
    await store.close()
    return rows


def _delivery_rows(url: str | None, subscribers: int, rounds: int) -> Iterator[Row]:
    farm = partial(running_farm, *(("--tier", "memory://", "--tier", url) if url else ()))
    modes = {"tailing": "", "polling every 1 s": "disable_oplog=true&polling_interval=1"}
    with ExitStack() as stack:
        source = sink = stack.enter_context(farm(config=_CONFIG))
        if url:
            sink = stack.enter_context(farm(config=_CONFIG))
        for mode, query in (modes if url else {"": ""}).items():
            work = f"two shards, another box, {mode}" if url else "SQLite"
            for pages in 1, max(1, subscribers // _SUBSCRIBERS_PER_URL):
                timing = time_delivery(work, source, sink, subscribers, pages, rounds, query)
                yield uvloop.run(timing)


def _set_up(url: str) -> str:
    command = [*UNFURLD, "setup", "--tier", url]
    subprocess.run(command, env=clean_environment(), stdout=subprocess.DEVNULL, check=True)
    return url


@click.command(context_settings={"show_default": True})
@click.option("--mongod", type=click.Path(exists=True, resolve_path=True), help="Beside mongos.")
@click.option("--watches", type=click.IntRange(1), multiple=True, default=(100_000, 1_000_000))
@click.option("--subscribers", type=click.IntRange(1, 6000), default=5000)
@click.option("--rounds", type=click.IntRange(2, 99), default=10, help="Changes for each row.")
def main(mongod: str | None, watches: Sequence[int], subscribers: int, rounds: int) -> None:
    """Time claims and live updates on SQLite and, given --mongod, on a two-shard cluster."""
    prepare_for_load()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        rows = [*_delivery_rows(None, subscribers, rounds)]
        rows += uvloop.run(_claim_rows("sqlite://", scratch, watches))
        if mongod:
            from unfurld.ops.local_servers.mongodb_cluster import MongoCluster

            cluster = MongoCluster(scratch, mongod, shards=2)
            stack.callback(cluster.kill)
            rows += _delivery_rows(_set_up(cluster.url()), subscribers, rounds)
            rows += uvloop.run(_claim_rows(_set_up(cluster.url()), scratch, watches))
    click.echo(table(("work", "median", "", ""), [(r.work, r.ours, r.unit, r.note) for r in rows]))


if __name__ == "__main__":
    main()
