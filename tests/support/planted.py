"""Recordings with a planted answer: a few known paths and a ringing speaker, no simulator."""

import math
from functools import partial

import numpy as np

from softer.acoustics.bank import Bank
from softer.acoustics.ranging import EmptyScene, ping_train
from softer.acoustics.rig import DEFAULT_RIG
from softer.acoustics.sweep import KEPT_FRAMES

RATE_HZ = 48_000
FRAME = ((0.17, 0.01), (0.29, 0.006))  # fixed surfaces as strong as a face at their distance


def through(samples, paths, frames, latency_s=0.03, color=lambda hz: 1):
    """`samples` along each channel's `(delay_s, gain)` paths."""
    hz = np.fft.rfftfreq(frames, 1 / RATE_HZ)
    spectrum = np.fft.rfft(samples, frames) * color(hz) * np.exp(-2j * np.pi * hz * latency_s)
    channels = [sum(g * np.exp(-2j * np.pi * hz * s) for s, g in channel) for channel in paths]
    return np.fft.irfft(spectrum * np.array(channels), frames).astype(np.float32)


def ringing(hz, resonance_hz):
    s = 1j * hz / resonance_hz
    return 0.5 + s / 5 / (1 + s**2 + s / 5)


def pinged(rng, face_m=None, rig=DEFAULT_RIG, air_c=20.0, surfaces=FRAME, resonance_hz=9_000):
    """A recording of a fresh train, and the train. `surfaces` are `(distance_m, gain)`."""
    speed_m_s = 331.3 * math.sqrt(1 + air_c / 273.15)
    if face_m is not None:
        surfaces = (*surfaces, (face_m, 0.03 / (2 * face_m) * 0.09 / (0.09 + face_m)))
    paths = []
    for microphone, gain in zip(rig.microphones_m, (1.0, 0.85), strict=True):
        direct_m = math.dist(rig.speaker_m, microphone)
        paths.append([(direct_m / speed_m_s, gain * 0.03 / direct_m)])
        for x, strength in surfaces:
            path_m = math.dist(rig.speaker_m, (x, 0, 0)) + math.dist((x, 0, 0), microphone)
            paths[-1].append((path_m / speed_m_s, gain * strength * 2 * x / path_m))
    train = ping_train(rng)
    speaker = partial(ringing, resonance_hz=resonance_hz)
    recording = through(train.samples, paths, 10_240, rng.uniform(0.01, 0.08), speaker)
    return recording + rng.normal(0, 1e-4, recording.shape).astype(np.float32), train


def empty_scene(rng, **scene):
    return EmptyScene.measure([pinged(rng, **scene) for _ in range(4)])


def point_paths(distance_m, rig=DEFAULT_RIG):
    """From a point source on the axis, timed from its first arrival."""
    paths_m = rig.paths_m((distance_m, 0, 0))
    return [[((path_m - min(paths_m)) / 343.2, 0.02 / path_m)] for path_m in paths_m]


def point_bank(rig=DEFAULT_RIG, distances_m=(0.05, 0.1, 0.2, 0.35)):
    """The bank of a point source in free air, on matched microphones."""
    pulse = np.sinc(0.8 * np.arange(-8, 9)) * np.hanning(17)
    responses = [through(pulse, point_paths(x, rig), KEPT_FRAMES, 2e-4) for x in distances_m]
    scene = empty_scene(np.random.default_rng(0), rig=rig)
    return Bank(rig, scene, np.array(distances_m), np.array(responses), simulated=True)
