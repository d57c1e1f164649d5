"""Formats tables, bar charts and sparklines as plain text."""

import math
from collections.abc import Iterable, Sequence

Cell = str | float | None

_EIGHTHS = " ▏▎▍▌▋▊▉"
_LEVELS = "▁▂▃▄▅▆▇█"


def format_cell(value: Cell) -> str:
    """Show a number with about three significant digits."""
    if isinstance(value, str):
        return value
    if value is None or math.isnan(value):
        return "-"
    if isinstance(value, int) or value >= 100 or value == 0:
        return f"{value:,.0f}"
    return f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def table(headings: Sequence[str], rows: Iterable[Sequence[Cell]]) -> str:
    """Columns that contain numbers are right-aligned."""
    columns = []
    for column in zip(headings, *rows, strict=True):
        texts = [format_cell(cell) for cell in column]
        align = str.ljust if all(isinstance(cell, str) for cell in column) else str.rjust
        width = max(map(len, texts))
        columns.append([align(text, width) for text in texts])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def bar_chart(bars: Sequence[tuple[str, float, str]], width: int = 40) -> str:
    """Each bar is a label, a value and a note."""
    highest = max((value for _, value, _ in bars), default=0) or 1
    margin = max((len(label) for label, _, _ in bars), default=0)
    lines = []
    for label, value, note in bars:
        whole, part = divmod(round(value / highest * width * 8), 8)
        lines.append(f"{label:>{margin}} │{('█' * whole + _EIGHTHS[part]).rstrip()} {note}")
    return "\n".join(lines)


def sparkline(values: Sequence[float]) -> str:
    highest = max(values, default=0) or 1
    return "".join(_LEVELS[round(value / highest * (len(_LEVELS) - 1))] for value in values)
