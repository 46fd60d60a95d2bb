"""The state machine in a closed loop with the simulated door, on synthetic voices."""

from dataclasses import replace

import numpy as np
import pytest

from softer.audio.sound import Sound
from softer.door.events import Kind, Way
from softer.door.prompts import Cue, Prompts
from softer.errors import Fault
from softer.identity.decision import Reason
from softer.identity.speaker.engines import load_engine
from softer_tools.simulation.scene import EMPTY
from softer_tools.voices.clips import STRANGER
from tests.support.closed_loop import NEIGHBOR, RESIDENT, ClosedLoop
from tests.support.enrolled import commission, spoken
from tests.support.simulated import bench


def test_only_the_right_voice_with_the_right_digits_moves_the_strike(loop):
    assert loop.visit(NEIGHBOR) is Reason.UNKNOWN_VOICE
    wrong_voice = loop.played[-1]
    earlier = loop.asked[0]
    assert loop.visit(lambda _: spoken(RESIDENT, earlier, loop.rng)) is Reason.WRONG_DIGITS
    assert np.array_equal(loop.played[-1], wrong_voice), "a visitor may not learn which check"
    assert loop.lock.releases == 0
    assert loop.visit(RESIDENT) is Reason.ADMITTED
    assert loop.lock.releases == 1


def answering_in_turn(*answers):
    turns = iter(answers)
    return lambda digits: next(turns)(digits)


def test_a_resident_who_gets_the_digits_wrong_is_asked_again_with_no_new_press(loop):
    def right(digits):
        return spoken(RESIDENT, digits, loop.rng)

    assert loop.visit(answering_in_turn(lambda _: right("00000"), right)) is Reason.ADMITTED
    assert len(set(loop.asked)) == 2
    assert (loop.lock.releases, loop.sounded(Cue.REFUSED)) == (1, False)


@pytest.mark.parametrize("order", [1, -1])
def test_a_recording_lends_no_voice_to_a_strangers_digits_in_the_other_answer(loop, order):
    answers = [
        lambda _: spoken(RESIDENT, "27946", loop.rng),
        lambda digits: spoken(NEIGHBOR, digits, loop.rng),
    ]
    reason = loop.visit(answering_in_turn(*answers[::order]))
    assert reason is (Reason.UNKNOWN_VOICE if order == 1 else Reason.WRONG_DIGITS)
    assert loop.lock.releases == 0


@pytest.mark.parametrize("temperature_c", [-15, 40])
def test_a_door_calibrated_at_20_degrees_admits_its_people_at(temperature_c, loop, monkeypatch):
    monkeypatch.setattr("softer_tools.simulation.visitor.draw_temperature", lambda _: temperature_c)
    for distance_m in (0.12, 0.25):
        assert loop.visit(RESIDENT, distance_m) is Reason.ADMITTED
    assert loop.visit(NEIGHBOR) is Reason.UNKNOWN_VOICE


def test_with_the_challenge_off_any_phrase_will_do(resident_store):
    loop = ClosedLoop(resident_store, challenge="off")
    assert loop.visit(RESIDENT) is Reason.ADMITTED
    assert set(loop.asked) == {""}


def test_a_trigger_that_names_someone_admits_nobody_else(loop):
    commission(loop.store, load_engine("supervector"), NEIGHBOR)
    assert loop.visit(NEIGHBOR, person=RESIDENT) is Reason.UNKNOWN_VOICE
    assert loop.visit(NEIGHBOR, person="nobody") is Reason.NOT_ENROLLED
    assert loop.visit(RESIDENT, person=NEIGHBOR) is Reason.UNKNOWN_VOICE
    assert loop.visit(RESIDENT, person=RESIDENT.upper()) is Reason.ADMITTED


def test_an_empty_doorway_draws_no_code_and_only_rings_the_bell(loop):
    assert [loop.press() for _ in range(6)] == [Reason.NO_FACE] * 6
    assert loop.door.elapsed_s < 6 * 10
    assert loop.sounded(Cue.BELL)
    assert len(loop.store.events(kinds=[Kind.DOORBELL])) == 6


def test_a_face_out_of_range_is_asked_to_come_closer(loop):
    assert loop.visit(RESIDENT, distance_m=0.6) in (Reason.TOO_FAR, Reason.NO_FACE)
    assert loop.sounded(Cue.CLOSER)
    assert loop.asked == []


def test_the_doors_own_prompt_is_no_answer(loop):
    assert loop.visit(lambda _: None) is Reason.NO_ANSWER
    assert loop.door.elapsed_s < 15


def test_the_prompt_played_back_at_the_door_is_named(loop):
    def play_back(digits):
        return Sound(Prompts.load().say(digits)[None], 48_000)

    assert loop.visit(play_back) is Reason.OWN_PROMPT


def test_the_door_speaks_no_digits_in_an_enrolled_voice(loop):
    commission(loop.store, load_engine("supervector"), STRANGER)
    assert loop.visit(RESIDENT) is Reason.FAULT
    assert loop.asked == []
    assert f"sound like {STRANGER}" in loop.store.events(kinds=[Kind.REFUSED])[0].detail


def test_talk_that_never_ends_has_a_deadline(loop):
    monologue = spoken(NEIGHBOR, "1234567890" * 8, loop.rng)
    assert loop.visit(lambda _: monologue) is not Reason.ADMITTED
    assert loop.door.elapsed_s < 25 < monologue.duration_s


def test_a_face_that_has_gone_by_the_end_of_the_answer_is_refused(loop):
    say = loop.door.say

    def say_and_leave(*arguments):
        say(*arguments)
        loop.door.scene = EMPTY

    loop.door.say = say_and_leave
    assert loop.visit(RESIDENT) is Reason.FACE_LEFT


def test_lockout_has_its_own_sound_and_draws_no_code(loop):
    for _ in range(5):
        loop.controller.lockout.count_in_advance()
        loop = ClosedLoop(loop.store)
    assert loop.visit(RESIDENT) is Reason.LOCKED_OUT
    assert loop.sounded(Cue.LOCKED_OUT)
    assert loop.asked == []


def test_a_long_press_speaks_the_second_language(resident_store):
    english = Prompts.load()
    backwards = replace(english, clips={name: clip[::-1] for name, clip in english.clips.items()})
    loop = ClosedLoop(resident_store, second=backwards)
    loop.visit(lambda _: None, second_language=True)
    assert len(loop.asked[0]) < 5
    loop.visit(lambda _: None)
    assert len(loop.asked[0]) == 5


def test_a_gap_in_the_audio_drops_one_attempt_and_the_door_carries_on(loop):
    def read_until_the_answer(frames):
        if loop.asked:
            raise Fault("audio was lost")
        return loop.door.read(frames)

    working_read, loop.read = loop.read, read_until_the_answer
    assert loop.visit(RESIDENT) is Reason.FAULT
    loop.read = working_read
    loop.door.read(5 * 48_000)
    assert loop.visit(RESIDENT) is Reason.ADMITTED


def test_a_missing_model_denies_and_is_tried_again(resident_store):
    attempts = iter([Fault("no model"), Fault("no model")])

    def load():
        if fault := next(attempts, None):
            raise fault
        return load_engine("supervector")

    loop = ClosedLoop(resident_store, engine=load)
    assert loop.visit(RESIDENT) is Reason.FAULT
    loop.runner.step(0)
    assert loop.controller.status().faults == ("voice entry: no model",)
    loop.door.skip(31)
    loop.runner.step(0)
    assert loop.controller.status().faults == ()
    assert loop.visit(RESIDENT) is Reason.ADMITTED


def test_a_real_door_takes_no_voice_entry_on_a_simulated_bank(loop):
    loop.store.install_bank(bench().bank.to_bytes())
    assert loop.visit(RESIDENT) is Reason.FAULT
    assert "softer calibrate" in loop.store.events(kinds=[Kind.REFUSED])[0].detail


def test_a_damaged_template_refuses_its_person_alone_and_names_them(loop):
    commission(loop.store, load_engine("supervector"), NEIGHBOR)
    with loop.store.transaction() as connection:
        person_id = loop.store.person(NEIGHBOR).id
        connection.execute("UPDATE templates SET template = x'00' WHERE key = ?", [person_id])
    assert loop.visit(RESIDENT) is Reason.ADMITTED
    assert loop.visit(NEIGHBOR) is Reason.UNKNOWN_VOICE
    loop.runner.step(0)
    (fault,) = loop.controller.status().faults
    assert f"record of {NEIGHBOR} is damaged" in fault


def test_a_voice_replaced_just_after_the_roster_was_read_no_longer_admits(loop):
    checked = loop.runner.snapshots.checked

    def replace_after_the_read():
        snapshot = checked()
        loop.store.put_person(loop.store.person(RESIDENT), loop.store.template(NEIGHBOR))
        loop.runner.snapshots.latest()  # as an owner's command would, from its own thread
        return snapshot

    commission(loop.store, load_engine("supervector"), NEIGHBOR)
    loop.runner.snapshots.checked = replace_after_the_read
    assert loop.visit(RESIDENT) is Reason.BUSY


def test_a_canceled_attempt_stops_at_once(loop):
    assert loop.visit(RESIDENT, canceled=lambda: loop.door.elapsed_s > 2) is Reason.CANCELED
    assert loop.door.elapsed_s < 6
    assert loop.lock.releases == 0


def test_the_log_is_kept_for_its_days_by_a_clock_that_is_set(resident_store):
    loop = ClosedLoop(resident_store, log_days=30)
    loop.controller.unlock(Way.OWNER)
    for days, trusted, kept in ((29, True, 1), (2, False, 1), (2, True, 0)):
        loop.door.skip(days * 86_400)
        loop.controller.clock.trusted = lambda trusted=trusted: trusted
        loop.controller.clear_lockout(Way.OWNER)
        loop.runner.step(0)
        assert len(resident_store.events(kinds=[Kind.UNLOCKED])) == kept
