"""What a busy computer or a radio link does to sound, at `at_s` and for `length_s`."""

import numpy as np

from softer.audio.sound import DOOR_RATE_HZ


def _split(samples, at_s, length_s):
    start = round(at_s * DOOR_RATE_HZ)
    return np.split(samples, [start, start + round(length_s * DOOR_RATE_HZ)], axis=-1)


def _dropout(replacement):
    def drop(samples, at_s, length_s):
        before, stretch, after = _split(samples, at_s, length_s)
        return np.concatenate([before, *replacement(stretch), after], axis=-1)

    return drop


DROPOUTS = {
    "lost": _dropout(lambda stretch: []),
    "repeated": _dropout(lambda stretch: [stretch, stretch]),
    "stalled": _dropout(lambda stretch: [0 * stretch, stretch]),
    "muted": _dropout(lambda stretch: [0 * stretch]),
}
