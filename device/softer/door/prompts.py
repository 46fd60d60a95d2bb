"""What the door plays to a visitor: digits from a folder of clips per language, and tones."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import numpy as np

from softer.audio.files import FORMATS, is_audio_file, read_sound
from softer.audio.sound import DOOR_RATE_HZ, Samples
from softer.errors import BadAudio, BadInput
from softer.identity.digits.script import DIGITS


class Cue(StrEnum):
    """A signal to a visitor. Each is a tone by default, so that it needs no language."""

    SPEAK = "speak"
    CLOSER = "closer"
    FURTHER = "further"
    ADMITTED = "admitted"
    REFUSED = "refused"
    LOCKED_OUT = "locked_out"
    BELL = "bell"
    FAULT = "fault"


# Pitch in Hz and length in seconds of each note. A HAT's loudspeaker gives little below 400 Hz.
_NOTES = {
    Cue.SPEAK: [(1047, 0.1)],
    Cue.CLOSER: [(659, 0.08), (784, 0.08), (988, 0.08), (1175, 0.08)],
    Cue.FURTHER: [(1175, 0.08), (988, 0.08), (784, 0.08), (659, 0.08)],
    Cue.ADMITTED: [(784, 0.1), (1175, 0.25)],
    Cue.REFUSED: [(523, 0.15), (440, 0.3)],
    Cue.LOCKED_OUT: [(440, 0.12)] * 5,
    Cue.BELL: [(988, 0.35), (784, 0.55)],
    Cue.FAULT: [(880, 0.15), (622, 0.15)] * 3,
}
_PEAK = 0.25  # about as loud as a spoken prompt
_FADE_S = 0.01  # long enough not to click


def tones(cue: Cue) -> Samples:
    """The cue at `DOOR_RATE_HZ`."""
    notes = []
    for pitch_hz, length_s in _NOTES[cue]:
        time_s = np.arange(round(length_s * DOOR_RATE_HZ)) / DOOR_RATE_HZ
        fade = np.minimum(np.minimum(time_s, length_s - time_s) / _FADE_S, 1)
        notes.append(_PEAK * fade * np.sin(2 * np.pi * pitch_hz * time_s))
    return np.concatenate(notes, dtype=np.float32)


ENGLISH = Path(__file__).with_name("english")

_LONGEST_FILE_S = 10.0
_LONGEST_DIGIT_S = 1.5  # without the silence around it; five must still be easy to remember
_LONGEST_CUE_S = 3.0
_QUIETEST_PEAK = 1e-3
_PEAK = 0.5  # leaves room for a small loudspeaker's resonance
_PAUSE_S = 0.12
_SILENCE_DB = -40.0  # below the loudest 10 ms: a weak final "s" is still above it
_ABOVE_HISS_DB = 6.0
_SHALLOWEST_DB = -25.0


@dataclass(frozen=True, eq=False)
class Prompts:
    """One language. All samples are one channel at `DOOR_RATE_HZ`."""

    folder: Path
    clips: Mapping[str, Samples]  # by digit, or by the name of a cue

    @classmethod
    def load(cls, folder: Path | None = None) -> "Prompts":
        """Read clips named `0` to `9`, and any named after a cue. With no folder, English."""
        folder = folder or ENGLISH
        paths = _clip_paths(folder)
        if missing := [digit for digit in DIGITS if digit not in paths]:
            raise BadInput(
                f"{folder}: no prompt for {', '.join(missing)}; each digit needs a clip named "
                f"like {missing[0]}.wav, in {FORMATS}"
            )
        return cls(folder, {name: _read_clip(name, path) for name, path in paths.items()})

    def say(self, digits: str) -> Samples:
        pause = np.zeros(round(_PAUSE_S * DOOR_RATE_HZ), np.float32)
        return np.concatenate([part for digit in digits for part in (pause, self.clips[digit])][1:])

    def invitation(self, digits: str | None, least_s: float = 0.0) -> Samples:
        """The digits, if any, and the tone that asks for an answer. Silence makes up `least_s`."""
        sound = np.concatenate([*([self.say(digits)] if digits else []), self.cue(Cue.SPEAK)])
        return np.pad(sound, (max(round(least_s * DOOR_RATE_HZ) - len(sound), 0), 0))

    def cue(self, cue: Cue) -> Samples:
        return self.clips[cue] if cue in self.clips else tones(cue)


def trimmed(samples: Samples, rate_hz: int) -> Samples:
    """A clip without the silence or steady hiss at its ends."""
    step = rate_hz // 100
    power = np.pad(samples, (0, -len(samples) % step)).reshape(-1, step).var(axis=1)
    level_db = 10 * np.log10(power / power.max() + 1e-12)
    floor_db = np.clip(np.percentile(level_db, 10) + _ABOVE_HISS_DB, _SILENCE_DB, _SHALLOWEST_DB)
    loud = np.flatnonzero(level_db > floor_db)
    return samples[max(loud[0] - 2, 0) * step : (loud[-1] + 3) * step]


def _clip_paths(folder: Path) -> dict[str, Path]:
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise BadInput(f"{folder}: cannot read the folder of prompts: {error.strerror}") from error
    paths: dict[str, Path] = {}
    for path in entries:
        name = path.stem.lower()
        if name in (*DIGITS, *Cue) and is_audio_file(path):
            if name in paths:
                raise BadInput(f"{folder}: {paths[name].name} and {path.name} clash; keep one")
            paths[name] = path
    return paths


def _read_clip(name: str, path: Path) -> Samples:
    channels = read_sound(path, _LONGEST_FILE_S).resampled(DOOR_RATE_HZ).samples
    if not channels.size or not np.isfinite(channels).all():
        raise BadAudio(f"{path}: the clip is empty or damaged; record it again")
    # The louder channel, since a mix would cancel a pair wired in opposite phase.
    samples = channels[channels.var(axis=1).argmax()]
    samples = samples - samples.mean()
    peak = float(np.abs(samples).max())
    if peak < _QUIETEST_PEAK:
        raise BadAudio(f"{path}: the clip is silent; record it again")
    samples = trimmed(samples, DOOR_RATE_HZ) * (_PEAK / peak)
    longest_s = _LONGEST_DIGIT_S if name in DIGITS else _LONGEST_CUE_S
    if len(samples) > longest_s * DOOR_RATE_HZ:
        raise BadAudio(
            f"{path}: {len(samples) / DOOR_RATE_HZ:.1f} s of sound is too long for this prompt; "
            f"cut it to {longest_s:g} s or less"
        )
    return samples
