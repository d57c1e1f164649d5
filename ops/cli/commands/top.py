import asyncio
import shutil
import sys
from contextlib import suppress

import click

from unfurld.ops.cli.options import with_client
from unfurld.ops.cli.top_screen import TopScreen
from unfurld.ops.local_servers.processes import exit_on_signals
from unfurld.ops.process.control_client import ControlClient

# The first two switch to the terminal's alternate screen with the cursor hidden, and back.
_ENTER_SCREEN, _LEAVE_SCREEN = "\x1b[?1049h\x1b[?25l", "\x1b[?25h\x1b[?1049l"
_HOME, _CLEAR_LINE, _CLEAR_REST = "\x1b[H", "\x1b[K", "\x1b[J"


@click.command("top", context_settings={"show_default": True})
@click.option("--interval", type=click.FloatRange(0.1, 3600), default=1, help="Seconds per update.")
@click.option("--once", is_flag=True, help="Print once and exit, as it does outside a terminal.")
@with_client
async def command(client: ControlClient, interval: float, once: bool) -> None:
    """Show the running farm's metrics live, by process and by tier. Press Ctrl-C to quit."""
    exit_on_signals(asyncio.get_running_loop())
    screen = TopScreen(client)
    with suppress(asyncio.CancelledError):  # Ctrl-C cancels this task, and is the normal way out.
        await screen.sample()
        if once or not sys.stdout.isatty():
            await asyncio.sleep(interval)
            click.echo(await screen.render())
            return
        print(_ENTER_SCREEN, end="")
        try:
            while True:
                await asyncio.sleep(interval)
                _draw(await screen.render())
        finally:
            print(_LEAVE_SCREEN, end="", flush=True)


def _draw(frame: str) -> None:
    columns, rows = shutil.get_terminal_size()
    lines = frame.splitlines()
    if len(lines) > rows:
        lines[rows - 1 :] = [f"... and {len(lines) - rows + 1} more lines; --once prints them all"]
    text = f"{_CLEAR_LINE}\n".join(line[: columns - 1] for line in lines)
    print(_HOME + text + _CLEAR_REST, end="", flush=True)
