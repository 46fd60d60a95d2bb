"""A simulated cough. No real one was at hand."""

import numpy as np

from softer.audio.sound import SPEECH_RATE_HZ, Samples


def cough(rng: np.random.Generator, peak: float) -> Samples:
    """A burst of breath that dies away into a short grunt, through drawn vowel resonances."""
    time_s = np.arange(round(rng.uniform(0.25, 0.4) * SPEECH_RATE_HZ)) / SPEECH_RATE_HZ
    breath = rng.normal(size=len(time_s)) * np.exp(-time_s / 0.08) * np.minimum(time_s / 0.005, 1)
    pulses = np.diff(np.floor(time_s * rng.uniform(120, 260)), prepend=0)
    grunt = 3 * pulses * np.exp(-(((time_s / time_s[-1] - 0.7) / 0.15) ** 2))
    hz = np.fft.rfftfreq(len(time_s), 1 / SPEECH_RATE_HZ)
    formants_hz = np.array([600, 1500, 2600]) * rng.uniform(0.8, 1.2, 3)
    tract = (np.array([1, 0.5, 0.25]) / (1 + 1j * (hz[:, None] - formants_hz) / 150)).sum(axis=1)
    sound = np.fft.irfft(np.fft.rfft(breath + grunt) * tract, len(time_s))
    scaled: Samples = (peak * sound / np.abs(sound).max()).astype(np.float32)
    return scaled
