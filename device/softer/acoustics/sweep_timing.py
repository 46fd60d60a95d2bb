"""Whether a sweep was recorded as it was played: at its own speed, and without a break.

`python -m benchmarks.sweeps` counts what is rejected, of whole takes and of broken ones.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from softer.audio.sound import DOOR_RATE_HZ, Floats, Samples
from softer.errors import BadAudio

_TRACKED_HZ = np.geomspace(300, 8000, 40)  # which any small loudspeaker plays
_FRAME, _HOP = 1024, 256
_ON_TRACK_S = 0.02  # about a frame
# The nearest usual rates, 44.1 and 48 kHz, are 8 % apart. A 50 ms gap looks like 5 % at most.
_WRONG_SPEED = 0.065

_SPEECH_HZ = (120, 6000)  # always judged; above it, as far as the loudspeaker plays
_GUARD_FRAMES = 144  # 3 ms, more than unequal clocks spread the direct sound
_AHEAD_FRAMES = 2048
LEAD_FRAMES = _GUARD_FRAMES + 5 * _AHEAD_FRAMES  # short of even a 2 s sweep's second harmonic
_BINS_HZ = np.fft.rfftfreq(_AHEAD_FRAMES, 1 / DOOR_RATE_HZ)
# Of the direct sound. A phase step of 0.1 rad gives 0.01; the rest allows for the pre-echo of a
# lossy codec, which keeps the treble least exactly. There, the bands' arrival times tell more.
_LEAST_RINGING = 0.01 + _BINS_HZ / 100_000
_ABOVE_IDEAL = 3.0  # a loudspeaker may be 10 dB louder at the end of the band than beside it
_ABOVE_NOISE = 2.5  # a step rings 7 times as strongly in the last frame as in those before
_EARLY = 20.0  # over the usual noise: the 25 dB that a take must have
_FAINT = 0.05  # of the response's usual magnitude

_BANDS_HZ = 354 * 2 ** (np.arange(12) / 2)
_BANDS_APART = 3  # so that wherever a break is, some pair lies clear of it on either side
_CLEAR = 10.0  # a band's peak over its noise, for its time to be sure
_ARRIVAL_SPREAD_S = 0.0007  # unequal clocks give up to 0.36 ms, and a crossover 0.3
_GROUP_DELAY_CYCLES = 0.6  # at a small loudspeaker's resonance, with a Q of up to 1.8


def require_same_speed(recording: Samples, played: Samples) -> None:
    """Fit a line to when each frequency was recorded, against when it was played."""
    recorded_s, played_s = _passing_times_s(recording[0]), _passing_times_s(played)
    half = len(played_s) // 2
    took_s, should_s = (times_s[half:] - times_s[:half] for times_s in (recorded_s, played_s))
    if should_s.min() <= 0:  # no sweep over this band, so there is nothing to time
        return
    stretch = float(np.median(took_s / should_s))
    offsets_s = recorded_s - stretch * played_s
    on_track = np.abs(offsets_s - np.median(offsets_s)) < _ON_TRACK_S
    if on_track.mean() > 0.5 and took_s.max() > 0 < stretch and abs(stretch - 1) > _WRONG_SPEED:
        raise BadAudio(
            f"wrong sample rate: the sweep takes {stretch:.2f} times as long as it should; check "
            "that the player and the recorder run at the rates that their files state, and that "
            "this is the sweep that was played"
        )


def _passing_times_s(samples: Samples) -> NDArray[np.float64]:
    frames = sliding_window_view(np.pad(samples, _FRAME), _FRAME)[::_HOP]
    bins = np.rint(_TRACKED_HZ * _FRAME / DOOR_RATE_HZ).astype(int)
    levels = np.abs(np.fft.rfft(frames * np.hanning(_FRAME))[:, bins])
    return np.asarray(levels.argmax(axis=0) * _HOP / DOOR_RATE_HZ)


def require_unbroken(response: Samples, ideal: Samples) -> None:
    """Refuse a deconvolved take in which samples were lost, repeated or muted.

    The bank would keep only the frequencies on one side of the break. `ideal` is the stimulus
    deconvolved by itself. Both start `LEAD_FRAMES` early.
    """
    if _rings_ahead(response, ideal) or _bands_arrive_apart(response):
        raise BadAudio(
            "the sweep has a gap, where sound was lost or repeated; close other programs, "
            "or use a cable to the loudspeaker, and record it again"
        )


def _bands_arrive_apart(response: Samples) -> bool:
    """A break of whole cycles makes no step in the phase, but still delays all above it."""
    start = _peak(response) - _AHEAD_FRAMES // 2
    spectrum = np.fft.rfft(response[:, start : start + _AHEAD_FRAMES] * np.hanning(_AHEAD_FRAMES))
    octaves = np.log2(np.maximum(_BINS_HZ, 1) / _BANDS_HZ[:, None])
    envelopes = np.abs(np.fft.ifft(spectrum[:, None] * np.exp(-8 * octaves**2), _AHEAD_FRAMES))
    strength = envelopes.max(axis=2) / _BANDS_HZ
    clear = envelopes.max(axis=2) > _CLEAR * np.median(envelopes, axis=2)
    clear &= strength > _FAINT * np.median(strength)
    # The first arrival, since a wall's reflection may be the stronger in one band.
    rise = np.diff(envelopes, append=0) < 0
    times = np.argmax(rise & (envelopes > 0.7 * envelopes.max(axis=2, keepdims=True)), axis=2)
    lower, upper = slice(None, -_BANDS_APART), slice(_BANDS_APART, None)
    steps_s = np.abs(times[:, upper] - times[:, lower]) / DOOR_RATE_HZ
    apart = steps_s > _ARRIVAL_SPREAD_S + _GROUP_DELAY_CYCLES / _BANDS_HZ[lower]
    return bool((apart & clear[:, lower] & clear[:, upper]).all(axis=0).any())


def _rings_ahead(response: Samples, ideal: Samples) -> bool:
    """Nothing comes before the direct sound.

    But a break makes a step in the transfer function, at the frequency that was playing, and a
    step of size J rings both ways as J / 2πt. So do the ends of the sweep's band, as in `ideal`.
    """
    direct, ahead = _around_peak(response)
    ideal_direct, ideal_ahead = _around_peak(ideal)
    allowed = _LEAST_RINGING + _ABOVE_IDEAL * ideal_ahead[:, -1] / (ideal_direct + 1e-9)
    # A knock in the room shows just ahead too, but as strongly further ahead, a little higher up.
    earlier = ahead[:, : -_AHEAD_FRAMES // _HOP].max(axis=1)
    rings = ahead[:, -1] > np.maximum(allowed * direct, _ABOVE_NOISE * _widened(earlier))
    # After a long break, the frequencies on one side arrive that far ahead themselves.
    faint = _FAINT * np.median(direct[:, : _BINS_HZ.searchsorted(_SPEECH_HZ[1])])
    early = ahead.max(axis=1) > np.maximum(direct + faint, _EARLY * np.median(ahead, axis=1))
    # A codec's cutoff is a step as well, but one with nothing above it.
    cutoff_hz = _BINS_HZ[direct.max(axis=0) >= faint][-1]
    judged = slice(*_BINS_HZ.searchsorted([_SPEECH_HZ[0], max(_SPEECH_HZ[1], 0.8 * cutoff_hz)]))
    return bool((rings | early)[:, judged].all(axis=0).any())


def _peak(response: Samples) -> int:
    return LEAD_FRAMES + int(np.abs(response[:, LEAD_FRAMES:]).max(axis=0).argmax())


def _around_peak(response: Samples) -> tuple[Floats, Floats]:
    """Magnitudes at `_BINS_HZ`: of the direct sound, and of each frame up to it, in order."""
    peak = _peak(response)
    ahead, direct, _ = np.split(response, [peak - _GUARD_FRAMES, peak + _GUARD_FRAMES], axis=1)
    # Weights of 1 / t are the matched filter for a step. They fade in over a millisecond.
    before = np.arange(_AHEAD_FRAMES, 0, -1)
    weights = np.minimum(3 * before / _GUARD_FRAMES, 1) / (1 + before / _GUARD_FRAMES)
    frames = sliding_window_view(ahead[:, _GUARD_FRAMES - LEAD_FRAMES :], _AHEAD_FRAMES, axis=1)
    return (
        np.abs(np.fft.rfft(direct * np.hanning(direct.shape[1]), _AHEAD_FRAMES)),
        np.abs(np.fft.rfft(frames[:, ::_HOP] * weights)),
    )


def _widened(spectra: Floats) -> Floats:
    """The greatest magnitude within a sixth of an octave of each frequency."""
    bands = _BINS_HZ.searchsorted(np.outer(_BINS_HZ, [2 ** (-1 / 6), 2 ** (1 / 6)]))
    return np.stack([spectra[:, low : high + 1].max(axis=1) for low, high in bands], axis=1)
