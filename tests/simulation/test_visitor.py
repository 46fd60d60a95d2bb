import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from softer.audio.sound import Sound
from softer.door.audio_session import AudioSession
from softer.door.prompts import Cue, Prompts
from softer_tools.simulation.door import SimulatedDoor
from softer_tools.simulation.scene import EMPTY
from softer_tools.simulation.visitor import Visitor

PROMPTS = Prompts.load()
HISS = Sound(np.random.default_rng(0).standard_normal((1, 16_000), np.float32), 16_000)


def booth_at(door):
    return AudioSession(door, PROMPTS, np.random.default_rng(0))


@settings(max_examples=15)
@given(st.text("0123456789", max_size=5), st.integers(0, 1000))
def test_a_visitor_learns_the_digits_by_ear(digits, seed):
    door = SimulatedDoor(seed=seed)
    with Visitor(door, PROMPTS, lambda _: None, np.random.default_rng(seed)) as visitor:
        booth_at(door).invite(digits)
        door.read(24_000)
    assert visitor.asked == [digits]
    assert door.scene == EMPTY


@pytest.mark.parametrize("cue", Cue)
def test_a_visitor_speaks_only_when_invited(cue):
    door = SimulatedDoor()
    with Visitor(door, PROMPTS, lambda _: HISS, np.random.default_rng(0)):
        quiet = door.read(24_000).std()
        booth_at(door).cue(cue)
        door.read(12_000)
        assert (door.read(48_000).std() > 3 * quiet) == (cue is Cue.SPEAK)
