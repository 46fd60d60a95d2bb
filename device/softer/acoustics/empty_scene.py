"""What a ping sounds like with nobody in the doorway."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from softer.acoustics.microphones import checked_reply
from softer.acoustics.pings import LEAD_FRAMES, RESPONSE_FRAMES, Analytic, PingTrain
from softer.audio.sound import Samples
from softer.errors import BadAudio

_RADIANS = 2 * np.pi * np.fft.rfftfreq(RESPONSE_FRAMES)
_CLEAR_OF_DIRECT = slice(LEAD_FRAMES + 12, None)
_SHIFTS_FRAMES = np.linspace(-2, 2, 401)
# A take may stray from the mean by its noise, and by this share of the direct sound: about half
# the echo of a face at 35 cm.
_STEADY = 10 ** (-48 / 20)


@dataclass(frozen=True, eq=False)
class EmptyScene:
    """The mean response to one ping: `(2, RESPONSE_FRAMES)`, direct sound at `LEAD_FRAMES`."""

    response: Samples

    @classmethod
    def measure(cls, takes: Sequence[tuple[Samples, PingTrain]]) -> "EmptyScene":
        """Average recordings of the empty doorway. Refuse them if they differ."""
        replies = [checked_reply(*take) for take in takes]
        spectra = [np.fft.rfft(reply.response.real) for reply in replies]
        noise = max(reply.noise_rms.max() for reply in replies)
        aligned = np.array([_aligned(spectrum, spectra[0]) for spectrum in spectra])
        mean = aligned.mean(axis=0)
        response = np.fft.irfft(mean)
        strays = np.fft.irfft(aligned - mean)[:, :, _CLEAR_OF_DIRECT]
        if np.abs(strays).max() > _STEADY * np.abs(response).max() + 4 * noise:
            raise BadAudio(
                "the empty doorway did not sound the same twice; stand a meter to the side, "
                "keep the door still and wait for loud noise to pass"
            )
        return cls(response.astype(np.float32))


def _aligned(spectrum: Analytic, reference: Analytic) -> Analytic:
    """Take out the fraction of a frame by which one take's latency differs from another's."""
    turns = np.exp(1j * np.outer(_SHIFTS_FRAMES, _RADIANS))
    match = turns @ (spectrum * reference.conj()).sum(axis=0)
    aligned: Analytic = spectrum * turns[match.real.argmax()]
    return aligned
