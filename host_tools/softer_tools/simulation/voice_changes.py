"""Simulated changes of voice, and a cough. They are signal processing, not recordings of colds."""

import numpy as np
import soxr
from scipy import fft, signal

from softer.audio.sound import SPEECH_RATE_HZ, Samples, Sound
from softer_tools.simulation.sphere import Reals, Spectra

_WINDOW = signal.get_window("hann", 512).astype(np.float32)  # 32 ms, in the samples' precision
_STFT = signal.ShortTimeFFT(_WINDOW, hop=128, fs=SPEECH_RATE_HZ, phase_shift=None)
_ENVELOPE_TERMS = 30  # cepstral terms: shorter than the period of a 500 Hz voice


def shift_pitch(voice: Sound, semitones: float) -> Sound:
    """By resampling, which moves the formants and the tempo along with the pitch."""
    if semitones == 0:
        return voice
    faster_hz = voice.rate_hz * 2 ** (semitones / 12)
    shifted = soxr.resample(voice.samples[0], faster_hz, voice.rate_hz)
    return Sound(shifted[None], voice.rate_hz)


def shift_f0(voice: Sound, semitones: float) -> Sound:
    """Resample, then put each frame's formants back where they were. The tempo stays changed."""
    mono = _mono(shift_pitch(voice, semitones))
    spectra = _spectra(mono)
    envelope = _log_envelope(spectra)
    bins = np.arange(envelope.shape[1])
    places = np.minimum(bins * 2 ** (semitones / 12), bins[-1] - 1)
    below, share = places.astype(int), places % 1
    wanted = envelope[:, below] * (1 - share) + envelope[:, below + 1] * share
    return _sound(spectra * np.exp(np.clip(wanted - envelope, -3, 3)), len(mono))


def hoarse(voice: Sound, rng: np.random.Generator) -> Sound:
    """Swollen folds: a semitone lower, 2 % jitter, 10 % shimmer, and breath 10 dB under the voice.

    Healthy voices have under 1 % of jitter, under 4 % of shimmer and about 20 dB over their breath.
    """
    mono = _mono(shift_f0(voice, -1))
    frames = np.arange(len(mono))
    cycles = frames[:: SPEECH_RATE_HZ // 150]
    speed, level = (np.interp(frames, cycles, rng.standard_normal(len(cycles))) for _ in range(2))
    # Read between samples at four times the rate, or the treble would flutter too.
    fine = soxr.resample(mono, 1, 4)
    places = 4 * np.cumsum(1 + 0.02 * speed)
    rough = np.interp(places, np.arange(len(fine)), fine) * (1 + 0.1 * level)
    spectra = _spectra(rough.astype(np.float32))
    breath = np.exp(_log_envelope(spectra)) * _spectra(rng.standard_normal(len(mono), np.float32))
    breath *= 10 ** (-10 / 20) * np.linalg.norm(spectra) / np.linalg.norm(breath)
    return _sound(spectra + breath, len(mono))


def nasal(voice: Sound) -> Sound:
    """A blocked nose: a resonance near 270 Hz, an antiresonance near 1 kHz and a duller F3."""
    mono = _mono(voice)
    hz = _STFT.f
    bands = ((270, 100, 5), (1000, 200, -10), (2700, 600, -4))  # center, width, decibels
    gain_db = sum(db * np.exp(-0.5 * ((hz - center) / width) ** 2) for center, width, db in bands)
    return _sound(_spectra(mono) * 10 ** (gain_db / 20), len(mono))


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


def _mono(voice: Sound) -> Samples:
    mono: Samples = voice.resampled(SPEECH_RATE_HZ).samples[0]
    return mono


def _spectra(mono: Samples) -> Spectra:
    """`(frames, bins)`."""
    spectra: Spectra = _STFT.stft(mono).T
    return spectra


def _log_envelope(spectra: Spectra) -> Reals:
    cepstra = fft.irfft(np.log(np.abs(spectra) + 1e-7))
    cepstra[:, _ENVELOPE_TERMS : 1 - _ENVELOPE_TERMS] = 0
    envelope: Reals = fft.rfft(cepstra).real
    return envelope


def _sound(spectra: Spectra, frames: int) -> Sound:
    mono = _STFT.istft(spectra.T, k1=frames)
    return Sound(mono.astype(np.float32)[None], SPEECH_RATE_HZ)
