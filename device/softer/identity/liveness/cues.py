"""What the motion at the face's range says of whether a mouth spoke. Most cues are log powers.

A face that speaks changes shape and nods a little, more than while it listened, and in time with
the sound. A loudspeaker on a stand does not move. One in the hand, or a silent face beside it,
moves alike during the prompt and the answer. One that is shaken moves far, and rigidly. A face that
chews began before the answer.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from softer.audio.sound import Floats
from softer.identity.liveness.filters import Spectrum, band_passed, noise_share, smoothed
from softer.identity.liveness.motion import FaceMotion

# Sway; words and chewing; syllables; consonants and a hand's tremor; what only shaking reaches.
BANDS_HZ = ((0.4, 1.5), (1.7, 3.5), (3.5, 6.5), (6.5, 13.0), (13.0, 25.0))
_SYLLABLES_HZ, _ARTICULATION_HZ = (1.2, 6.0), (2.5, 8.0)
_LEADS = np.arange(-6, 24, 2)  # frames by which a mouth may be ahead of its sound
_LOW_QUANTILE = 0.2  # speech and chewing go on, and a fidget or a nod is brief

Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Timing:
    """When the visitor spoke, on the sonar's frames."""

    listening: Mask
    speaking: Mask
    loudness: Floats  # (frames, bands), from 0 to 1. It runs on past the last frame of motion.


def motion_cues(motion: FaceMotion, timing: Timing) -> Floats:
    deformation, phase = Spectrum(motion.deformation), Spectrum(motion.phase)
    return np.array(
        [
            *_echo(motion, timing),
            *_powers(deformation, phase, motion.echo, timing),
            *_coupling(deformation, motion.phase, timing.speaking),
            *_synchrony(deformation, phase, timing.loudness),
            *_activity(deformation, phase, motion.echo, timing.loudness),
        ]
    )


def _echo(motion: FaceMotion, timing: Timing) -> Floats:
    """How many bodies move, how far, and how long and how well they were seen."""
    echo, periods = motion.echo, (timing.speaking, timing.listening)
    sizes = (echo.mean(), echo.std() / echo.mean(), motion.phase.std(), *map(np.sum, periods))
    clarity = (np.log(motion.weights[period]).mean() for period in periods)
    return np.array([*np.log([*motion.strengths[:3], *sizes]), *clarity])


def _powers(deformation: Spectrum, phase: Spectrum, echo: Floats, timing: Timing) -> Floats:
    """Each kind of motion in each band, over the noise, while speaking and while listening."""
    powers = []
    for band_hz in BANDS_HZ:
        change = deformation.band(band_hz)
        strongest = change @ _axes(change[timing.speaking])[1][:, :2]
        kinds = (change[:, 0] ** 2, (strongest**2).mean(axis=1), (change**2).mean(axis=1))
        rigid = 2 * (phase.band(band_hz) * echo) ** 2
        powers += [each / noise_share(band_hz) for each in (*kinds, rigid)]
    levels = _levels(np.column_stack(powers), 30)
    periods = levels[timing.speaking], levels[timing.listening]
    lows = [np.quantile(each, _LOW_QUANTILE, axis=0) for each in periods]
    return np.concatenate([*(each.mean(axis=0) for each in periods), *lows])


def _coupling(deformation: Spectrum, phase: Floats, speaking: Mask) -> Floats:
    """The deformation that follows the rigid motion, as a turning wrist's does, and the rest."""
    terms = [phase, phase * (phase - phase.mean()), np.cos(phase), np.sin(phase)]
    rigid = np.linalg.qr(band_passed(np.column_stack(terms), _ARTICULATION_HZ)[speaking])[0]
    change = deformation.band(_ARTICULATION_HZ)[speaking]
    following = rigid.T @ change
    rest = _axes(change - rigid @ following)[0][0]
    powers = np.array([(following**2).sum(), rest]) / len(change)
    return np.asarray(np.log(powers / noise_share(_ARTICULATION_HZ) + 0.1))


def _synchrony(deformation: Spectrum, phase: Spectrum, loudness: Floats) -> Iterator[float]:
    """The share of each motion that the loudness explains, at the best lead.

    All are taken as rates of change, or the slowest motion would outweigh the rest.
    """
    change, nods = (np.gradient(each.band(_SYLLABLES_HZ), axis=0) for each in (deformation, phase))
    speech = band_passed(np.gradient(loudness, axis=0), _SYLLABLES_HZ)
    bases = np.linalg.qr(_led(speech, len(change)))[0].transpose(0, 2, 1)
    powers, axes = _axes(change)
    whitened = np.column_stack([change @ axes / np.sqrt(powers), nods / np.linalg.norm(nods)])
    shares = ((bases @ whitened) ** 2).sum(axis=1)  # (leads, components)
    for chosen in (shares[:, :2], shares[:, :3], shares[:, :6], shares[:, -1:]):
        yield np.log(chosen.sum(axis=1).max() + 1e-3)


def _activity(deformation: Spectrum, phase: Spectrum, echo: Floats, loudness: Floats) -> Floats:
    """How well the amount of each motion correlates with the speech, at the best lead."""
    change = deformation.band(_ARTICULATION_HZ)
    strongest = ((change @ _axes(change)[1][:, :3]) ** 2).mean(axis=1)
    rigid = 2 * (phase.band(_ARTICULATION_HZ) * echo) ** 2
    levels = _levels(np.column_stack([strongest, rigid]) / noise_share(_ARTICULATION_HZ), 16)
    speech = _led(smoothed(loudness[:, 0], 16), len(levels))
    correlations = np.corrcoef(levels.T, speech)[:2, 2:]
    return np.asarray(correlations.max(axis=1))


def _levels(powers: Floats, frames: int) -> Floats:
    """Half the noise is added, so that what lies under it all reads alike."""
    return np.log(smoothed(powers, frames) + 0.5)


def _axes(series: Floats) -> tuple[Floats, Floats]:
    """The energy along each principal axis, falling, and those axes as columns."""
    energies, axes = np.linalg.eigh(series.T @ series)
    return np.maximum(energies[::-1], 1e-9), axes[:, ::-1]


def _led(series: Floats, frames: int) -> Floats:
    """Its first `frames`, moved earlier by each of the leads."""
    return series.take(np.arange(frames) + _LEADS[:, None], axis=0, mode="clip")
