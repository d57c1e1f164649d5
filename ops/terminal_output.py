"""Tables and plots for a terminal."""

import math
from collections.abc import Iterable, Sequence

Cell = str | float | None

_EIGHTHS = " ▏▎▍▌▋▊▉"
_LEVELS = "▁▂▃▄▅▆▇█"


def figure(value: Cell) -> str:
    """About three significant digits."""
    if isinstance(value, str):
        return value
    if value is None or math.isnan(value):
        return "-"
    if isinstance(value, int) or value >= 100 or value == 0:
        return f"{value:,.0f}"
    return f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def table(heads: Sequence[str], rows: Iterable[Sequence[Cell]]) -> str:
    """Columns that hold numbers are set to the right."""
    columns = []
    for column in zip(heads, *rows, strict=True):
        texts = [figure(cell) for cell in column]
        align = str.ljust if all(isinstance(cell, str) for cell in column) else str.rjust
        width = max(map(len, texts))
        columns.append([align(text, width) for text in texts])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def plot(bars: Sequence[tuple[str, float, str]], width: int = 40) -> str:
    """One bar for each label, value and note."""
    top = max((value for _, value, _ in bars), default=0) or 1
    margin = max((len(label) for label, _, _ in bars), default=0)
    lines = []
    for label, value, note in bars:
        whole, part = divmod(round(value / top * width * 8), 8)
        lines.append(f"{label:>{margin}} │{('█' * whole + _EIGHTHS[part]).rstrip()} {note}")
    return "\n".join(lines)


def trend(values: Sequence[float]) -> str:
    """A line of small bars, from zero to the highest value."""
    top = max(values, default=0) or 1
    return "".join(_LEVELS[round(value / top * (len(_LEVELS) - 1))] for value in values)
