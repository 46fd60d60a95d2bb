"""A real controller, store and strike logic, on a clock that the test moves."""

from contextlib import contextmanager
from datetime import datetime, timedelta
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import numpy as np

from softer.acoustics.ranging import Presence, Range
from softer.door.access import Access, Person
from softer.door.attempt import run_attempt
from softer.door.controller import Controller
from softer.door.events import Way
from softer.door.policy import Policy
from softer.door.snapshot import Snapshot
from softer.door.strike import Inputs, Strike, StrikeRules
from softer.door.trigger import Refused, Trigger
from softer.errors import Fault
from softer.identity.decision import Decision, Enforcement, Reason, Scores
from softer.identity.digits.script import draw_challenge
from softer.identity.take import Speech
from softer.store.store import Store

BERLIN = ZoneInfo("Europe/Berlin")
TUESDAY_TEN = datetime(2027, 1, 5, 10, tzinfo=BERLIN)


class ManualClock:
    def __init__(self):
        self.seconds = 1000.0
        self.is_trusted = True
        self.set(TUESDAY_TEN)

    def set(self, moment):
        self._offset = moment.timestamp() - self.seconds

    def step(self, seconds):
        self.set(self.now() + timedelta(seconds=seconds))

    def monotonic(self):
        return self.seconds

    def now(self):
        return datetime.fromtimestamp(self.seconds + self._offset, BERLIN)

    def trusted(self):
        return self.is_trusted


class SteppedLock:
    """The strike's own logic, stepped by the test instead of by its process."""

    def __init__(self, clock, rules=None):
        self.clock = clock
        self.strike = Strike(rules or StrikeRules())
        self.inputs = Inputs(door_open=False)
        self.releases = 0
        self._signals = []
        self.step()

    def step(self):
        self._signals += self.strike.step(self.clock.monotonic(), self.inputs)

    def release(self):
        self.releases += 1
        self.strike.grant(self.clock.monotonic())
        self.step()

    def hold(self, duration_s):
        self.strike.hold(self.clock.monotonic(), duration_s)
        self.step()

    def relock(self):
        self.strike.relock()
        self.step()

    def show(self, light):
        self.strike.light = light

    def signals(self, timeout_s):
        self.step()
        signals, self._signals = self._signals, []
        return signals


def person(name, **access):
    return Person(name, "supervector", True, TUESDAY_TEN, access=Access(**access))


class ScriptedAnswer:
    """Stands in for the audio and the verifier of one `run_attempt`, which is otherwise real.

    With a `speaker`, every check passes for that person. Without, the answer ends in `reason`.
    A second answer is the same, unless `then` gives its speaker and reason. `meanwhile` is called
    while the visitor first speaks.
    """

    bank = None
    liveness_enforcement = Enforcement.OFF
    prompts = SimpleNamespace(say=lambda _: np.zeros(480, np.float32))

    def __init__(
        self, store, speaker, reason=Reason.UNKNOWN_VOICE, meanwhile=None, scores=None, then=None
    ):
        self.challenges = []
        self.cues = []
        self.cue = self.cues.append
        self._store = store
        self._speaker, self._reason, self._meanwhile = speaker, reason, meanwhile
        self._scores = scores or Scores()
        self._then = then or (speaker, reason)

    @property
    def challenged(self):
        return bool(self.challenges)

    def run(self, trigger, controller, draw=draw_challenge):
        return run_attempt(trigger, controller, self, self, draw)

    def checked(self):
        with self._store.transaction():
            roster = dict.fromkeys(self._store.templates(), SimpleNamespace(digits=None))
            return Snapshot(self._store.revision(), self, roster)

    def use_bank(self, bank):
        pass

    @contextmanager
    def until(self, canceled):
        self._canceled = canceled
        yield

    def find_face(self):
        gone = self.challenges and self._then[1] is Reason.NO_FACE
        return Range(Presence.EMPTY if gone else Presence.FACE, 0.2)

    def ambient(self):
        pass

    def invite(self, challenge):
        if self.challenges:
            (self._speaker, self._reason), self._meanwhile = self._then, None
        self.challenges.append(challenge)

    def listen(self, *_, **__):
        if self._meanwhile:
            self._meanwhile()
        if self._canceled() or self._reason is Reason.CANCELED:
            raise Refused(Reason.CANCELED)
        if self._reason is Reason.FAULT:
            raise Fault("the card stopped")
        silent = self._speaker is None and self._reason is Reason.NO_ANSWER
        sound = np.zeros((2, 160), np.float32)
        return SimpleNamespace(
            refusal=Reason.NO_ANSWER if silent else None,
            closing=Range(Presence.FACE, 0.2),
            speech=lambda: Speech(sound, ((0, 160),), sound, 0.2),
        )

    def measure(self, speech, voice, sonar):
        pass

    def match(self, evidence, roster, challenge, eligible, first):
        self.eligible = eligible
        return SimpleNamespace(decision=self._decide(roster), is_confident=False)

    def _decide(self, roster):
        if self._speaker not in roster:
            return Decision(Reason.UNKNOWN_VOICE, self._scores)
        failed = self._reason in (Reason.WRONG_DIGITS, Reason.WRONG_FIELD)
        return Decision(self._reason if failed else Reason.ADMITTED, self._scores, self._speaker)


class ScriptedDoor:
    """A door without audio: the test says what each attempt heard."""

    def __init__(self, folder, **policy):
        self.folder = folder
        self.policy = Policy(**policy)
        self.clock = ManualClock()
        self.draw = draw_challenge
        self.store = Store(folder, create=True)
        self.restart()

    def restart(self):
        self.store.close()
        self.store = Store(self.folder, create=True)
        self.lock = SteppedLock(self.clock)
        self.controller = Controller(self.policy, self.store, self.lock, self.clock)

    def enroll(self, name, **access):
        self.store.put_person(person(name, **access), b"template")

    def wait(self, seconds):
        self.clock.seconds += seconds
        self.controller.poll(0)

    def attempt(
        self,
        name=None,
        reason=Reason.UNKNOWN_VOICE,
        way=Way.BUTTON,
        meanwhile=None,
        then=None,
        **named,
    ):
        """The reason in which an attempt ends. See `ScriptedAnswer`."""
        self.answer = ScriptedAnswer(self.store, name, reason, meanwhile, then=then)
        result = self.controller.request(Trigger(way, **named))
        self.controller.attempts.serve(
            lambda trigger: self.answer.run(trigger, self.controller, self.draw), 0
        )
        return result.result(0).decision.reason

    @contextmanager
    def failing_disk(self):
        def refuse(*_):
            raise Fault("the disk is full")

        self.store.append = self.store.set_setting = refuse
        yield
        del self.store.append, self.store.set_setting

    def kinds(self):
        return [event.kind for event in self.store.events()]
