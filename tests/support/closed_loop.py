"""The state machine in a closed loop with the simulated door."""

import numpy as np

from softer.door.controller import Controller
from softer.door.events import Way
from softer.door.policy import Policy
from softer.door.prompts import Prompts
from softer.door.runner import AttemptRunner
from softer.door.trigger import Trigger
from softer.identity.speaker.engines import load_engine
from softer_tools.simulation.clock import SimulatedClock
from softer_tools.simulation.door import SimulatedDoor
from softer_tools.simulation.scene import Pose, talker
from softer_tools.simulation.visitor import Visitor
from softer_tools.voices.clips import PEOPLE
from tests.support.door import SteppedLock
from tests.support.enrolled import spoken
from tests.support.simulated import bench

RESIDENT, NEIGHBOR = PEOPLE


class ClosedLoop:
    def __init__(self, store, engine=lambda: load_engine("supervector"), second=None, **policy):
        self.store = store
        self.rng = np.random.default_rng(0)
        self.door = SimulatedDoor(bench().site)
        clock = SimulatedClock(self.door)
        self.lock = SteppedLock(clock)
        self.controller = Controller(Policy(**policy), store, self.lock, clock)
        prompts = [Prompts.load(), *([second] if second else [])]
        self.runner = AttemptRunner(self.controller, self, engine, prompts)
        self.read, self.discard = self.door.read, self.door.discard
        self.played, self.looped = [], []

    def play(self, samples):
        self.played.append(samples)
        self.door.play(samples)

    def loop(self, period):
        self.looped.append(period)
        self.door.loop(period)

    def press(self, **trigger):
        result = self.controller.request(Trigger(Way.BUTTON, **trigger))
        self.runner.step(0)
        self.outcome = result.result(0)
        return self.outcome.decision.reason

    def visit(self, reply, distance_m=0.18, make_scene=talker, **trigger):
        if isinstance(voice := reply, str):

            def reply(digits):
                return spoken(voice, digits or "27946", self.rng)

        with Visitor(
            self.door, Prompts.load(), reply, self.rng, pose=Pose(distance_m), make_scene=make_scene
        ) as visitor:
            self.asked = visitor.asked
            return self.press(**trigger)

    def sounded(self, cue):
        return any(np.array_equal(each, Prompts.load().cue(cue)) for each in self.played)
