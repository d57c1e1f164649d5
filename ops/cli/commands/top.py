"""`unfurld top`: the farm's metrics, live, with no Graphite."""

import asyncio
import shutil
import sys
from contextlib import suppress

import click

from unfurld.ops.cli.options import with_rundir
from unfurld.ops.cli.top_screen import Top
from unfurld.ops.local_servers.processes import unwind_on_signals
from unfurld.runtime.rundir import RunDir

_ENTER, _LEAVE = "\x1b[?1049h\x1b[?25l", "\x1b[?25h\x1b[?1049l"  # A screen of its own, no cursor.
_HOME, _CLEAR_LINE, _CLEAR_REST = "\x1b[H", "\x1b[K", "\x1b[J"


def _draw(frame: str) -> None:
    columns, rows = shutil.get_terminal_size()
    lines = frame.splitlines()
    if len(lines) > rows:
        lines[rows - 1 :] = [f"... and {len(lines) - rows + 1} more lines; --once prints them all"]
    screen = f"{_CLEAR_LINE}\n".join(line[: columns - 1] for line in lines)
    print(_HOME + screen + _CLEAR_REST, end="", flush=True)


async def _watch(top: Top, interval: float, once: bool) -> None:
    await top.look()
    if once:
        await asyncio.sleep(interval)
        click.echo(await top.frame())
        return
    print(_ENTER, end="")
    try:
        while True:
            await asyncio.sleep(interval)
            _draw(await top.frame())
    finally:
        print(_LEAVE, end="", flush=True)


@click.command("top", context_settings={"show_default": True})
@click.option("--interval", type=click.FloatRange(0.1, 3600), default=1, help="Seconds per frame.")
@click.option("--once", is_flag=True, help="Print one frame, as when the output is no terminal.")
@with_rundir
def command(rundir: RunDir, interval: float, once: bool) -> None:
    """Watch the running farm, by process and by tier. Ctrl-C leaves."""
    unwind_on_signals()
    with suppress(KeyboardInterrupt):
        asyncio.run(_watch(Top(rundir), interval, once or not sys.stdout.isatty()))
