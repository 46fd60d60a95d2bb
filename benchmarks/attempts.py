"""Whole attempts in real time, through the door's own state machine, store and strike process."""

import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.household import SLOW_PAUSE_S, USUAL_PAUSE_S, USUAL_PEOPLE, Household
from benchmarks.peers import Sherpa, StockPaper
from benchmarks.real_time import RealTimeAudio
from softer.acoustics.ranging import Ranger, ping_train
from softer.audio.sound import DOOR_RATE_HZ, Sound
from softer.door.controller import Controller
from softer.door.events import Way
from softer.door.policy import Policy
from softer.door.prompts import Prompts
from softer.door.runner import AttemptRunner
from softer.door.strike import StrikeRules
from softer.door.trigger import Trigger
from softer.errors import BadInput
from softer.hardware.clock import SystemClock
from softer.hardware.strike_process import StrikeProcess
from softer.identity.serialization import unpack
from softer.identity.take import Take
from softer.identity.template import Template
from softer.store.store import Store
from softer_tools.simulation.door import SimulatedDoor
from softer_tools.simulation.pins import SimulatedPins
from softer_tools.simulation.visitor import Visitor

MANY_PEOPLE = 200
_WORD_ENDS_DB = -30.0  # below the loudest 10 ms
_MARGIN_S = 0.1  # of silence on each side of the clip that the stock steps are handed


@dataclass(frozen=True)
class Timing:
    admitted: bool
    cut_off: bool  # either answer was judged before its last word
    to_strike_s: float  # or to the refusal
    cpu_s: float
    peer_ready_s: float
    peer_cpu_s: float
    recording_cpu_s: float  # for the peer's job: one range, and every check on the finished answer


@dataclass(frozen=True)
class TimeRatio:
    ours_s: float
    theirs_s: float

    @property
    def cells(self) -> list[str]:
        times = (f"{1000 * each:.0f} ms" for each in (self.ours_s, self.theirs_s))
        return [*times, f"{self.ours_s / self.theirs_s:.2f}"]

    def __str__(self) -> str:
        return "{} against {}: {}".format(*self.cells)


class TimedDoor(SimulatedDoor):
    """Notes when the visitor's answer starts and when its last word ends."""

    last_word_s = 0.0

    def say(self, voice: Sound, level_db: float, after_s: float) -> None:
        step = voice.rate_hz // 100
        power = voice.samples[0, : voice.frames // step * step].reshape(-1, step).var(axis=1)
        loud = np.flatnonzero(power > power.max() * 10 ** (_WORD_ENDS_DB / 10))
        self.first_word_s = self.elapsed_s + after_s + loud[0] / 100
        self.last_word_s = self.elapsed_s + after_s + (loud[-1] + 1) / 100
        super().say(voice, level_db, after_s)


class TimedController(Controller):
    """Notes when the strike's process has driven the pin, or a refusal has been logged."""

    def require_voice_entry(self, *details):
        """The door asks this after each first answer, so it marks when that was judged."""
        self.cut_off |= self.audio.now_s() < self.door.last_word_s
        super().require_voice_entry(*details)

    def release(self, granted_s):
        super().release(granted_s)
        self.concluded_s = self.audio.now_s()

    def log_refusal(self, *details):
        super().log_refusal(*details)
        self.concluded_s = self.audio.now_s()


def usual_attempts(household: Household) -> list[Timing]:
    return _attempts(household, household.attempts, USUAL_PAUSE_S, USUAL_PEOPLE)


def against_peers(usual: list[Timing]):
    for label, percent in (("median", 50), ("95th percentile", 95)):
        yield (
            f"Last word to strike, {label}",
            _versus(usual, "to_strike_s", "peer_ready_s", percent),
        )
    yield "CPU to verify a recording, median", _versus(usual, "recording_cpu_s", "peer_cpu_s", 50)
    yield "CPU of a whole live attempt, median", _versus(usual, "cpu_s", "peer_cpu_s", 50)


def measure(household: Household):
    count, usual = household.attempts, usual_attempts(household)
    yield from against_peers(usual)
    yield "Admitted", f"{sum(each.admitted for each in usual)} of {len(usual)}"

    slow = _attempts(household, count // 2, SLOW_PAUSE_S, USUAL_PEOPLE)
    yield "Slow talkers: to strike, median", _versus(slow, "to_strike_s", "peer_ready_s", 50)
    yield "Slow talkers: cut off", f"{sum(each.cut_off for each in slow)} of {len(slow)}"
    yield "Slow talkers: admitted", f"{sum(each.admitted for each in slow)} of {len(slow)}"

    many = _attempts(household, count // 2, USUAL_PAUSE_S, MANY_PEOPLE)
    for label, field in (("last word to decision", "to_strike_s"), ("CPU per attempt", "cpu_s")):
        figure = TimeRatio(_percentile(many, field, 50), _percentile(usual, field, 50))
        yield f"{MANY_PEOPLE} people against {USUAL_PEOPLE}: {label}", figure
    figure = TimeRatio(*(_decision_s(household, people) for people in (MANY_PEOPLE, USUAL_PEOPLE)))
    yield f"{MANY_PEOPLE} people against {USUAL_PEOPLE}: the checks alone", figure


def _attempts(household, count, pause_s, people) -> list[Timing]:
    sherpa = Sherpa(household.model)
    stock = StockPaper(household.bank, sherpa)
    door = TimedDoor(household.bench.site)
    audio, prompts, clock = RealTimeAudio(door), Prompts.load(), SystemClock()
    ranger = Ranger(household.bank.rig, household.bank.empty_scene)
    with (
        tempfile.TemporaryDirectory() as folder,
        Store(Path(folder), create=True) as store,
        StrikeProcess(StrikeRules(pulse_s=0.1), SimulatedPins, folder) as strike,
    ):
        household.move_into(store, people)
        controller = TimedController(Policy(), store, strike, clock)
        controller.audio, controller.door = audio, door
        engine = household.verifier.engine
        runner = AttemptRunner(controller, audio, lambda: engine, [prompts])
        runner.step(0)

        def attempt(name: str) -> Timing:
            controller.clear_lockout(Way.OWNER)
            controller.poll(0)
            controller.cut_off = False
            audio.discard()
            audio.tape.clear()
            began_s = door.elapsed_s

            def reply(digits: str) -> Sound:
                return household.say(name, digits, pause_s)

            with Visitor(door, prompts, reply, household.rng) as visitor:
                before_cpu_s = time.process_time() - audio.simulating_cpu_s
                result = controller.request(Trigger(Way.BUTTON))
                runner.step(0)
                cpu_s = time.process_time() - audio.simulating_cpu_s - before_cpu_s
                door.read(2 * DOOR_RATE_HZ)  # until the door's last sound has died away
                quiet, train = door.read(2 * DOOR_RATE_HZ), ping_train(household.rng)
                pinged = door.record(DOOR_RATE_HZ // 4, train.samples)

            # The peers get the same answer, and after it the room instead of the door's sounds.
            start_s, stop_s = door.first_word_s - _MARGIN_S, door.last_word_s + _MARGIN_S
            start, stop = (round((at_s - began_s) * DOOR_RATE_HZ) for at_s in (start_s, stop_s))
            answer = np.concatenate(audio.tape, axis=1)[:, start:stop]
            ambient = quiet[:, : DOOR_RATE_HZ // 2]

            def verify_recording() -> None:
                distance_m = ranger.measure(pinged, train).distance_m
                take = Take(Sound(answer, DOOR_RATE_HZ), distance_m, Sound(ambient, DOOR_RATE_HZ))
                household.verifier.verify(take, runner.snapshots.latest().roster, visitor.asked[-1])

            return Timing(
                result.result().decision.accepted,
                controller.cut_off or controller.concluded_s < door.last_word_s,
                controller.concluded_s - door.last_word_s,
                cpu_s,
                start_s + sherpa.ready_at_s(np.hstack([answer, quiet])) - door.last_word_s,
                _cpu_s(lambda: stock.verify(ambient, answer)),
                _cpu_s(verify_recording),
            )

        # The first warms every cache, on both sides.
        return [attempt(name) for name in islice(cycle(household.speakers), count + 1)][1:]


def _cpu_s(work: Callable[[], object]) -> float:
    """NaN, and so left out, for an answer that is refused before the work is done."""
    began_s = time.process_time()
    try:
        work()
    except BadInput:
        return np.nan
    return time.process_time() - began_s


def _decision_s(household: Household, people: int) -> float:
    roster = {name: unpack(Template, each) for name, each in household.roster(people).items()}
    times_s = []
    for name in islice(cycle(household.speakers), 20):
        take = household.bench.take(household.say(name, "38150"), household.rng)
        began_s = time.perf_counter()
        household.verifier.verify(take, roster, "38150")
        times_s.append(time.perf_counter() - began_s)
    return float(np.median(times_s))


def _percentile(timings: list[Timing], field: str, percent: int) -> float:
    return float(np.nanpercentile([getattr(each, field) for each in timings], percent))


def _versus(timings: list[Timing], ours: str, theirs: str, percent: int) -> TimeRatio:
    return TimeRatio(_percentile(timings, ours, percent), _percentile(timings, theirs, percent))
