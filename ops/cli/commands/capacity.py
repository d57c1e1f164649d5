import asyncio
import math
import re
from statistics import mean

import click

from unfurld.cache.guarded.health import HIGH_WATER
from unfurld.errors import OperatorError
from unfurld.ops.cli.control_client import survey
from unfurld.ops.cli.options import with_rundir
from unfurld.runtime import control
from unfurld.runtime.rundir import RunDir

_OVERHEAD_BYTES = 130  # What Redis spends on keeping a key, beyond the entry's own bytes.
_POSITIVE = click.FloatRange(0, 1e12, min_open=True)


def _size(_context: click.Context, _parameter: click.Parameter, text: str) -> float:
    match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) *(?:([kmgt])(i?))?b?", text.strip().lower())
    if not match or not float(match[1]):
        raise click.BadParameter(f"{text!r} is not a size such as 512MB or 8GiB")
    power = " kmgt".index(match[2] or " ")
    return float(match[1]) * math.pow(1024 if match[3] else 1000, power)


@click.command("capacity")
@click.option("--memory", required=True, callback=_size, metavar="SIZE", help="Such as 8GB.")
@click.option("--uups", type=_POSITIVE, help="Uncached URLs a second, over all boxes. [measured]")
@click.option("--entry-bytes", type=_POSITIVE, help="The mean size of an entry. [measured]")
@click.option("--seconds", type=_POSITIVE, default=5, help="How long to measure UUPS. [5]")
@with_rundir
def command(
    rundir: RunDir, memory: float, uups: float | None, entry_bytes: float | None, seconds: float
) -> None:
    """Estimate how long a store of some size can hold entries.

    What is not given is measured on the running farm.
    """
    entry_bytes = entry_bytes or asyncio.run(_entry_bytes(rundir))
    uups = uups or asyncio.run(_uups(rundir, seconds))
    entries = memory * HIGH_WATER / (entry_bytes + _OVERHEAD_BYTES)
    held = entries / uups
    click.echo(
        f"Entry size    {entry_bytes:,.0f} bytes, and {_OVERHEAD_BYTES} for the store's own use"
    )
    click.echo(f"UUPS          {uups:,.1f}")
    click.echo(f"Entries       {entries:,.0f} at {HIGH_WATER:.0%} full, without images")
    click.echo(f"Longest TTL   {held:,.0f} seconds ({held / 3600:,.1f} hours), stale time included")


async def _entry_bytes(rundir: RunDir) -> float:
    tiers = [tier for status in (await survey(rundir)).values() for tier in status.get("tiers", ())]
    measured = [tier for tier in tiers if tier["entry_bytes"]]
    # The memory tier does not compress, so it speaks only if no other can.
    stored = [tier for tier in measured if not tier["url"].startswith("memory:")] or measured
    if not stored:
        raise OperatorError("The farm has stored no entry yet, so give --entry-bytes")
    return float(mean(tier["entry_bytes"] for tier in stored))


async def _uups(rundir: RunDir, seconds: float) -> float:
    members = [
        member for member, status in (await survey(rundir)).items() if status["state"] != "silent"
    ]

    async def fetched() -> int:
        asks = (control.ask(rundir.path(*member, "control"), "metrics") for member in members)
        return sum(report["counters"].get("uncached", 0) for report in await asyncio.gather(*asks))

    before = await fetched()
    await asyncio.sleep(seconds)
    if not (count := await fetched() - before):
        raise OperatorError(f"The farm fetched nothing in {seconds:g} seconds, so give --uups")
    return count / seconds
