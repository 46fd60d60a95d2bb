"""Simulated doors that are calibrated once for each test process."""

import random
from functools import cache

from softer.acoustics.rig import DEFAULT_RIG, RIGS
from softer_tools.simulation.bench import Bench
from softer_tools.simulation.site import Site


@cache
def bench(rig_name=DEFAULT_RIG.name):
    return Bench(Site(RIGS[rig_name]))


def seed_challenges(monkeypatch):
    """Draw the same challenges in every run, where the door would use a secure source."""
    monkeypatch.setattr("secrets.choice", random.Random(0).choice)
