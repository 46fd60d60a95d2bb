"""What a ping sounds like with nobody in the doorway."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from softer.acoustics.microphones import checked_response
from softer.acoustics.pings import LEAD_FRAMES, RESPONSE_FRAMES, PingTrain
from softer.audio.sound import Complexes, Samples
from softer.errors import BadAudio

_RADIANS = 2 * np.pi * np.fft.rfftfreq(RESPONSE_FRAMES)
_CLEAR_OF_DIRECT = slice(LEAD_FRAMES + 12, None)
_SHIFTS_FRAMES = np.linspace(-2, 2, 401)
# A take may deviate from the mean by its noise, and by this share of the direct sound: about half
# the echo of a face at 35 cm.
_MOST_DEVIATION = 10 ** (-48 / 20)


@dataclass(frozen=True, eq=False)
class EmptyScene:
    """The mean response to one ping: `(2, RESPONSE_FRAMES)`, direct sound at `LEAD_FRAMES`."""

    response: Samples

    @classmethod
    def measure(cls, takes: Sequence[tuple[Samples, PingTrain]]) -> "EmptyScene":
        """Average recordings of the empty doorway. Refuse them if they differ."""
        responses = [checked_response(*take) for take in takes]
        spectra = [np.fft.rfft(each.response.real) for each in responses]
        noise = max(each.noise_rms.max() for each in responses)
        aligned = np.array([_aligned(spectrum, spectra[0]) for spectrum in spectra])
        mean = aligned.mean(axis=0)
        response = np.fft.irfft(mean)
        deviations = np.fft.irfft(aligned - mean)[:, :, _CLEAR_OF_DIRECT]
        if np.abs(deviations).max() > _MOST_DEVIATION * np.abs(response).max() + 4 * noise:
            raise BadAudio(
                "the empty doorway did not sound the same twice; stand a meter to the side, "
                "keep the door still and wait for loud noise to pass"
            )
        return cls(response.astype(np.float32))


def _aligned(spectrum: Complexes, reference: Complexes) -> Complexes:
    """Take out the fraction of a frame by which one take's latency differs from another's."""
    turns = np.exp(1j * np.outer(_SHIFTS_FRAMES, _RADIANS))
    match = turns @ (spectrum * reference.conj()).sum(axis=0)
    aligned: Complexes = spectrum * turns[match.real.argmax()]
    return aligned
