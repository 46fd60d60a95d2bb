"""A real controller and store for the links to talk to. Only audio and the strike are fake."""

import queue
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from time import monotonic

from softer.door.controller import Controller
from softer.door.events import Kind, Way
from softer.door.policy import Policy
from softer.door.ports import Signal
from softer.door.trigger import Trigger
from softer.identity.decision import Scores
from softer.links.mqtt.link import MqttLink
from softer.store.store import Store
from tests.support.door import ScriptedAnswer, person

SCORE = 0.123456


class SkippingClock:
    """Real time, plus whatever a test has skipped."""

    skipped_s = 0.0
    synchronized = True

    def monotonic(self):
        return monotonic() + self.skipped_s

    def now(self):
        return datetime.now(UTC) + timedelta(seconds=self.skipped_s)

    def trusted(self):
        return self.synchronized


class CountingLock:
    def __init__(self):
        self.releases = self.relocks = 0
        self.news = queue.SimpleQueue()

    def release(self):
        self.releases += 1
        self.news.put(Signal.RELEASED)

    def relock(self):
        self.relocks += 1
        self.news.put(Signal.LOCKED)

    def show(self, light):
        pass

    def signals(self, timeout_s):
        try:
            return [self.news.get(timeout=timeout_s)]
        except queue.Empty:
            return []


class LinkedDoor:
    """In every attempt it hears `speaker`: an enrolled name, or `None` for a stranger."""

    def __init__(self, folder, **policy):
        self.store = Store(folder, create=True)
        self.clock = SkippingClock()
        self.lock = CountingLock()
        self.controller = Controller(Policy(**policy), self.store, self.lock, self.clock)
        self.speaker = self.meanwhile = None
        self.triggers = []
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._thread.join()
        self.store.close()

    def enroll(self, name, **access):
        self.store.put_person(person(name, **access), b"template")

    def visit(self, speaker):
        self.speaker = speaker
        return self.controller.request(Trigger(Way.BUTTON)).result(60).decision.reason

    def logged(self, *kinds):
        return self.store.events(kinds=kinds)

    def damage_setting(self, key):
        """Change what is stored behind the store's back, as a failing card would."""
        with self.store.transaction() as database:
            database.execute("UPDATE settings SET value = value || '0' WHERE key = ?", [key])

    def refusals(self):
        return [event.detail for event in self.logged(Kind.COMMAND_REFUSED)]

    @contextmanager
    def linked(self, settings):
        with MqttLink(settings, self.controller, self.store, self.clock):
            yield

    def _run(self):
        while not self._stopping.is_set():
            self.controller.attempts.serve(self._attend, 0.05)
            self.controller.poll(0)

    def _attend(self, trigger):
        self.triggers.append(trigger)
        answer = ScriptedAnswer(
            self.store, self.speaker, meanwhile=self.meanwhile, scores=Scores(SCORE)
        )
        return answer.run(trigger, self.controller)
