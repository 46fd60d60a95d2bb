"""The simulated door: it hears what is played to it, and returns what two microphones would."""

import threading
from collections.abc import Callable

import numpy as np

from softer.audio.sound import DOOR_RATE_HZ, Samples, Sound
from softer_tools.simulation.distortion import MARGIN, microphone_distortion
from softer_tools.simulation.door_speaker import DoorSpeaker
from softer_tools.simulation.frication import frication
from softer_tools.simulation.moving_parts.animation import Animation
from softer_tools.simulation.moving_parts.echoes import HISTORY, MovingEchoes
from softer_tools.simulation.scene import EMPTY, Scene
from softer_tools.simulation.site import (
    CALIBRATION_C,
    SPEECH_DB,
    Site,
    at_level,
    convolved,
    render_rate_hz,
)
from softer_tools.simulation.timeline import Timeline

LATENCY_S = (0.02, 0.12)  # one to six ALSA periods, drawn whenever playback starts from silence

_BLOCK = 9600  # frames of motion and distortion made at once: enough to spread NumPy's overhead


class SimulatedDoor:
    """The door's `Audio` port. Its time moves only as it is read, so it runs as fast as it can.

    `scene` and `temperature_c` may be set at any moment. A voice that has begun is not moved.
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
        self._latency = 0  # frames
        self._looping = False
        self._speaker = DoorSpeaker(self._speaker_response, self.site.speaker_square)
        self._voices = Timeline(2)
        self._animation = Animation(EMPTY)
        self._moving: tuple[tuple[Site, Scene, float], MovingEchoes] | None = None
        self._ahead = Timeline(2)  # motion and distortion, made up to `_ahead_until`
        self._ahead_until = 0
        self._echoes: tuple[tuple[Site, Scene, float], Samples] | None = None
        self._mutex = threading.RLock()

    @property
    def elapsed_s(self) -> float:
        return self._frame / DOOR_RATE_HZ

    def play(self, samples: Samples) -> None:
        with self._mutex:
            if self._playing_until <= self._frame:
                self._playing_until = self._next_written()
            self._speaker.add(self._playing_until, np.asarray(samples, dtype=np.float32))
            self._playing_until += len(samples)

    def loop(self, period: Samples | None) -> None:
        with self._mutex:
            self._speaker.loop(period, self._next_written())
            self._looping = period is not None

    def read(self, frames: int) -> Samples:
        with self._mutex:
            self._speaker.advance(self._frame, self._frame + frames + 2 * _BLOCK)
            signal = self._static(self._frame, frames)
            if self.scene.moves or self.site.moves or self.site.build.top_octave:
                signal += self._motion_and_distortion(frames)
            played = self._speaker.drive.mix(self._frame, frames)[0]
            self._frame += frames
            self._voices.forget(self._frame - MARGIN)
            self._speaker.heard.forget(self._frame - MARGIN)
            self._speaker.drive.forget(self._frame - HISTORY)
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
            sound, scene = Sound(at_level(voice, rate_hz, level_db)[None], rate_hz), self.scene
            start = self._frame + round(after_s * DOOR_RATE_HZ)
            if scene.moves:
                animation, start_s = self._animated(), start / DOOR_RATE_HZ
                sound = animation.speak(sound, self.elapsed_s, start_s)
                scene = animation.scene_at(start_s + sound.duration_s / 2)
            self._radiate(sound, scene, start)
            if scene.source and scene.source.motion and rate_hz < DOOR_RATE_HZ:
                hiss = frication(sound, scene.source.motion.articulation.frication_db, self._rng)
                self._radiate(Sound(hiss[None], DOOR_RATE_HZ), scene, start)
            self._forget_ahead()

    def skip(self, seconds: float) -> None:
        """Let time pass with nothing recorded, at no cost."""
        with self._mutex:
            self._frame += round(seconds * DOOR_RATE_HZ)

    def _radiate(self, sound: Sound, scene: Scene, start: int) -> None:
        response = self.site.voice_response(scene, sound.rate_hz, self.temperature_c)
        heard = Sound(convolved(sound.samples[0], response), sound.rate_hz)
        self._voices.add(start, heard.resampled(DOOR_RATE_HZ).samples)

    def _next_written(self) -> int:
        """The frame at which sound that is given now would play. What follows must be remade."""
        if self._playing_until <= self._frame and not self._looping:
            self._latency = round(self._rng.uniform(*self.latency_s) * DOOR_RATE_HZ)
        self._forget_ahead()
        return self._frame + self._latency

    def _static(self, start: int, frames: int) -> Samples:
        signal = self._voices.mix(start, frames) + self._speaker.heard.mix(start, frames)
        signal += self.site.background(self._noise_start + start, frames, DOOR_RATE_HZ)
        return signal

    def _motion_and_distortion(self, frames: int) -> Samples:
        """These are made in blocks, ahead of small reads, but never past what may yet be played."""
        state = (self.site, self.scene, self.temperature_c)
        if self._moving is None or self._moving[0] != state:
            self._moving = (state, MovingEchoes(self.site, self._animated(), self.temperature_c))
            self._forget_ahead()
        start, stop = max(self._ahead_until, self._frame), self._frame + frames
        while start < stop:
            count = _BLOCK
            if self._playing_until > self._frame:
                count = min(count, max(self._playing_until, stop) - start)
            block = self._moving[1].render(self._speaker.drive, start, count)
            if top_octave := self.site.top_octave:
                static = self._static(start - MARGIN, count + 2 * MARGIN)
                block += microphone_distortion(static, top_octave.microphone_square)
            self._ahead.add(start, block)
            self._ahead_until = start = start + count
        self._ahead.forget(self._frame)
        return self._ahead.mix(self._frame, frames)

    def _forget_ahead(self) -> None:
        self._ahead, self._ahead_until = Timeline(2), 0

    def _animated(self) -> Animation:
        if self._animation.scene != self.scene:
            self._animation = Animation(self.scene)
        return self._animation

    def _speaker_response(self) -> Samples:
        state = (self.site, self.scene, self.temperature_c)
        if self._echoes is None or self._echoes[0] != state:
            self._echoes = (state, self.site.speaker_response(self.scene, self.temperature_c))
        return self._echoes[1]
