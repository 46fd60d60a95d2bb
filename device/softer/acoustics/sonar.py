"""Near-ultrasonic sonar: the signal that the door repeats, and its echoes by range and time.

The signal is a chirp that repeats every 10 ms, and so a comb of tones 100 Hz apart. The tones'
gains at a microphone, transformed back, are the echoes by range. A surface that moves 9 mm turns
its echo's phase once, so motion shows far below the 5 cm to which echoes are resolved.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from softer.acoustics.rig import NEAREST_M, SOUND_SPEED_M_S
from softer.audio.loop import Loop
from softer.audio.sound import DOOR_RATE_HZ, Complexes, Floats, Samples

PERIOD_FRAMES = 480
FRAME_RATE_HZ = DOOR_RATE_HZ // PERIOD_FRAMES
# Few adults hear the lowest, and a converter's pass band ends near the highest.
TONES_HZ = np.arange(17_500, 20_700, FRAME_RATE_HZ)
RANGES_M = np.arange(len(TONES_HZ)) * SOUND_SPEED_M_S / 2 / (len(TONES_HZ) * FRAME_RATE_HZ)

MOST_SPL_DB = 70.0  # at the face
# At 1 m, for an RMS of 1. The door cannot measure this, so the list of parts asks for it.
LOUDSPEAKER_SPL_DB = 78.0
_LEANING_IN = 0.9  # the level allows for a face that comes to this share of its ranged distance

# The sonar's direct sound over the noise in one frame, at the level for a face at 20 cm. Under the
# least, the lips of most faces are lost in the noise. A good one leaves room for rain and traffic.
LEAST_SNR_DB, GOOD_SNR_DB, _STATED_M = 35.0, 41.0, 0.2
ONSET_FRAMES = 22  # the longest latency, and the fade
_TEST_FRAMES = 70
_SECOND_DIFFERENCE_GAIN = 6 - 8 / 6  # for noise, which overlapping windows correlate by a sixth
_MOST_WAVERING = 0.6  # of the direct sound; the echo of a face at 5 cm spills less into its cell


def _flat_chirp(rounds: int = 15) -> Complexes:
    """Each tone's amplitude. A loudspeaker's distortion would make a buzz of an uneven envelope.

    It starts from Schroeder's phases, and in turn levels the envelope and keeps to the band.
    """
    count = len(TONES_HZ)
    tones = np.exp(-1j * np.pi * np.arange(count) ** 2 / count)
    for _ in range(rounds):
        tones = np.fft.fft(np.exp(1j * np.angle(np.fft.ifft(tones, 4 * count))))[:count]
    return np.asarray(tones)


_AMPLITUDES = _flat_chirp()
_WINDOW = np.hanning(2 * PERIOD_FRAMES + 1)[:-1].astype(np.float32)  # keeps speech out of the tones
_TURNS = np.outer(np.arange(2 * PERIOD_FRAMES), TONES_HZ) / DOOR_RATE_HZ
_CARRIERS = np.exp(1j * (2 * np.pi * _TURNS + np.angle(_AMPLITUDES)))
_ANALYSIS = (2 * _WINDOW[:, None] / _WINDOW.sum() * _CARRIERS.conj()).astype(np.complex64)


def sonar_period(distance_m: float) -> Samples:
    """What to repeat for a face at this distance."""
    rms = 10 ** ((MOST_SPL_DB - LOUDSPEAKER_SPL_DB) / 20) * _LEANING_IN * max(distance_m, NEAREST_M)
    chirp = _CARRIERS[:PERIOD_FRAMES].real @ np.abs(_AMPLITUDES)
    return np.asarray(chirp * rms / chirp.std(), np.float32)


def sonar_test() -> Samples:
    """What to play to learn whether a door carries the sonar. It is safe for any face."""
    frames = _TEST_FRAMES * PERIOD_FRAMES
    return Loop(sonar_period(NEAREST_M), 0, frames).samples(0, frames)


def sonar_problem(snr_db: float) -> str | None:
    """For the owner, if a door that measures this is not fit for the liveness check."""
    if snr_db >= GOOD_SNR_DB:
        return None
    effect = "often refuses people" if snr_db >= LEAST_SNR_DB else "refuses everyone"
    return (
        f"The sonar is {snr_db:.0f} dB over the noise and should be {GOOD_SNR_DB:g}, so the "
        f'liveness check {effect} unless liveness under [door] is "report" or "off", which let '
        "loudspeakers in. Clear foam and fine mesh from the sound holes, raise speaker_gain_db if "
        "it is under 0, or fit a loudspeaker that reaches 20 kHz."
    )


@dataclass(frozen=True, eq=False)
class SonarTake:
    """The sonar's share of what was recorded during a prompt and its answer."""

    gains: Complexes  # (2, frames, tones), a frame for each period
    answer_start: float  # the frame at which the recording of the answer begins
    distance_m: float  # that the level was set for

    @classmethod
    def of(cls, listening: Samples, answer: Samples, distance_m: float) -> "SonarTake":
        """The two recordings follow one another, from the moment that the sonar was started."""
        # A window is centered one period in.
        start = listening.shape[1] / PERIOD_FRAMES - 1
        return cls(tone_gains(np.hstack([listening, answer])), start, distance_m)

    @classmethod
    def of_test(cls, recording: Samples) -> "SonarTake":
        """From the moment that `sonar_test` was played."""
        return cls(tone_gains(recording)[:, : _TEST_FRAMES - 2], _TEST_FRAMES, NEAREST_M)

    @cached_property
    def echoes(self) -> Complexes:
        """`(2, frames, ranges)`, at `RANGES_M` beyond the direct sound, from `ONSET_FRAMES` on."""
        gains = self.gains[:, ONSET_FRAMES:]
        steps = 4 * PERIOD_FRAMES
        direct = np.abs(np.fft.ifft(gains[0].mean(axis=0), steps)).argmax() / steps
        turned = gains * np.exp(2j * np.pi * direct * np.arange(len(TONES_HZ))).astype(np.complex64)
        echoes: Complexes = np.fft.ifft(turned)
        return echoes

    @cached_property
    def jitter(self) -> Floats:
        """The power in each cell of `echoes` that changes too quickly to be a face's: its noise."""
        second = np.diff(self.echoes, 2, axis=1)
        return np.pad(
            np.abs(second) ** 2 / _SECOND_DIFFERENCE_GAIN, ((0, 0), (1, 1), (0, 0)), "edge"
        )

    @cached_property
    def noise(self) -> Floats:
        """The usual `jitter` of each channel. The median of an exponential is ln 2 of its mean."""
        return np.asarray(np.median(self.jitter[:, ::3], axis=(1, 2)) / np.log(2) + 1e-20)

    @property
    def snr_db(self) -> float:
        """Of the better microphone, to compare with `LEAST_SNR_DB`."""
        direct = (np.abs(self.echoes.mean(axis=1)) ** 2).sum(axis=1)
        level = (_STATED_M / max(self.distance_m, NEAREST_M)) ** 2
        return float(10 * np.log10(level * (direct / self.noise).max() + 1e-20))

    def unbroken(self, frames: int) -> bool:
        """Whether the direct sound holds steady for the first `frames` of `echoes`.

        A gap or a shift in the playback, as from an underrun, would read as motion at every range.
        """
        direct = np.convolve(self.echoes[0, :frames, 0], np.ones(3) / 3, "valid")
        return bool(np.abs(direct - direct.mean()).max() < _MOST_WAVERING * np.abs(direct.mean()))


def steady_sonar(recording: Samples, frames: int) -> Samples:
    """The next `frames` of the sonar, if nothing moves, after whole periods of it."""
    period = (tone_gains(recording).mean(axis=1) @ _CARRIERS[:PERIOD_FRAMES].T).real
    return np.tile(period.astype(np.float32), frames // PERIOD_FRAMES)


def tone_gains(recording: Samples) -> Complexes:
    """`(2, frames, tones)`: a frame for each period, from a window that spans it and the next."""
    windows = sliding_window_view(recording, len(_WINDOW), axis=1)[:, ::PERIOD_FRAMES]
    parts = np.ascontiguousarray(windows) @ _ANALYSIS.view(np.float32)
    gains: Complexes = parts.view(np.complex64)
    return gains
