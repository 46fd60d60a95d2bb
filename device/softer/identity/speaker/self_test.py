"""A check at start-up that an embedder gives what it gave when its arrays were trained.

A wrong model, or a runtime with a bug, can make every voice score alike with no error at all.
"""

from collections.abc import Callable

import numpy as np

from softer.audio.sound import SPEECH_RATE_HZ, Samples
from softer.identity.speaker.template import Vectors

# 220 frames. CAM++ pools blocks of 200, and onnxruntime once mis-averaged a last, partial block.
TEST_SAMPLES = 35_440
LEAST_COSINE = 0.999


def probe_signal() -> Samples:
    """A buzz that glides like a voice, over a sweep that keeps every band above rounding error."""
    time_s = np.arange(TEST_SAMPLES) / SPEECH_RATE_HZ
    cycles = 120 * time_s + 4 * np.sin(2 * np.pi * 1.3 * time_s)
    syllables = 1.1 + np.sin(2 * np.pi * 3.1 * time_s)
    buzz = sum(np.sin(2 * np.pi * harmonic * cycles) / harmonic for harmonic in range(1, 31))
    return (0.05 * syllables * buzz + 0.01 * np.sin(2e6 * time_s**2)).astype(np.float32)


def passes_self_test(embed: Callable[[Samples], Vectors], expected: Vectors) -> bool:
    found = embed(probe_signal())
    if found.shape != expected.shape:
        return False
    return bool(
        found @ expected >= LEAST_COSINE * np.linalg.norm(found) * np.linalg.norm(expected) > 0
    )
