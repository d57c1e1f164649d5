import asyncio
import math
import re
from statistics import mean

import click

from unfurld.cache.resilience.health import HIGH_WATER
from unfurld.errors import OperatorError
from unfurld.ops.cli.options import with_client
from unfurld.ops.process.control_client import ControlClient, tier_reports

_OVERHEAD_BYTES = 130  # Redis uses this much for each key, in addition to the entry itself.
_POSITIVE = click.FloatRange(0, 1e12, min_open=True)


def _parse_size(_context: click.Context, _parameter: click.Parameter, text: str) -> float:
    match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) *(?:([kmgt])(i?))?b?", text.strip().lower())
    if not match or not float(match[1]):
        raise click.BadParameter(f"{text!r} is not a size such as 512MB or 8GiB")
    power = " kmgt".index(match[2] or " ")
    return float(match[1]) * math.pow(1024 if match[3] else 1000, power)


@click.command("capacity")
@click.option("--memory", required=True, callback=_parse_size, metavar="SIZE", help="Such as 8GB.")
@click.option("--uups", type=_POSITIVE, help="Uncached URLs per second, for all boxes. [measured]")
@click.option("--entry-bytes", type=_POSITIVE, help="The mean size of an entry. [measured]")
@click.option("--seconds", type=_POSITIVE, default=5, help="How long to measure UUPS. [5]")
@with_client
async def command(
    client: ControlClient,
    memory: float,
    uups: float | None,
    entry_bytes: float | None,
    seconds: float,
) -> None:
    """Estimate the longest TTL that fits in a store of a given size.

    Figures that you leave out are measured on the running farm.
    """
    entry_bytes = entry_bytes or await _measure_entry_bytes(client)
    uups = uups or await _measure_uups(client, seconds)
    entries = memory * HIGH_WATER / (entry_bytes + _OVERHEAD_BYTES)
    ttl = entries / uups
    click.echo(
        f"Entry size    {entry_bytes:,.0f} bytes, and {_OVERHEAD_BYTES} for the store's own use\n"
        f"UUPS          {uups:,.1f}\n"
        f"Entries       {entries:,.0f} at {HIGH_WATER:.0%} full, without images\n"
        f"Longest TTL   {ttl:,.0f} seconds ({ttl / 3600:,.1f} hours), stale time included"
    )


async def _measure_entry_bytes(client: ControlClient) -> float:
    by_name = tier_reports(await client.statuses())
    measured = [tier for reports in by_name.values() for tier in reports if tier["entry_bytes"]]
    # The memory tier does not compress its entries, so it is used only if there is no other.
    tiers = [tier for tier in measured if not tier["url"].startswith("memory:")] or measured
    if not tiers:
        raise OperatorError("The farm has stored no entry yet, so give --entry-bytes")
    return float(mean(tier["entry_bytes"] for tier in tiers))


async def _measure_uups(client: ControlClient, seconds: float) -> float:
    statuses = await client.statuses()
    processes = [process for process, status in statuses.items() if status["state"] != "silent"]

    async def uncached_total() -> int:
        snapshots = await client.ask_all(processes, "metrics")
        return sum(snapshot["counters"].get("uncached", 0) for snapshot in snapshots)

    before = await uncached_total()
    await asyncio.sleep(seconds)
    if not (count := await uncached_total() - before):
        raise OperatorError(f"The farm fetched nothing in {seconds:g} seconds, so give --uups")
    return count / seconds
