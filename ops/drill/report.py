"""The result table of one drill, with the checks that failed."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import click

from unfurld.ops.terminal_output import Cell, table


@dataclass
class DrillReport:
    headings: Sequence[str]
    rows: list[Sequence[Cell]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    violations: list[str] = field(default_factory=list)

    def add(self, name: str, *cells: Cell, checks: dict[str, bool]) -> None:
        """Add a row. Each key of `checks` is the message to report if its value is false."""
        verdict = "held" if all(checks.values()) else "BROKEN"
        click.echo(f"  {name}: {verdict}", err=True)  # The table may not be printed for minutes.
        self.rows.append((name, *cells, verdict))
        self.violations += [f"{name}: {message}" for message, ok in checks.items() if not ok]

    def __str__(self) -> str:
        lines = *self.notes, *(f"BROKEN {violation}" for violation in self.violations)
        return "\n".join((table((*self.headings, ""), self.rows), *lines))
