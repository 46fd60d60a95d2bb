"""Takes from audio files. They are screened here, so that a bad one never reaches a door."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import numpy as np

from softer.admin.enrollment import require_within_limits
from softer.audio.files import read_sound
from softer.audio.sound import Samples
from softer.errors import BadAudio
from softer.identity.field.field_check import audible_spectra
from softer.identity.screening import NoSpeech, screen
from softer.identity.take import Speech, Take

_DIGIT_FILE = re.compile(r"([0-9])_.+")
# Quieter speech sinks into the floor of the engines' filter banks, and its score with it.
_QUIETEST_DBFS = -40.0
# The 96th percentile of a channel's magnitude over its 99.5th. That is at most 0.84 in 600 clips
# of read speech, and over 0.9 when 5 to 15 % of the samples were clipped before a conversion.
_FLATTEST_PEAKS = 0.9


def printable(file: str) -> str:
    """A file's name as text, even if its bytes are in some other encoding."""
    return os.fsencode(file).decode(errors="replace")


def read_speech(file: str, distance_m: float, digits: str | None = None) -> Speech:
    """Screen a file, which unlike the door's own sound may have been converted or turned down."""
    sound = read_sound(Path(file))
    speech = screen(Take(sound, distance_m, digits=digits, label=printable(file)))
    # The one steady vowel of a single digit has level peaks by nature.
    if digits is None and any(map(_has_level_peaks, sound.samples)):
        raise BadAudio(
            f"{speech.label}: clipping, as its peaks are all level; record it again with less gain"
        )
    gain = max(10 ** (_QUIETEST_DBFS / 20) / float(speech.voiced[0].std(dtype=float)), 1.0)
    return replace(speech, samples=gain * speech.samples, ambient=gain * speech.ambient)


def _has_level_peaks(channel: Samples) -> bool:
    """Resampling and lossy coding ripple the flat tops that screening looks for."""
    high, peak = np.percentile(np.abs(channel - channel.mean()), [96, 99.5])
    return bool(high > _FLATTEST_PEAKS * peak)


def read_takes(files: Sequence[str], distance_m: float) -> tuple[list[Speech], list[str]]:
    """The takes, and why each skipped one was. A file `7_a.wav` holds the digit 7.

    A file in which no speech is heard is skipped, if enough remain. Any other bad file is an error
    that names them all.
    """
    require_within_limits(len(files), 0)
    speeches: dict[bytes, Speech] = {}
    problems, skipped, frames = [], [], 0
    skipped_digits = set()
    for file in files:
        named = _DIGIT_FILE.fullmatch(Path(file).stem)
        digit = named[1] if named else None
        try:
            speech = read_speech(file, distance_m, digit)
            audible_spectra(speech)
        except NoSpeech as error:
            skipped.append(str(error))
            skipped_digits.add(digit)
            continue
        except BadAudio as error:
            problems.append(str(error))
            continue
        # A take that counted twice would make the voice look steadier than it is.
        first = speeches.setdefault(sha256(speech.samples.tobytes()).digest(), speech)
        if first.digits != speech.digits:
            problems.append(f"{speech.label}: the same sound as {first.label}; leave one out")
        frames += speech.samples.shape[1]
        require_within_limits(len(speeches), frames)
    kept = list(speeches.values())
    if problems := problems or _shortfall(kept, len(skipped), skipped_digits):
        raise BadAudio("\n".join(skipped + problems))
    return kept, skipped


def _shortfall(kept: Sequence[Speech], skipped: int, skipped_digits: set[str | None]) -> list[str]:
    """Every digit must keep a take. And where half are unheard, the rest are not to be trusted."""
    if skipped >= len(kept):
        return [f"speech is heard in only {len(kept)} of {len(kept) + skipped} recordings"]
    heard = {speech.digits for speech in kept}
    if missing := sorted(filter(None, skipped_digits - heard)):
        return [f"no take of {', '.join(missing)} is left; record more, a little louder or slower"]
    return []
