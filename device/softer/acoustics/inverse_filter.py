"""An inverse filter for the resonances of the door's loudspeaker, from a response with echoes."""

import numpy as np

from softer.acoustics.pings import LEAD_FRAMES, RADIANS
from softer.audio.sound import Complexes, Floats

# Each pole and zero undoes one resonance. Four frames apart, they span the 12 kHz that is analyzed.
_RESONANCES = 3
_DELAYS = np.exp(-1j * np.outer(4 * np.arange(1, _RESONANCES + 1), RADIANS))

_SLOWEST_DECAY = 0.9  # in four frames: a Q of 30. Anything sharper would be fitted to noise
_DIRECT_FRAMES = 6  # of the direct pulse, which is meant to stay
_FLOORS = np.geomspace(1e-1, 1e-5, 40)  # what counts as silence, lowered with each step
_RIDGE = 10.0  # keeps unneeded poles and zeros near the origin, and each step short


def inverse_filter(spectra: Complexes, band: Floats) -> Complexes:
    """The spectrum of a filter that undoes what rings after the pulse at frame 0.

    A near wall's echo arrives while the loudspeaker still rings, so no window separates the two.
    But a few poles and zeros can cancel a resonance and cannot cancel an echo. They are fitted, by
    reweighted Gauss-Newton steps, to leave both channels as sparse as they can be.
    """
    taps = np.zeros(2 * _RESONANCES, complex)
    for floor in _FLOORS:
        numerator, denominator = 1 + taps.reshape(2, -1) @ _DELAYS
        value_and_jacobian = (
            np.vstack([numerator, _DELAYS, -_DELAYS * numerator / denominator]) / denominator
        )
        pulses = np.fft.ifft((spectra * band)[:, None] * value_and_jacobian).transpose(0, 2, 1)
        pulses /= np.abs(pulses[:, :, 0]).max(axis=1)[:, None, None]
        rows = pulses[:, _DIRECT_FRAMES:-LEAD_FRAMES].reshape(-1, 1 + taps.size)
        residual, jacobian = rows[:, 0], rows[:, 1:]
        weighted = jacobian.conj().T / (np.abs(residual) ** 2 + floor)
        normal = weighted @ jacobian + 2 * _RIDGE * np.eye(taps.size)
        taps -= np.linalg.solve(normal, weighted @ residual + _RIDGE * taps)
        taps = np.concatenate([_damped(half) for half in taps.reshape(2, -1)])
    numerator, denominator = 1 + taps.reshape(2, -1) @ _DELAYS
    return np.asarray(numerator / denominator, np.complex128)


def _damped(taps: Complexes) -> Complexes:
    roots = np.roots([1, *taps])
    return np.asarray(np.poly(roots / np.maximum(np.abs(roots) / _SLOWEST_DECAY, 1))[1:], complex)
