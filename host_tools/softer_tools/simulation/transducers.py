"""The door's loudspeaker and microphones, with their flaws. 1 is the microphones' full scale."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from softer.audio.sound import DOOR_RATE_HZ, Samples
from softer_tools.simulation.build import ripple
from softer_tools.simulation.sphere import Reals, Spectra
from softer_tools.simulation.top_octave import TopOctave

FULL_SCALE_DB = 111.0  # SPL of an RMS of 1: an INMP441 (120 dB for a sine) with 12 dB of gain
SELF_NOISE_DB = 35.0  # white, up to 24 kHz; the INMP441's is 33 dBA
STEPS = 2**15  # 16-bit samples, the coarsest of the supported boards
WIDEST_MISMATCH_DB = 2.0

DOOR_SPEAKER_DB = 78.0  # SPL at 1 m for an RMS of 1: a 28 mm loudspeaker at half a watt
BUTTERWORTH = 0.707  # the quality of a second-order filter with no peak


def amplitude(level_db: float) -> float:
    """The RMS sample value of a sound pressure level."""
    return float(10 ** ((level_db - FULL_SCALE_DB) / 20))


def high_pass(hz: Reals, corner_hz: float, quality: float = BUTTERWORTH) -> Spectra:
    s = 1j * hz / corner_hz
    response: Spectra = s * s / (s * s + s / quality + 1)
    return response


def door_speaker_response(hz: Reals, top_octave: TopOctave | None = None) -> Spectra:
    """A small cone: a boomy 650 Hz resonance, and a break-up mode that rings over the ping."""
    s = 1j * hz / 11_200
    ringing = 1 + (s / 12) / (s * s + s / 12 + 1)
    response: Spectra = amplitude(DOOR_SPEAKER_DB) * high_pass(hz, 650, 1.8) * ringing
    return response * top_octave.speaker_response(hz) if top_octave else response


def soft_limit(samples: Samples) -> Samples:
    """The cone's own curve: 2 % of third harmonic at full scale."""
    return np.tanh(samples / 2) * 2


@dataclass(frozen=True, eq=False)
class Microphones:
    """Two microphones of one type, which differ within tolerance. Each array is `(2, 1)`."""

    gains_db: Reals
    corners_hz: Reals
    ports_hz: Reals  # the resonance of the sound port, which lifts the treble
    offsets: Reals
    ripple_db: float
    seed: int
    top_octave: TopOctave | None

    def response(self, hz: Reals) -> Spectra:
        low, high = 1j * hz / self.corners_hz, 1j * hz / self.ports_hz
        gains = 10 ** (self.gains_db / 20)
        response: Spectra = gains * low / (1 + low) / (high * high + high / 2 + 1)
        if self.ripple_db:
            response[1] *= ripple(hz, self.ripple_db, self.seed)
        if self.top_octave:
            response *= self.top_octave.microphone_response(hz)
        return response

    def captured(self, signal: Samples, rate_hz: int, rng: np.random.Generator) -> Samples:
        """The converter's output: self-noise and offset added, clipped and rounded."""
        self_noise = amplitude(SELF_NOISE_DB) * (rate_hz / DOOR_RATE_HZ) ** 0.5
        samples = rng.standard_normal(signal.shape, dtype=np.float32)
        samples *= self_noise
        samples += signal
        samples += self.offsets.astype(np.float32)
        samples *= STEPS
        np.clip(np.rint(samples, out=samples), -STEPS, STEPS - 1, out=samples)
        samples /= STEPS
        return samples


@lru_cache(maxsize=64)
def draw_microphones(
    seed: int, mismatch_db: float | None, ripple_db: float, top_octave: TopOctave | None
) -> Microphones:
    rng = np.random.default_rng(seed)
    drawn_db = rng.uniform(-WIDEST_MISMATCH_DB, WIDEST_MISMATCH_DB)
    return Microphones(
        np.array([[0.5], [-0.5]]) * (drawn_db if mismatch_db is None else mismatch_db),
        rng.uniform(45, 75, (2, 1)),
        rng.uniform(22_000, 26_000, (2, 1)),
        rng.uniform(-0.002, 0.002, (2, 1)),
        ripple_db,
        seed,
        top_octave,
    )
