"""Shows a bulk run's progress and its summary, if standard error is a terminal."""

import itertools
import sys
import time
from collections import Counter
from typing import Self

import click

from unfurld.ops.bulk.output import OK
from unfurld.ops.terminal_output import table

_REDRAW_SECONDS = 0.1
_ERASE_LINE = "\r\033[K"


class ProgressBar:
    def __init__(self, total: int | None, written: Counter[str]) -> None:
        """`written` counts the lines of an earlier run by cause. `total` is None for a pipe."""
        self._counts, self._resumed = written.copy(), written.total()
        self._is_shown = sys.stderr.isatty()
        self._began = self._drawn_at = time.monotonic()
        self._drawn = self._resumed
        # The bar covers only what is left, which keeps its estimate of the time right.
        self._bar = click.progressbar(
            itertools.count(),  # It has no length, which is how click learns that none is known.
            length=None if total is None else total - self._resumed,
            file=sys.stderr,
            hidden=not self._is_shown,
            show_pos=True,
            item_show_func=lambda _: f"{self._counts.total() - self._counts[OK]} failed",
            width=24,
        )

    def __enter__(self) -> Self:
        self._bar.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._draw()
        self._bar.render_finish()
        if self._is_shown:
            click.echo(self._summary(), err=True)

    def erase(self) -> None:
        """Make room for a line of output on the same terminal. The next `add` draws the bar."""
        if self._is_shown:
            click.echo(_ERASE_LINE, nl=False, err=True)
            self._drawn_at = 0

    def add(self, cause: str) -> None:
        self._counts[cause] += 1
        if self._is_shown and time.monotonic() - self._drawn_at > _REDRAW_SECONDS:
            self._draw()

    def _draw(self) -> None:
        done = self._counts.total()
        self._bar.update(done - self._drawn)
        self._drawn, self._drawn_at = done, time.monotonic()

    def _summary(self) -> str:
        done, seconds = self._counts.total() - self._resumed, time.monotonic() - self._began
        text = f"{done:,} URLs in {seconds:.1f} s"
        if self._resumed:
            text += f", after {self._resumed:,} in earlier runs"
        return f"{text}\n{table(('result', 'URLs'), self._counts.most_common())}"
