"""What a suite returns, and its three forms: text, JSON and a web page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from matplotlib.figure import Figure

from softer_tools.evaluation.rates import Rate
from softer_tools.reports import page as reports

Cell = str | int | float | Rate | None


@dataclass(frozen=True)
class ResultTable:
    """One table, with the words and the figures that go with it."""

    title: str
    text: str
    header: Sequence[str] = ()
    rows: Sequence[Sequence[Cell]] = ()
    figures: Sequence[Figure] = ()

    @property
    def records(self) -> list[dict[str, Cell]]:
        """Each row by the headings."""
        return [dict(zip(self.header, row, strict=True)) for row in self.rows]

    @property
    def printed_rows(self) -> list[list[str]]:
        return [[printed(cell) for cell in row] for row in self.rows]


@dataclass(frozen=True)
class SuiteResult:
    summary: Sequence[str]  # the first line says what was real and what was simulated
    parts: Sequence[ResultTable]

    def tables(self) -> Mapping[str, Sequence[Mapping[str, Cell]]]:
        """For JSON: each table by its title, and each of its rows by the headings."""
        return {part.title: part.records for part in self.parts if part.rows}

    def page(self, title: str) -> str:
        sections = [
            reports.Section(
                part.title,
                [part.text],
                [reports.Table(part.header, part.printed_rows)] if part.rows else [],
                part.figures,
            )
            for part in self.parts
        ]
        return reports.render(title, self.summary, sections)


def printed(cell: Cell) -> str:
    if cell is None:
        return "–"
    if isinstance(cell, int):
        return f"{cell:,}"
    return f"{cell:.2f}" if isinstance(cell, float) else str(cell)
