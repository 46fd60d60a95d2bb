"""What a section of docs/results.md is given, and how it prints a figure."""

from dataclasses import dataclass
from pathlib import Path

from softer_tools.evaluation.corpus import read_corpus
from softer_tools.evaluation.rates import Rate
from softer_tools.evaluation.run import Run
from softer_tools.evaluation.suite_result import printed

Figures = dict[str, str | list[list[str]]]


@dataclass(frozen=True)
class SectionInputs:
    data: Path
    cache: Path
    quick: bool
    jobs: int

    def run(self, corpus: str, *only: str) -> Run:
        recordings, noise = read_corpus(self.data / corpus), self.data / "noise"
        return Run(recordings, self.cache, self.quick, jobs=self.jobs, only=only, noise=noise)


def counted(row, count: str = "admissions", rate: str = "admitted") -> str:
    shown = f": {cell(row[rate])}" if 0 < row[count] < row["visits"] else ""
    return f"{row[count]:,} of {row['visits']:,}{shown}"


def cells(row, *headings: str) -> list[str]:
    return [cell(row[heading]) for heading in headings]


def cell(value) -> str:
    """Where every trial went one way, resampling gives no interval worth printing."""
    if isinstance(value, Rate) and value.percent in (0, 100) and value.low == value.high:
        return f"{value.percent:g}"
    return printed(value)
