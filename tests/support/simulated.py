"""Simulated doors that are calibrated once for each test process."""

import math
import random
from functools import cache
from pathlib import Path

from softer.acoustics.rig import DEFAULT_RIG, RIGS
from softer_tools.simulation.bench import Bench
from softer_tools.simulation.build import BARE
from softer_tools.simulation.site import Site

SEEDED_PYTHONPATH = str(Path(__file__).with_name("seeded"))
MUFFLED = Site(seed=3)  # its loudspeaker gives almost nothing at 20 kHz


@cache
def bench(rig_name=DEFAULT_RIG.name):
    return Bench(Site(RIGS[rig_name]))


@cache
def bare_bench(rig_name=DEFAULT_RIG.name):
    """With no cover, as the paper's rig is, and as release 0.1 simulated every door."""
    return Bench(Site(RIGS[rig_name], build=BARE))


def seed_challenges(monkeypatch):
    """Draw the same challenges in every run, where the door would use a secure source."""
    monkeypatch.setattr("secrets.choice", random.Random(0).choice)


def no_periodic_self_test(monkeypatch):
    """Where a test skips time, the idle door's ping would race the visitor for random draws."""
    monkeypatch.setattr("softer.door.runner.SELF_TEST_EVERY_S", math.inf)
