"""How a rig as built differs from its drawing: it has a cover, and its parts are a little off.

Every figure here is assumed. None was measured on a real board or cover.
"""

from dataclasses import dataclass, replace

import numpy as np

from softer.acoustics.rig import Position, Rig
from softer_tools.simulation.sphere import Reals, Spectra, scattered_pressure

BRACKET_M = 0.03  # from the wall to the rear microphone of a rig that sticks out
FLUSH_M = 0.001  # a flat rig sits in a faceplate

# The boards and their cover, as one rigid ball under the microphones. Those of the pointing HAT
# are 5 mm clear of it, so each hears a mouth differently from above, from below and from the side.
COVER_RADIUS_M, COVER_BELOW_M = 0.04, 0.0344

_RIPPLE_DELAYS_S = (1e-4, 1e-3)  # cavities behind a sound hole: a peak every 1 to 10 kHz
_RIPPLES = 3
_RIPPLE_HZ = np.linspace(100, 8000, 400)  # where the ripple has its stated depth


@dataclass(frozen=True)
class Build:
    """Each error has exactly its stated size. The site's seed draws its direction or shape."""

    covered: bool = False
    microphone_error_m: float = 0.0
    speaker_error_m: float = 0.0
    ripple_db: float = 0.0  # the furthest that channel 1 strays from channel 0, either way
    top_octave: bool = False  # weak, uneven and a little nonlinear, as the site's seed draws it

    def placed(self, rig: Rig, seed: int) -> Rig:
        """Where the parts really are. The product is told only of `rig`."""
        if not (self.microphone_error_m or self.speaker_error_m):
            return rig
        rng = np.random.default_rng([seed, 1])
        least_x_m = wall_x_m(rig) + FLUSH_M

        def moved(place_m: Position, error_m: float) -> Position:
            step_m = rng.standard_normal(3)
            step_m *= error_m / np.linalg.norm(step_m)
            if place_m[0] + step_m[0] < least_x_m:
                step_m[0] *= -1
            x, y, z = (place_m + step_m).tolist()
            return x, y, z

        first, second = (moved(each, self.microphone_error_m) for each in rig.microphones_m)
        speaker_m = moved(rig.speaker_m, self.speaker_error_m)
        return replace(rig, microphones_m=(first, second), speaker_m=speaker_m)


BARE = Build()
COVERED = Build(covered=True, top_octave=True)
INEXACT = replace(COVERED, microphone_error_m=0.005, speaker_error_m=0.02, ripple_db=3.0)


def wall_x_m(rig: Rig) -> float:
    depth_m = -min(x for x, _, _ in rig.microphones_m)
    return -depth_m - (BRACKET_M if depth_m else FLUSH_M)


def ripple(hz: Reals, depth_db: float, seed: int) -> Spectra:
    """A minimum-phase response whose level wanders `depth_db` from flat."""
    rng = np.random.default_rng([seed, 2])
    delays_s, weights = rng.uniform(*_RIPPLE_DELAYS_S, _RIPPLES), rng.standard_normal(_RIPPLES)
    shape, in_band = (
        np.exp(-2j * np.pi * np.outer(at_hz, delays_s)) @ weights for at_hz in (hz, _RIPPLE_HZ)
    )
    response: Spectra = 10 ** (depth_db / 20 * shape / np.abs(in_band.real).max())
    return response


def cover_shadow(rig: Rig, microphones_m: Reals, sources_m: Reals, wavenumbers: Reals) -> Spectra:
    """The pressure beside the cover over that in free air: `(sources, microphones, bins)`."""
    center_m = np.mean(rig.microphones_m, axis=0) - (0, 0, COVER_BELOW_M)
    scattered = scattered_pressure(
        wavenumbers, COVER_RADIUS_M, sources_m - center_m, microphones_m - center_m
    )
    paths_m = np.linalg.norm(sources_m[:, None] - microphones_m, axis=2, keepdims=True)
    shadow: Spectra = 1 + scattered * paths_m * np.exp(1j * wavenumbers * paths_m)
    return shadow
