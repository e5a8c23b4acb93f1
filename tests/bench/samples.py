"""What a run has measured, which is all that the report and the chart need."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median
from typing import NamedTuple

#: Ends the name of a column that holds another's measure on ten times the input.
TENFOLD = " x10"

#: The samples of each row and column.
Table = dict[str, dict[str, list[float]]]


class Cell(NamedTuple):
    table: str
    row: str
    column: str


@dataclass
class Samples:
    #: The machine and the length of the run.
    conditions: str
    tables: dict[str, Table] = field(default_factory=dict)
    #: Why each part that did not finish stopped.
    failures: list[str] = field(default_factory=list)

    def add(self, cell: Cell, value: float) -> None:
        row = self.tables.setdefault(cell.table, {}).setdefault(cell.row, {})
        row.setdefault(cell.column, []).append(value)

    def values(self, cell: Cell) -> list[float]:
        return self.tables.get(cell.table, {}).get(cell.row, {}).get(cell.column, [])

    def ratio(self, cell: Cell, baseline: Cell) -> float | None:
        """Of their medians, if the run has both."""
        values, others = self.values(cell), self.values(baseline)
        return median(values) / median(others) if values and others else None

    def save(self, file: Path) -> None:
        file.write_text(json.dumps(asdict(self), ensure_ascii=False) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, file: Path) -> "Samples":
        return cls(**json.loads(file.read_bytes()))
