"""What one part of the drill found."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import click

from unfurld.ops.terminal_output import Cell, table


@dataclass
class Report:
    heads: Sequence[str]
    rows: list[Sequence[Cell]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)

    def add(self, name: str, *cells: Cell, broken: Sequence[str] = ()) -> None:
        """A row, and the promises that it broke."""
        verdict = "BROKEN" if broken else "held"
        click.echo(f"  {name}: {verdict}", err=True)  # The table may be minutes away.
        self.rows.append((name, *cells, verdict))
        self.broken += [f"{name}: {promise}" for promise in broken]

    def __str__(self) -> str:
        lines = *self.notes, *(f"BROKEN {promise}" for promise in self.broken)
        return "\n".join((table((*self.heads, ""), self.rows), *lines))


def unmet(promises: dict[str, bool]) -> list[str]:
    """Each key says what went wrong if its value is false."""
    return [complaint for complaint, held in promises.items() if not held]
