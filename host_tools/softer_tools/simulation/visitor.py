"""A scripted visitor, who knows only what the door's loudspeaker has said."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
import soxr
from numpy.typing import NDArray
from scipy import fft

from softer.audio.sound import DOOR_RATE_HZ, Samples, Sound
from softer.door.prompts import Cue, Prompts
from softer.identity.digits.script import DIGITS
from softer_tools.simulation.door import SimulatedDoor
from softer_tools.simulation.people import Person, draw_person
from softer_tools.simulation.scene import EMPTY, Pose, Scene, moving, talker
from softer_tools.simulation.site import CALIBRATION_C, SPEECH_DB, draw_temperature

# From the digits that the door asked for, which may be none, to what to say.
Responder = Callable[[str], Sound | None]

PROMPT_ENDS_S = 0.2  # of silence, which is longer than the door's pause between digits
REACTION_S = (0.1, 0.4)  # after that
_PING_ENDS_S = 0.015  # of silence, which is longer than any gap in a ping train

_MATCH_RATE_HZ = 4000  # enough to tell the clips apart
_LEAST_CORRELATION = 0.9

# A frame goes unheard if nearly all its power is above 17 kHz, and next to none is below 8 kHz.
_FRAME, _ULTRASOUND_HZ, _PROMPT_HZ = 480, 17_000, 8000
_ULTRASOUND_SHARE, _PROMPT_SHARE = 0.9, 1e-4


class Visitor:
    """Stands at the door while used as a context manager, and replies whenever it invites them.

    `make_scene` turns their pose into a scene, and so decides where the sound comes from. Someone
    who `moves_between_answers` takes a new pose each time, as people do while they enroll. A
    `pose` with no motion is given one.
    """

    def __init__(
        self,
        door: SimulatedDoor,
        prompts: Prompts,
        reply: Responder,
        rng: np.random.Generator,
        *,
        pose: Pose | None = None,
        make_scene: Callable[[Pose], Scene] = talker,
        level_db: float = SPEECH_DB,
        moves_between_answers: bool = False,
    ) -> None:
        self._person = draw_person(rng) if pose is None else Person(pose.up_m)
        pose = pose or self._person.pose(rng)
        self.pose = pose if pose.motion else moving(pose, rng)
        self.asked: list[str] = []  # the digits of each invitation
        self._door = door
        self._prompts = prompts
        self._reply = reply
        self._rng = rng
        self._make_scene = make_scene
        self._level_db = level_db
        self._moves_between_answers = moves_between_answers
        self._move_pending = False
        self._prompt: list[Samples] = []
        self._silent_frames = 0

    def __enter__(self) -> "Visitor":
        self._door.temperature_c = draw_temperature(self._rng)
        self._move(self.pose)
        self._door.on_sound = self._on_playback
        return self

    def __exit__(self, *_: object) -> None:
        self._door.on_sound = None
        self._door.scene, self._door.temperature_c = EMPTY, CALIBRATION_C

    def _on_playback(self, played: Samples) -> None:
        sounding = _audible(played)
        if sounding.size:
            self._silent_frames = len(played) - int(sounding[-1]) - 1
        elif self._prompt:
            self._silent_frames += len(played)
        else:
            return
        self._prompt.append(played)
        if self._move_pending and self._silent_frames >= _PING_ENDS_S * DOOR_RATE_HZ:
            self._move_pending = False  # the closing ping is over, so the answer has been ranged
            self._move(moving(self._person.pose(self._rng), self._rng))
        if self._silent_frames >= PROMPT_ENDS_S * DOOR_RATE_HZ:
            words, self._prompt = words_in(np.concatenate(self._prompt), self._prompts), []
            if words[-1:] == [Cue.SPEAK]:
                self._answer("".join(word for word in words if word in DIGITS))

    def _answer(self, digits: str) -> None:
        self.asked.append(digits)
        self._move_pending = self._moves_between_answers
        if voice := self._reply(digits):
            self._door.say(voice, self._level_db, self._rng.uniform(*REACTION_S))

    def _move(self, pose: Pose) -> None:
        self.pose = pose
        self._door.scene = self._make_scene(pose)


def _audible(played: Samples) -> NDArray[np.intp]:
    """The places of the samples that sound, leaving out stretches of ultrasound alone."""
    sounding = np.flatnonzero(played)
    if not sounding.size:
        return sounding
    count = max(len(played) // _FRAME, 1)
    size = len(played) // count
    frames = played[: count * size].reshape(count, size)
    # Only above 12 kHz do neighboring samples tend to differ in sign, so speech is spared the FFT.
    if np.einsum("ft,ft->f", frames[:, 1:], frames[:, :-1]).min() >= 0:
        return sounding
    power = np.abs(fft.rfft(frames * np.hanning(size).astype(np.float32))) ** 2
    hz, total = fft.rfftfreq(size, 1 / DOOR_RATE_HZ), power.sum(axis=1)
    unheard = power[:, hz > _ULTRASOUND_HZ].sum(axis=1) > _ULTRASOUND_SHARE * total
    unheard &= power[:, hz < _PROMPT_HZ].sum(axis=1) < _PROMPT_SHARE * total
    heard: NDArray[np.intp] = sounding[~unheard[np.minimum(sounding // size, count - 1)]]
    return heard


def words_in(played: Samples, prompts: Prompts) -> list[str]:
    """The digits and invitations in what the door played, in order, by matching its clips."""
    heard = soxr.resample(np.pad(played, DOOR_RATE_HZ // 10), DOOR_RATE_HZ, _MATCH_RATE_HZ)
    size = 1 << len(heard).bit_length()
    spectrum = fft.rfft(heard, size)
    energy = np.cumsum(np.square(heard, dtype=np.float64))
    found = []
    for word, frames, pattern in _matched_filters(prompts, size):
        within = np.maximum(energy[frames:] - energy[:-frames], 0) + 1e-3
        # The analytic signal's magnitude does not mind a clip that falls between two samples.
        match = 2 * np.abs(fft.ifft(spectrum * pattern, size))[1 : len(within) + 1]
        correlation = match / np.sqrt(within)
        while correlation.size and correlation.max() > _LEAST_CORRELATION:
            start = int(correlation.argmax())
            found.append((start, word))
            correlation[max(start - frames, 0) : start + frames] = 0
    return [word for _, word in sorted(found)]


@lru_cache(maxsize=8)
def _matched_filters(prompts: Prompts, size: int) -> list[tuple[str, int, NDArray[np.complex64]]]:
    clips = {digit: prompts.clips[digit] for digit in DIGITS} | {Cue.SPEAK: prompts.cue(Cue.SPEAK)}
    slow = {word: soxr.resample(clip, DOOR_RATE_HZ, _MATCH_RATE_HZ) for word, clip in clips.items()}
    return [
        (word, len(clip), fft.rfft(clip / np.linalg.norm(clip), size).conj())
        for word, clip in slow.items()
    ]
