"""The simulated door: it hears what is played to it, and returns what two microphones would."""

import threading
from collections.abc import Callable

import numpy as np

from softer.audio.sound import DOOR_RATE_HZ, Samples, Sound
from softer_tools.simulation.scene import EMPTY, Scene
from softer_tools.simulation.site import (
    CALIBRATION_C,
    SPEECH_DB,
    Site,
    at_level,
    convolved,
    render_rate_hz,
)
from softer_tools.simulation.transducers import door_speaker_drive

LATENCY_S = (0.02, 0.12)  # one to six ALSA periods, drawn whenever playback starts from silence


class _Timeline:
    """Sound that is still to come, by the frame at which it starts."""

    def __init__(self, channels: int) -> None:
        self._channels = channels
        self._clips: list[tuple[int, Samples]] = []

    def add(self, start: int, samples: Samples) -> None:
        self._clips.append((start, samples))

    def pop(self, start: int, frames: int) -> Samples:
        """Mix a stretch, and forget whatever ends within it."""
        mix, stop = np.zeros((self._channels, frames), dtype=np.float32), start + frames
        for begins, clip in self._clips:
            first, last = max(start, begins), min(stop, begins + clip.shape[1])
            if first < last:
                mix[:, first - start : last - start] += clip[:, first - begins : last - begins]
        self._clips = [(at, clip) for at, clip in self._clips if at + clip.shape[1] > stop]
        return mix


class SimulatedDoor:
    """The door's `Audio` port. Its time moves only as it is read, so it runs as fast as it can.

    `scene` and `temperature_c` may be set at any moment, and apply to sounds that start later.
    """

    def __init__(self, site: Site | None = None, seed: int = 0) -> None:
        self.site = site or Site()
        self.scene = EMPTY
        self.temperature_c = CALIBRATION_C
        self.latency_s = LATENCY_S
        # Told, before each read returns, what the door's loudspeaker gave out meanwhile.
        self.on_sound: Callable[[Samples], None] | None = None
        self._rng = np.random.default_rng([self.site.seed, seed])
        self._noise_start = int(self._rng.integers(2**24))
        self._frame = 0
        self._playing_until = 0
        self._capture, self._playback = _Timeline(2), _Timeline(1)
        self._echoes: tuple[tuple[Site, Scene, float], Samples] | None = None
        self._mutex = threading.RLock()

    @property
    def elapsed_s(self) -> float:
        return self._frame / DOOR_RATE_HZ

    def play(self, samples: Samples) -> None:
        with self._mutex:
            if self._playing_until <= self._frame:
                latency_s = self._rng.uniform(*self.latency_s)
                self._playing_until = self._frame + round(latency_s * DOOR_RATE_HZ)
            if np.any(samples):
                driven = door_speaker_drive(np.asarray(samples, dtype=np.float32))
                self._playback.add(self._playing_until, driven[None])
                self._capture.add(self._playing_until, convolved(driven, self._speaker_response()))
            self._playing_until += len(samples)

    def read(self, frames: int) -> Samples:
        with self._mutex:
            signal = self._capture.pop(self._frame, frames)
            signal += self.site.background(self._noise_start + self._frame, frames, DOOR_RATE_HZ)
            played = self._playback.pop(self._frame, frames)[0]
            self._frame += frames
            if self.on_sound:
                self.on_sound(played)
            return self.site.microphones.captured(signal, DOOR_RATE_HZ, self._rng)

    def discard(self) -> None:
        """Capture is made as it is read, so there is never any to forget."""

    def record(self, frames: int, play: Samples | None = None) -> Samples:
        """As calibration's `Recorder`."""
        if play is not None:
            self.play(play)
        return self.read(frames)

    def say(self, voice: Sound, level_db: float = SPEECH_DB, after_s: float = 0.0) -> None:
        """Have the scene's source give out a sound, whose SPL at 1 m is `level_db`."""
        with self._mutex:
            rate_hz = render_rate_hz(voice)
            response = self.site.voice_response(self.scene, rate_hz, self.temperature_c)
            heard = Sound(convolved(at_level(voice, rate_hz, level_db), response), rate_hz)
            start = self._frame + round(after_s * DOOR_RATE_HZ)
            self._capture.add(start, heard.resampled(DOOR_RATE_HZ).samples)

    def skip(self, seconds: float) -> None:
        """Let time pass with nothing recorded, at no cost."""
        with self._mutex:
            self._frame += round(seconds * DOOR_RATE_HZ)

    def _speaker_response(self) -> Samples:
        state = (self.site, self.scene, self.temperature_c)
        if self._echoes is None or self._echoes[0] != state:
            self._echoes = (state, self.site.speaker_response(self.scene, self.temperature_c))
        return self._echoes[1]
