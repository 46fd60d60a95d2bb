"""Making speech recorded at one distance sound as it would have at another."""

import numpy as np
from numpy.typing import NDArray

from softer.acoustics.bank import SPECTRUM_HZ, Bank
from softer.acoustics.rig import SOUND_SPEED_M_S
from softer.audio.sound import Complexes, Floats, Sound

# Of a response's mean power. The calibration loudspeaker has little bass, and dividing by what
# was measured there would amplify noise.
_REGULARIZATION = 1e-3
_FILTER_S = 0.02  # room for the filter to ring without wrapping around


def reconstruct(sound: Sound, bank: Bank, recorded_m: float, wanted_m: float) -> Sound:
    """Y = X (H_wanted H_recorded* + λ g) / (|H_recorded|² + λ), for each channel.

    Where the bank is too weak to trust this tends to g, the plain change in spreading, and not
    to zero, so that reconstructing to the same distance changes nothing.
    """
    recorded, wanted = bank.spectrum_at(recorded_m), bank.spectrum_at(wanted_m)
    spreading = np.divide(bank.rig.paths_m((recorded_m, 0, 0)), bank.rig.paths_m((wanted_m, 0, 0)))
    transfer = _quotient(wanted, recorded, spreading[:, None])
    size = sound.frames + round(_FILTER_S * sound.rate_hz)
    frequencies_hz = np.fft.rfftfreq(size, 1 / sound.rate_hz)
    gains = np.array([_resampled(channel, frequencies_hz) for channel in transfer])
    rebuilt = np.fft.irfft(np.fft.rfft(sound.samples, size) * gains, size)
    return Sound(rebuilt[:, : sound.frames].astype(np.float32), sound.rate_hz)


def channel_ratio(bank: Bank, distance_m: float, frequencies_hz: Floats) -> Complexes:
    """H₀ / H₁: the level and delay between the microphones for a source at that distance.

    The sound-field feature is a log ratio of the channels, so subtracting this from it is
    reconstruction without filtering the speech.
    """
    first, second = bank.spectrum_at(distance_m)
    # Weak bins take the level of the voice band and the delay of the rig.
    voice = (SPECTRUM_HZ > 300) & (SPECTRUM_HZ < 3000)
    level = np.linalg.norm(first[voice]) / np.linalg.norm(second[voice])
    first_m, second_m = bank.rig.paths_m((distance_m, 0, 0))
    usual = level * np.exp(2j * np.pi * SPECTRUM_HZ * (second_m - first_m) / SOUND_SPEED_M_S)
    return _resampled(_quotient(first, second, usual), frequencies_hz)


def _quotient(
    numerator: Complexes, denominator: Complexes, fallback: NDArray[np.inexact]
) -> Complexes:
    power = np.abs(denominator) ** 2
    floor = _REGULARIZATION * power.mean(axis=-1, keepdims=True)
    return np.asarray(
        (numerator * denominator.conj() + floor * fallback) / (power + floor), np.complex128
    )


def _resampled(spectrum: Complexes, frequencies_hz: Floats) -> Complexes:
    level = np.interp(frequencies_hz, SPECTRUM_HZ, np.abs(spectrum))
    phase = np.interp(frequencies_hz, SPECTRUM_HZ, np.unwrap(np.angle(spectrum)))
    return np.asarray(level * np.exp(1j * phase), np.complex128)
