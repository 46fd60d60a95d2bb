"""Exponential sweeps, and the impulse response in a recording of one."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from softer.acoustics.sweep_timing import LEAD_FRAMES, require_same_speed, require_unbroken
from softer.audio.sound import DOOR_RATE_HZ, Samples
from softer.errors import BadAudio

SWEEP_S = 4.0
SWEEP_HZ = (60.0, 20_000.0)
_SWEEP_PEAK = 0.5  # leaves a Bluetooth codec some headroom
_FADE_S = 0.01

KEPT_FRAMES = 144  # 3 ms: the direct sound and the rig's surroundings, without the room
_ONSET_FRAMES = 16  # kept ahead of the onset, so that the cut does not shape it
_FADE_FRAMES = 48

OCTAVES_HZ = (250, 500, 1000, 2000, 4000, 8000)

# The room, from when the visitor's own reflections are over, in the band that carries a voice.
_LATE_FRAMES = (5 * DOOR_RATE_HZ // 1000, DOOR_RATE_HZ // 4)
_LATE_HZ = (350.0, 2800.0)
_DRIEST_DB = -60.0

_WORST_SKEW = 500e-6  # between the player's clock and the recorder's
_SKEW_FRAMES = 4096


@dataclass(frozen=True, eq=False)
class SweepMeasurement:
    """One sweep, deconvolved."""

    response: Samples  # (2, KEPT_FRAMES), both channels cut at the same frame
    delay_s: float  # from the start of the recording to the start of the stimulus in it
    peak_to_tail_db: float  # of the poorer channel
    snr_db: NDArray[np.float64]  # (2, len(OCTAVES_HZ))
    reverberation_db: float  # the energy of the room over that of `response`


def stimulus() -> Samples:
    """sin(2π f₁ L (exp(t / L) − 1)), with L = T / ln(f₂ / f₁): equal time in each octave."""
    low_hz, high_hz = SWEEP_HZ
    time_s = np.arange(round(SWEEP_S * DOOR_RATE_HZ)) / DOOR_RATE_HZ
    growth_s = SWEEP_S / np.log(high_hz / low_hz)
    fade = np.clip(np.minimum(time_s, SWEEP_S - time_s) / _FADE_S, 0, 1)
    sweep = np.sin(2 * np.pi * low_hz * growth_s * np.expm1(time_s / growth_s))
    return np.asarray(_SWEEP_PEAK * fade * sweep, np.float32)


def deconvolve(recording: Samples, played: Samples, lead_frames: int = 0) -> Samples:
    """The impulse response at each delay that the recording spans, and `lead_frames` before.

    H = Y S* / (|S|² + ε). Harmonic distortion lands ahead of the response, and so out of the way.
    """
    size = 1 << (recording.shape[1] + max(played.size, lead_frames)).bit_length()
    spectrum = np.fft.rfft(played.astype(np.float64), size)
    power = np.abs(spectrum) ** 2
    # A sweep is pink. ε lies 30 dB under that slope, and so matters only outside the sweep's band.
    slope = np.arange(1, power.size + 1)
    inverse = spectrum.conj() / (power + 1e-3 * np.percentile(power * slope, 90) / slope)
    centered = recording - recording.mean(axis=1, keepdims=True)
    response = np.fft.irfft(np.fft.rfft(centered, size) * inverse, size)
    return np.asarray(response[:, np.arange(-lead_frames, recording.shape[1])], np.float32)


def measure_response(recording: Samples, played: Samples) -> SweepMeasurement:
    """Find the sweep at whatever delay it has, undo clock skew and keep the first 3 ms."""
    require_same_speed(recording, played)
    led = deconvolve(recording, played, LEAD_FRAMES)
    whole = led[:, LEAD_FRAMES:]
    peak = int(np.abs(whole).max(axis=0).argmax())
    # Noise is read after the room has died away, at delays for which the recording still holds
    # the whole sweep if there are any: later ones lack its upper octaves, and would flatter.
    audible = int(np.flatnonzero(np.abs(played) > 0.01 * np.abs(played).max())[-1])
    spare = recording.shape[1] - audible - peak
    tail_frames = 32 * KEPT_FRAMES
    tail_start = peak + max(spare - tail_frames, DOOR_RATE_HZ // 4)
    tail = whole[:, tail_start : tail_start + tail_frames]
    peaks = np.abs(whole[:, max(peak - KEPT_FRAMES, 0) : peak + KEPT_FRAMES]).max(axis=1)
    if tail.shape[1] < tail_frames or peaks.max() <= 20 * tail.std():
        raise BadAudio(
            "the sweep was not heard; check that the loudspeaker is on and is the chosen output, "
            "and turn it up"
        )
    if spare < 0:
        raise BadAudio(
            "the recording ends before the sweep does; record for longer, or use a cable "
            "if the loudspeaker lags by more than a second"
        )
    require_unbroken(led, deconvolve(played[None], played, LEAD_FRAMES))
    around = np.pad(whole, ((0, 0), (_SKEW_FRAMES // 2, 0)))[:, peak : peak + _SKEW_FRAMES]
    response = _cut(_deskewed(around, played))
    return SweepMeasurement(
        response,
        delay_s=peak / DOOR_RATE_HZ,
        peak_to_tail_db=float(20 * np.log10(np.min((peaks + 1e-20) / (tail.std(axis=1) + 1e-12)))),
        snr_db=_octave_snr_db(response, tail),
        reverberation_db=_reverberation_db(
            response, whole[:, peak:][:, slice(*_LATE_FRAMES)], tail
        ),
    )


def _reverberation_db(response: Samples, late: Samples, noise: Samples) -> float:
    size = late.shape[1]
    hz = np.fft.rfftfreq(size, 1 / DOOR_RATE_HZ)
    band = (hz > _LATE_HZ[0]) & (hz < _LATE_HZ[1])
    direct, room, hiss = (
        np.sum(np.abs(np.fft.rfft(each, size)[:, band]) ** 2) for each in (response, late, noise)
    )
    ratio = (room - hiss * size / noise.shape[1]) / direct
    return float(10 * np.log10(max(ratio, 10 ** (_DRIEST_DB / 10))))


def _deskewed(response: Samples, played: Samples) -> NDArray[np.float64]:
    """Undo the smear of unequal clocks: what is played at time t arrives `skew × t` late.

    The skew taken is the one that makes the response sharpest. It is an all-pass filter common
    to both channels, so a wrong guess cannot change their ratio or the delay between them.
    """
    size = _SKEW_FRAMES * (played.size // _SKEW_FRAMES + 1)
    plain = np.fft.rfft(played.astype(np.float64), size)[:: size // _SKEW_FRAMES]
    timed = np.fft.rfft(played * np.arange(played.size), size)[:: size // _SKEW_FRAMES]
    played_at = np.clip((timed * plain.conj()).real / (np.abs(plain) ** 2 + 1e-12), 0, played.size)
    phase = np.cumsum(played_at - played_at[played_at.size // 4]) * 2 * np.pi / _SKEW_FRAMES
    spectrum = np.fft.rfft(response * np.hanning(_SKEW_FRAMES))
    undone = spectrum * np.exp(
        1j * np.linspace(-_WORST_SKEW, _WORST_SKEW, 101)[:, None, None] * phase
    )
    sharpness = (np.abs(np.fft.ifft(undone, _SKEW_FRAMES)) ** 4).sum(axis=(1, 2))
    return np.fft.irfft(undone[sharpness.argmax()])


def _cut(response: NDArray[np.float64]) -> Samples:
    level = np.abs(response).max(axis=0)
    earliest = max(int(level.argmax()) - KEPT_FRAMES // 2, _ONSET_FRAMES)
    start = earliest + int(np.argmax(level[earliest:] > 0.2 * level.max())) - _ONSET_FRAMES
    frames = np.arange(KEPT_FRAMES) + 0.5
    ramp = np.minimum(frames / (_ONSET_FRAMES / 2), frames[::-1] / _FADE_FRAMES)
    window = np.sin(np.pi / 2 * np.minimum(ramp, 1)) ** 2
    return np.asarray(response.take(start + np.arange(KEPT_FRAMES), 1, mode="clip") * window, "f4")


def _octave_snr_db(response: Samples, tail: Samples) -> NDArray[np.float64]:
    """Each octave of the kept response, over the noise in a stretch of the same length."""
    size = tail.shape[1]
    octaves = np.log2(np.fft.rfftfreq(size, 1 / DOOR_RATE_HZ)[1:, None] / OCTAVES_HZ)
    inside = np.abs(octaves) < 0.5
    window = np.hanning(size)
    signal = np.abs(np.fft.rfft(response, size)[:, 1:]) ** 2 @ inside
    noise = (
        np.abs(np.fft.rfft(tail * window)[:, 1:]) ** 2 @ inside * KEPT_FRAMES / (window @ window)
    )
    return np.asarray(10 * np.log10((signal + 1e-30) / (noise + 1e-20)), np.float64)
