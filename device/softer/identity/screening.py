"""Refuse recordings that no check could be trusted on, naming the cause."""

import numpy as np

from softer.acoustics.microphones import copied, one_is_dead
from softer.audio.files import LONGEST_FILE_S
from softer.audio.sound import SPEECH_RATE_HZ, Samples
from softer.errors import BadAudio
from softer.identity.take import Speech, Take
from softer.identity.vad import find_speech

LOWEST_RATE_HZ = 8_000  # telephone speech, the narrowest that has been evaluated
LEAST_SPEECH_S = 0.8  # five digits from the quickest talkers last about a second
SILENCE_DBFS = -80.0  # three steps of a 16-bit converter
DEAD_CHANNEL_DB = 30.0  # a mouth 5 cm from the widest rig gives 12 dB between the microphones
COPY_RESIDUAL_DB = -50.0  # two real microphones differ by more than this through self-noise alone
MOST_CLIPPED = 0.005  # a few flattened peaks move no score; more than this distorts the field
SPEECH_GUARD_S = 0.1  # breath and reverberation next to speech are not ambient sound


class NoSpeech(BadAudio):
    """A take in which too little speech is found. An enrollment may do without it."""


def screen(take: Take) -> Speech:
    """Check a take, bring it to the speech rate, and find the speech in it."""
    sound = take.sound
    if sound.rate_hz < LOWEST_RATE_HZ:
        raise BadAudio(
            f"{take.label}: its sample rate of {sound.rate_hz} Hz is too low; "
            f"record at {LOWEST_RATE_HZ} Hz or more"
        )
    if sound.duration_s > LONGEST_FILE_S:
        raise BadAudio(f"{take.label}: too long; keep it to {LONGEST_FILE_S:g} s or less")
    check_channels(sound.samples, take.label)
    samples = _without_offset(sound.resampled(SPEECH_RATE_HZ).samples)
    spans = tuple(find_speech(samples[0]))
    if take.ambient is None:
        ambient = _pauses(samples, spans)
    else:
        ambient = _without_offset(take.ambient.resampled(SPEECH_RATE_HZ).samples)
    speech = Speech(samples, spans, ambient, take.distance_m, take.digits, take.label)
    check_amount(speech)
    return speech


def check_amount(speech: Speech) -> None:
    """A take of known digits may be one short word; anything else must be enough to judge."""
    if not speech.spans or (speech.digits is None and speech.voiced_s < LEAST_SPEECH_S):
        remedy = "speak up, and slowly" if speech.digits else "record a few seconds of talking"
        raise NoSpeech(f"{speech.label}: too little speech ({speech.voiced_s:.1f} s); {remedy}")


def check_channels(samples: Samples, label: str) -> None:
    """Require two live, distinct, unclipped microphones, at the rate they were recorded at."""
    if len(samples) != 2:
        found = "mono" if len(samples) == 1 else f"{len(samples)} channels"
        raise BadAudio(f"{label}: {found}; Softer needs two channels, one from each microphone")
    if not samples.size:
        raise BadAudio(f"{label}: empty; it holds no sound")
    if not np.isfinite(samples).all():
        raise BadAudio(f"{label}: holds samples that are not numbers (NaN); record it again")

    rms = samples.std(axis=1, dtype=np.float64)
    if rms.max() < 10 ** (SILENCE_DBFS / 20):
        raise NoSpeech(f"{label}: silence; check the microphones and their gain")
    if one_is_dead(rms, DEAD_CHANNEL_DB):
        side = ("left", "right")[int(rms.argmin())]
        raise BadAudio(f"{label}: the {side} channel is silent; check that microphone")
    if copied(samples, COPY_RESIDUAL_DB):
        raise BadAudio(
            f"{label}: identical channels, one a copy of the other; record both microphones"
        )
    if (clipped := max(map(_clipped_share, samples))) > MOST_CLIPPED:
        raise BadAudio(
            f"{label}: clipping in {clipped:.1%} of the samples; lower the gain or stand back"
        )


def _clipped_share(channel: Samples) -> float:
    """Flat tops at any level, as clipped sound may have been turned down since."""
    size = np.abs(channel)
    flat = (size[1:] >= 0.999 * size.max()) & (channel[1:] == channel[:-1])
    at_full_scale = np.abs(size[1:] - 1) < 0.01
    return np.count_nonzero(flat | at_full_scale) / len(channel)


def _without_offset(samples: Samples) -> Samples:
    centered: Samples = samples - samples.mean(axis=1, keepdims=True)
    return centered


def _pauses(samples: Samples, spans: tuple[tuple[int, int], ...]) -> Samples:
    guard = round(SPEECH_GUARD_S * SPEECH_RATE_HZ)
    quiet = np.ones(samples.shape[1], dtype=bool)
    for start, stop in spans:
        quiet[max(start - guard, 0) : stop + guard] = False
    return samples[:, quiet]
