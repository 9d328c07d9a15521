"""What commands print: results to stdout, as tables or JSON, and everything else to stderr."""

import json
import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from ..errors import brief

Cell: TypeAlias = str | int | float | tuple[str, ...] | tuple[int, ...] | None
Row: TypeAlias = Mapping[str, Cell]


@dataclass(frozen=True)
class Table:
    key: str
    """Its name in JSON."""
    title: str
    rows: Sequence[Row]
    """All with the same columns. JSON has every column; text leaves out the empty ones."""
    formats: Mapping[str, str] = field(default_factory=dict[str, str])
    """A format spec for each column of numbers that needs one, such as ".1%"."""

    def __str__(self) -> str:
        if not self.rows:
            return f"{self.title}\n  none"
        filled = [name for name in self.rows[0] if any(row[name] is not None for row in self.rows)]
        lines = zip(*map(self._column, filled), strict=True)
        return "\n".join([self.title, *(f"  {'  '.join(line)}".rstrip() for line in lines)])

    def _column(self, name: str) -> list[str]:
        cells = [row[name] for row in self.rows]
        texts = [name.replace("_", " "), *(cell_text(c, self.formats.get(name)) for c in cells)]
        align = str.rjust if any(isinstance(cell, int | float) for cell in cells) else str.ljust
        width = max(map(len, texts))
        return [align(text, width) for text in texts]


def print_tables(*tables: Table, as_json: bool) -> None:
    if as_json:
        print(json.dumps(json_tables(*tables), indent=2))
    else:
        print(*tables, sep="\n\n")


def json_tables(*tables: Table) -> dict[str, list[Row]]:
    return {table.key: list(map(_json_row, table.rows)) for table in tables}


def log(message: str) -> None:
    print(message, file=sys.stderr)


def cell_text(cell: Cell, spec: str | None = None) -> str:
    match cell:
        case None:
            return ""
        case str():
            # A name from a model must not steer the terminal.
            return cell if cell.isprintable() else repr(cell)
        case int():
            return format(cell, spec or "d")
        case float():
            return format(cell, spec or ".6g")
        case _:
            separator = "x" if all(isinstance(part, int) for part in cell) else ", "
            return separator.join(brief(cell_text(part)) for part in cell)


def _json_row(row: Row) -> Row:
    """JSON has no NaN or infinity, so those become the strings "nan", "inf" and "-inf"."""
    return {
        name: str(cell) if isinstance(cell, float) and not math.isfinite(cell) else cell
        for name, cell in row.items()
    }
