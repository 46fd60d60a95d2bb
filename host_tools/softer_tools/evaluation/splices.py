"""The part of the `replay` suite in which a loudspeaker says the right digits in the right voice.

Each visit goes through the door's state machine with every check on. The same people also come in
person, to show what the liveness check costs them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np

from softer.acoustics.sonar import GOOD_SNR_DB, LEAST_SNR_DB, sonar_period
from softer.door.policy import Policy
from softer.identity.decision import Reason
from softer_tools.evaluation.field_trials import BANDS_M
from softer_tools.evaluation.live_door import live_door
from softer_tools.evaluation.rates import share
from softer_tools.evaluation.residents import Enrolled, enroll_all, responder
from softer_tools.evaluation.run import Run
from softer_tools.evaluation.suite_result import Cell, ResultTable
from softer_tools.evaluation.visits import DoorSetup
from softer_tools.simulation.attacks import PRESENTATIONS
from softer_tools.simulation.bench import Bench
from softer_tools.simulation.calibration import fit_for_sonar, sonar_snr_db
from softer_tools.simulation.people import HEIGHTS_M, draw_person
from softer_tools.simulation.room import HALL, PORCH, VESTIBULE, Room
from softer_tools.simulation.scene import LOUDSPEAKERS, Pose, Scene, talker
from softer_tools.simulation.site import Site

DOORS, QUICK_DOORS = 24, 1  # each has its own parts, and one person enrolled
DRAWN_DOORS, QUICK_DRAWN_DOORS = 100, 3  # to count those that carry the sonar
# Visits at each door: in person from each band of heights, in each disturbance, and of each attack.
IN_PERSON, DISTURBED, ATTACKS = 4, 3, 2
_OTHER_COUNTS = {"on a stand": 5, "moved in time": 1} | {
    how: 1 for how in PRESENTATIONS if "miming" in how
}
_ROOMS = (Room(), PORCH, VESTIBULE, HALL)
_DISTURBANCES = {
    "5 mm/h of rain on the rig": partial(replace, rain_mm_h=5.0),
    "10 passers-by a minute": partial(replace, passers_by_per_minute=10.0),
}
_LIVENESS = (Reason.NOT_LIVE, Reason.NO_SONAR)

Row = tuple[str, str]  # in person, the surroundings and heights; else the presentation and the size


@dataclass(frozen=True)
class _Visit:
    row: Row
    door: int
    admitted: bool
    stopped_by_liveness: bool  # refused, though an answer passed every other check
    asked_again: bool  # likewise the first answer


def tables(run: Run) -> list[ResultTable]:
    doors = QUICK_DOORS if run.quick else DOORS
    run = replace(run, corpus=run.corpus.first(doors))
    people = enroll_all(run, "neural", DoorSetup())
    enrolled = [(speaker, each) for speaker, each in enumerate(people) if each]
    work = [(door, *enrolled[door % len(enrolled)]) for door in range(doors) if enrolled]
    visits = [visit for each in run.map("splices", partial(_door, run), work) for visit in each]
    attacks = [visit for visit in visits if visit.row[0] in PRESENTATIONS]
    in_person = [visit for visit in visits if visit.row[0] not in PRESENTATIONS]
    return [_attack_table(attacks), _in_person_table(in_person), _door_table(run)]


def _door(run: Run, work: tuple[int, int, Enrolled]) -> list[_Visit]:
    number, speaker, person = work
    room, seed = _ROOMS[number % len(_ROOMS)], run.seed * DOORS + number
    bench, who = Bench(fit_for_sonar(Site(room=room, seed=seed))), run.corpus.speakers[speaker]

    def visits(
        site: Site, plan: Sequence[tuple[Row, int, tuple[float, float], Callable[[Pose], Scene]]]
    ) -> list[_Visit]:
        made, roster, policy = [], {"member": person.template}, Policy(adaptation=False)
        with live_door(run.engine("neural"), bench.changed(site), roster, policy, seed) as door:
            for row, count, heights_m, make_scene in plan:
                for visit in range(1 if run.quick else count):
                    rng = run.rng("splice", number, row, visit)
                    pose = draw_person(rng, heights_m).pose(rng)
                    reply = responder(run, who, rng, None)
                    outcome, _ = door.visit(reply, pose, rng, make_scene=make_scene)
                    first, last = (outcome.first_answer or outcome).decision, outcome.decision
                    again = first.reason in _LIVENESS
                    stopped = not last.accepted and (again or last.reason in _LIVENESS)
                    made.append(_Visit(row, number, last.accepted, stopped, again))
        return made

    quiet = [(("quiet", _band(band_m)), IN_PERSON, band_m, talker) for band_m in BANDS_M]
    attacks = [
        (
            (how, size),
            _OTHER_COUNTS.get(how, ATTACKS),
            HEIGHTS_M,
            partial(_presented, how, size),
        )
        for how, size in product(PRESENTATIONS, LOUDSPEAKERS)
    ]
    made = visits(
        bench.site, [*quiet[:: 3 if run.quick else 1], *attacks[:: 4 if run.quick else 1]]
    )
    for name, disturbed in _DISTURBANCES.items():
        made += visits(disturbed(bench.site), [((name, "all"), DISTURBED, HEIGHTS_M, talker)])
    return made


def _presented(how: str, size: str, pose: Pose) -> Scene:
    return PRESENTATIONS[how](pose, LOUDSPEAKERS[size])


def _band(band_m: tuple[float, float]) -> str:
    return " to ".join(f"{100 * edge_m:.0f}".replace("-", "−") for edge_m in band_m)


def _attack_table(visits: Sequence[_Visit]) -> ResultTable:
    pooled = [replace(visit, row=(visit.row[0], "all")) for visit in visits]
    return ResultTable(
        "The right digits in the right voice, from a loudspeaker",
        "Percent of visits of up to two answers, spliced from clean recordings. The last column "
        "counts a visit if any answer passed the other checks. The motions are a model's.",
        ["presented", "loudspeaker", "visits", "admissions", "admitted", "but for liveness"],
        [
            [
                *row,
                len(group),
                sum(each.admitted for each in group),
                _share(group, lambda each: each.admitted),
                _share(group, lambda each: each.admitted or each.stopped_by_liveness),
            ]
            for row, group in (_by_row(visits) | _by_row(pooled)).items()
        ],
    )


def _in_person_table(visits: Sequence[_Visit]) -> ResultTable:
    quiet = [visit for visit in visits if visit.row[0] == "quiet"]
    groups = {("quiet", "all"): quiet} | _by_row(visits)
    return ResultTable(
        "The same people, in person",
        "Percent of visits, by the mouth's height over the rig in centimeters. A visit is lost to "
        "the liveness check if it is refused, and an answer passed every other check.",
        ["surroundings", "heights", "visits", "losses", "lost", "asked again", "admitted"],
        [
            [
                *row,
                len(group),
                sum(each.stopped_by_liveness for each in group),
                _share(group, lambda each: each.stopped_by_liveness),
                _share(group, lambda each: each.asked_again),
                _share(group, lambda each: each.admitted),
            ]
            for row, group in groups.items()
            if group
        ],
    )


def _door_table(run: Run) -> ResultTable:
    drawn = QUICK_DRAWN_DOORS if run.quick else DRAWN_DOORS
    sites = [Site(seed=run.seed * drawn + number) for number in range(drawn)]
    snrs_db = np.array(run.map("doors", sonar_snr_db, sites))
    levels_db = [_sonar_spl_db(site) for site in sites]
    good, usable = (int((snrs_db >= least_db).sum()) for least_db in (GOOD_SNR_DB, LEAST_SNR_DB))
    return ResultTable(
        "Doors that carry the sonar",
        "Counts, by what `softer doctor` measures of parts with an assumed top octave. The visits "
        "above are at good doors. Levels are in dB SPL, at a face straight ahead.",
        ["doors", "good", "weak", "unusable", "median level", "highest level"],
        [[drawn, good, usable - good, drawn - usable, float(np.median(levels_db)), max(levels_db)]],
    )


def _sonar_spl_db(site: Site) -> float:
    """The level follows the distance, so any will do."""
    return site.speaker_spl_db(sonar_period(0.2), 0.2)


def _by_row(visits: Sequence[_Visit]) -> dict[Row, list[_Visit]]:
    rows = dict.fromkeys(visit.row for visit in visits)
    return {row: [visit for visit in visits if visit.row == row] for row in rows}


def _share(visits: Sequence[_Visit], happened: Callable[[_Visit], bool]) -> Cell:
    return share(np.array(list(map(happened, visits))), np.array([each.door for each in visits]))
