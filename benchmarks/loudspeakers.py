"""The section of docs/results.md on the liveness check."""

from benchmarks.figures import Figures, SectionInputs, cell, cells, counted
from softer_tools.evaluation import splices
from softer_tools.simulation.attacks import PRESENTATIONS
from softer_tools.simulation.scene import LOUDSPEAKERS


def against_liveness(inputs: SectionInputs) -> Figures:
    attacks, in_person, (doors,) = (
        table.records for table in splices.tables(inputs.run("digits/arabic"))
    )
    by_row = {(row["presented"], row["loudspeaker"]): row for row in attacks}

    def admissions(how: str, size: str) -> str:
        row = by_row.get((how, size))
        return f"{row['admissions']} of {row['visits']}" if row else "–"

    return {
        "doors": str(splices.QUICK_DOORS if inputs.quick else splices.DOORS),
        "attacks": [
            [
                how,
                *(admissions(how, size) for size in LOUDSPEAKERS),
                *cells(by_row[how, "all"], "admitted", "but for liveness"),
            ]
            for how in PRESENTATIONS
            if (how, "all") in by_row
        ],
        "in_person": [
            [
                *cells(row, "surroundings", "heights"),
                counted(row, "losses", "lost"),
                *cells(row, "asked again", "admitted"),
            ]
            for row in in_person
        ],
        "good": f"{doors['good']} of {doors['doors']}",
        "weak": cell(doors["weak"]),
        "unusable": cell(doors["unusable"]),
        "median_db": f"{doors['median level']:.0f}",
        "highest_db": f"{doors['highest level']:.0f}",
    }
