"""The liveness check: did a mouth say this, or a loudspeaker?

A small network turns the sonar's cues, and the bass that the voice has lost since enrollment, into
the log odds of a live face against every way of presenting a loudspeaker. It is fitted on a model
of a moving face. No real one has been measured.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from softer.acoustics.sonar import LEAST_SNR_DB, ONSET_FRAMES, SonarTake
from softer.audio.sound import Floats
from softer.identity.digits import features
from softer.identity.digits.template import DigitTemplate
from softer.identity.liveness.bass import bass, enrolled_bass
from softer.identity.liveness.cues import Mask, Timing, motion_cues
from softer.identity.liveness.motion import face_motion
from softer.identity.take import Speech
from softer.identity.trained_arrays import load_arrays

ARRAYS = "liveness-network"
LEAST_LISTENING_S = 1.5  # of a prompt: the answer is compared with how the visitor moved in it
# Two answers pass together if neither falls further short than this. It is set by hand.
POOLED_ALLOWANCE = 1.5
# Nobody stands quite still. With less moving echo than this over the noise, the cues are noise too.
_LEAST_MOTION, STILL_MARGIN = 2.0, -10.0
# Of the change in bass. A phone loses about 3; no cue alone may refuse or excuse an answer.
_BASS_CHANGE = (-3.0, 0.5)
# Frames, of the sonar and the speech alike, by which a mouth starts and stops before its sound.
_EARLY_START, _EARLY_STOP = 10, 5
_AFTER = 3  # frames past the speech. The closing ping comes later.
# Mel bands, and the decibels under their peak that count: all of a vowel, and an open vowel's F1.
_LOUDNESS = ((slice(0, 18), 28.0), (slice(5, 10), 22.0))


@dataclass(frozen=True, eq=False)
class LivenessProbe:
    moves: bool
    motion: Floats  # see `cues`
    bass: float

    def inputs(self, enrolled: float | None) -> Floats:
        """For the network, given the bass that this person enrolled with, if it is known."""
        change = 0.0 if enrolled is None else np.clip(self.bass - enrolled, *_BASS_CHANGE)
        return np.append(self.motion, [change, enrolled is None])


@dataclass(frozen=True, eq=False)
class LivenessNetwork:
    """One hidden layer. The first output is a live face, and each other a kind of attack."""

    mean: Floats
    scale: Floats
    hidden_weights: Floats
    hidden_biases: Floats
    output_weights: Floats
    output_biases: Floats
    threshold: Floats

    def log_odds(self, inputs: Floats) -> Floats:
        hidden = np.tanh(
            (inputs - self.mean) / self.scale @ self.hidden_weights + self.hidden_biases
        )
        outputs = hidden @ self.output_weights + self.output_biases
        return np.asarray(outputs[..., 0] - np.logaddexp.reduce(outputs[..., 1:], axis=-1))


@cache
def shipped_network() -> LivenessNetwork:
    return LivenessNetwork(**load_arrays(ARRAYS))


def measure(speech: Speech, sonar: SonarTake) -> LivenessProbe | None:
    """None if the sonar was too faint, or was interrupted."""
    start = round(sonar.answer_start) + 1 - ONSET_FRAMES  # a frame of speech is centered 1 in
    frames = start + speech.spans[-1][1] // features.HOP + _AFTER
    frames = min(frames, sonar.echoes.shape[1])
    if not (sonar.snr_db >= LEAST_SNR_DB and sonar.unbroken(frames)):
        return None
    power = features.speech_power(speech)
    voiced = features.voiced_frames(speech.spans, len(power))
    timing = _timing(speech, power, voiced, start, frames)
    motion = face_motion(sonar, frames)
    moves = bool(motion.strengths[0] >= _LEAST_MOTION)
    return LivenessProbe(
        moves, motion_cues(motion, timing), bass(features.cepstra(power, voiced)[voiced])
    )


def margin(probe: LivenessProbe, digits: DigitTemplate | None) -> float:
    if not probe.moves:
        return STILL_MARGIN
    network = shipped_network()
    inputs = probe.inputs(enrolled_bass(digits) if digits else None)
    return float(network.log_odds(inputs) - network.threshold)


def pooled_margin(first: Floats | float, second: Floats | float) -> Floats:
    """The worse answer decides, so that a live one's surplus is no use to a loudspeaker's."""
    return np.asarray(np.minimum(first, second) + POOLED_ALLOWANCE)


def pooled(first: float | None, second: float | None) -> float | None:
    """The same for two answers, either of which may not have been measured."""
    return None if first is None or second is None else float(pooled_margin(first, second))


def _timing(speech: Speech, power: Floats, voiced: Mask, start: int, frames: int) -> Timing:
    """The recording of the answer begins at the sonar's frame `start`."""
    speaking = np.zeros(frames, bool)
    for first, last in np.array(speech.spans) // features.HOP + start:
        speaking[max(first - _EARLY_START, 0) : last - _EARLY_STOP] = True
    loudness = np.zeros((start + len(power) + 1, len(_LOUDNESS)))
    for column, (bands, range_db) in enumerate(_LOUDNESS):
        total = power[:, bands].sum(axis=1)
        level_db = 10 * np.log10(total / features.loud_level(total, voiced) + 1e-9)
        loudness[start:-1, column] = np.clip(1 + level_db / range_db, 0, 1)
    return Timing(np.arange(frames) < start, speaking, loudness)
