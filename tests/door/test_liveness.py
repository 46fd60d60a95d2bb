"""The liveness check in a closed loop with the simulated door, on synthetic voices."""

from functools import partial

import numpy as np
import pytest

from softer.acoustics.sonar import sonar_period
from softer.door.audio_session import AudioSession
from softer.door.events import Kind
from softer.door.prompts import Cue, Prompts
from softer.identity.decision import Reason
from softer.identity.liveness import liveness_check
from softer_tools.simulation.attacks import PRESENTATIONS
from softer_tools.simulation.door import SimulatedDoor
from softer_tools.simulation.scene import LOUDSPEAKERS, Pose, loudspeaker
from softer_tools.simulation.visitor import Visitor
from tests.support.closed_loop import NEIGHBOR, RESIDENT, ClosedLoop
from tests.support.enrolled import spoken
from tests.support.moving import RATE_HZ, band_db
from tests.support.simulated import bench


def presented(how, size):
    return partial(PRESENTATIONS[how], radiator=LOUDSPEAKERS[size])


def faint_sonar(monkeypatch):
    monkeypatch.setattr("softer.door.audio_session.sonar_period", lambda m: sonar_period(m) / 30)


def ultrasound_db(loop):
    return band_db(loop.door.read(9600)[0], 17_000, 22_000)


@pytest.mark.parametrize(
    "make_scene",
    [
        presented("on a stand", "phone"),
        presented("on a stand", "large"),
        presented("in the hand", "portable"),
        presented("shaken", "portable"),
        presented("apart from a silent face", "portable"),
    ],
)
def test_the_right_voice_and_digits_from_a_loudspeaker_are_refused_like_any_other(loop, make_scene):
    assert loop.visit(RESIDENT, make_scene=make_scene) is not Reason.ADMITTED
    assert loop.outcome.decision.scores.liveness < 0
    assert (loop.lock.releases, len(loop.asked), loop.sounded(Cue.REFUSED)) == (0, 2, True)


def test_a_check_that_only_reports_admits_a_loudspeaker_says_so_and_learns_nothing(resident_store):
    loop = ClosedLoop(resident_store, liveness="report")
    assert loop.visit(RESIDENT, make_scene=loudspeaker) is Reason.ADMITTED
    (event,) = loop.store.events(kinds=[Kind.ADMITTED, Kind.ADAPTED])
    assert event.detail == "the liveness check would have refused it"
    assert loop.controller.status().not_enforced == ("liveness: report",)


def test_with_the_challenge_off_the_visitor_is_still_seen_listening_first(resident_store):
    loop = ClosedLoop(resident_store, challenge="off")
    assert loop.visit(RESIDENT) is Reason.ADMITTED
    assert max(map(len, loop.played)) == liveness_check.LEAST_LISTENING_S * RATE_HZ


def test_with_the_check_off_there_is_no_sonar(resident_store):
    loop = ClosedLoop(resident_store, liveness="off")
    assert loop.visit(RESIDENT) is Reason.ADMITTED
    assert (loop.looped, loop.outcome.decision.scores.liveness) == ([], None)


def test_a_door_that_cannot_hear_its_sonar_denies_and_says_why_until_it_can(loop, monkeypatch):
    with monkeypatch.context() as patch:
        faint_sonar(patch)
        assert loop.visit(NEIGHBOR) is Reason.UNKNOWN_VOICE
        assert loop.controller.status().faults, "or the light would tell a stranger from a resident"
        assert loop.visit(RESIDENT) is Reason.NO_SONAR
    assert "softer doctor" in loop.store.events(kinds=[Kind.REFUSED])[-1].detail
    assert loop.controller.status().faults[0].startswith("sonar: ")
    assert loop.visit(RESIDENT) is Reason.ADMITTED
    assert not loop.controller.status().faults


def test_a_faint_sonar_refuses_nobody_while_the_check_only_reports(resident_store, monkeypatch):
    faint_sonar(monkeypatch)
    loop = ClosedLoop(resident_store, liveness="report")
    assert loop.visit(RESIDENT) is Reason.ADMITTED
    assert "sonar" in loop.store.events(kinds=[Kind.ADMITTED])[0].detail


def test_the_sonar_follows_the_faces_distance_and_ends_however_the_visit_does(loop):
    assert loop.visit(RESIDENT, 0.1) is Reason.ADMITTED
    assert ultrasound_db(loop) < 35
    earlier = len(loop.looped)
    assert loop.visit(RESIDENT, 0.3, canceled=lambda: loop.looped[earlier:]) is Reason.CANCELED
    assert ultrasound_db(loop) < 35
    near, *_, far, _ = loop.looped
    assert far.std() / near.std() == pytest.approx(3, rel=0.25)


@pytest.mark.parametrize("rig", ["hat-pointing", "pair-150"])
def test_the_closing_ping_reads_the_same_through_the_sonar(rig):
    def closing_m(sonar_m):
        door, rng = SimulatedDoor(bench(rig).site), np.random.default_rng(0)
        audio = AudioSession(door, Prompts.load(), rng)
        audio.use_bank(bench(rig).bank)
        reply = partial(spoken, RESIDENT, "27946", rng)
        with Visitor(door, audio.prompts, lambda _: reply(), rng, pose=Pose(0.4)):
            ambient = audio.ambient()
            with audio.sonar(sonar_m):
                audio.invite(None)
                audio.range = None  # no second ping
                return audio.listen(ambient, None).closing.distance_m

    assert closing_m(0.5) == pytest.approx(closing_m(0.05), abs=0.002)


def test_a_phone_loses_bass_that_a_larger_loudspeaker_and_a_mouth_keep(loop, monkeypatch):
    changes, margin = [], liveness_check.margin

    def noting(probe, digits):
        changes.append(probe.bass - liveness_check.enrolled_bass(digits))
        return margin(probe, digits)

    monkeypatch.setattr(liveness_check, "margin", noting)
    loop.visit(RESIDENT)
    loop.visit(RESIDENT, make_scene=presented("on a stand", "phone"))
    assert abs(changes[0]) < 1
    assert changes[-1] < -2
