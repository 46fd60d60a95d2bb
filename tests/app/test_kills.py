"""Kills at random moments, each followed by the unit's own stop and start commands."""

import os
import random
import signal
import threading
import time
from contextlib import suppress
from datetime import date, timedelta

import pytest

from softer.admin.requests import AccessChange, ChangePerson, Unlock
from softer.door.events import Kind
from softer.errors import Fault
from tests.support.door import person
from tests.support.mosquitto import wait_until
from tests.support.softerd import Softerd

FIRST_DAY = date(2030, 1, 1)


class Owner:
    """Unlocks and writes as fast as the door will answer, and remembers what it acknowledged."""

    def __init__(self):
        self.unlocks = 0
        self.valid_until = FIRST_DAY

    def work(self, softerd):
        with suppress(Fault), softerd.connect() as door:
            while True:
                door.ask(Unlock())
                self.unlocks += 1
                day = self.valid_until + timedelta(days=1)
                door.ask(ChangePerson("resident", AccessChange(valid_until=day)))
                self.valid_until = day


def kill_at_work(softerd, owner, victim, delay_s):
    softerd.start()
    unlocks = owner.unlocks
    worker = threading.Thread(target=owner.work, args=(softerd,))
    worker.start()
    wait_until(lambda: owner.unlocks > unlocks)
    time.sleep(delay_s)
    assert softerd.header.levels()[-1] == 1
    if victim == "both":
        os.killpg(softerd.process.pid, signal.SIGKILL)
    else:
        os.kill(softerd.strike_pid if victim == "strike" else softerd.process.pid, signal.SIGKILL)
    assert softerd.process.wait(60) != 0  # so that systemd restarts it
    worker.join()


@pytest.mark.parametrize(
    "kills", [4, pytest.param(200, marks=[pytest.mark.long, pytest.mark.timeout(3600)])]
)
def test_the_strike_ends_locked_and_nothing_acknowledged_is_lost(kills):
    rng, owner = random.Random(0), Owner()
    with Softerd() as softerd:
        with softerd.store() as store:
            store.put_person(person("resident", valid_until=FIRST_DAY), b"template")
        for number in range(kills):
            victim = ("both", "daemon", "strike", "starting")[number % 4]
            if victim == "starting":
                softerd.launch()
                time.sleep(rng.uniform(0, 1))
            else:
                kill_at_work(softerd, owner, victim, rng.uniform(0, 0.2))
            softerd.stop()
            assert softerd.header.levels()[-1] == 0
            with softerd.store() as store:
                store.check()
                assert store.person("resident").access.valid_until >= owner.valid_until
                logged = sum(event.kind is Kind.UNLOCKED for event in store.events())
                assert logged >= owner.unlocks


def test_a_plain_stop_in_mid_pulse_locks_and_exits_cleanly():
    with Softerd() as softerd:
        softerd.start().ask(Unlock())
        softerd.process.terminate()
        assert softerd.process.wait(60) == 0
        assert softerd.header.levels() == [0, 1, 0]
