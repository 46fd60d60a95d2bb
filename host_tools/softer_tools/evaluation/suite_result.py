"""What a suite returns, and its three forms: text, JSON and a web page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from matplotlib.figure import Figure

from softer_tools.evaluation.rates import Rate
from softer_tools.reports.page import Section, Table, render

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
    sections: Sequence[ResultTable]

    def tables(self) -> Mapping[str, Sequence[Mapping[str, Cell]]]:
        """For JSON: each table by its title, and each of its rows by the headings."""
        return {each.title: each.records for each in self.sections if each.rows}

    def page(self, title: str) -> str:
        rendered = [
            Section(
                each.title,
                [each.text],
                [Table(each.header, each.printed_rows)] if each.rows else [],
                each.figures,
            )
            for each in self.sections
        ]
        return render(title, self.summary, rendered)


def printed(cell: Cell) -> str:
    if cell is None:
        return "–"
    if isinstance(cell, int):
        return f"{cell:,}"
    return f"{cell:.2f}" if isinstance(cell, float) else str(cell)
