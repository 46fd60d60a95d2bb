from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from softer.audio.loop import FADE_FRAMES, Loop

PERIOD = np.arange(1, 8, dtype=np.float32)


@given(st.lists(st.integers(0, 3000)), st.integers(0, 1000), st.integers(0, 2000))
def test_a_loop_is_the_same_however_it_is_cut(cuts, start, stop):
    loop, edges = Loop(PERIOD, start).faded_from(stop), [0, *sorted(cuts), 3000]
    pieces = [loop.samples(first, last - first) for first, last in pairwise(edges)]
    assert np.array_equal(np.concatenate(pieces), loop.samples(0, 3000))


def test_it_is_silent_outside_its_fades_and_whole_between_them():
    samples = Loop(PERIOD, 100).faded_from(2000).faded_from(2900).samples(0, 3000)
    assert not samples[:100].any()
    assert not samples[2000 + FADE_FRAMES :].any()
    assert np.array_equal(samples[800:1500], np.tile(PERIOD, 100))
