"""One simulated installation: its rig, room, parts and noise, and what its microphones receive."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft, signal

from softer.acoustics.rig import DEFAULT_RIG, Rig
from softer.audio.sound import DOOR_RATE_HZ, SPEECH_RATE_HZ, Samples, Sound
from softer.errors import BadInput
from softer_tools.simulation.build import COVERED, Build
from softer_tools.simulation.noise import diffuse_spectra, synthetic_street, wind_db, wind_spectra
from softer_tools.simulation.propagation import Propagation
from softer_tools.simulation.rain import rain_dba, rain_spectra
from softer_tools.simulation.room import Room
from softer_tools.simulation.scene import Scene
from softer_tools.simulation.top_octave import TopOctave, draw_top_octave
from softer_tools.simulation.transducers import (
    FULL_SCALE_DB,
    Microphones,
    amplitude,
    door_speaker_response,
    draw_microphones,
    high_pass,
)

SPEECH_DB = 60.0  # SPL at 1 m: a normal voice
CALIBRATION_C = 20.0
TEMPERATURE_SPREAD_C = 10.0


@dataclass(frozen=True)
class Site:
    """Sites with the same `seed` have the same parts, so `replace(site, ...)` keeps its bank."""

    rig: Rig = DEFAULT_RIG
    room: Room = Room()  # noqa: RUF009 (frozen)
    noise: Sound | None = None  # a recording of the background; a synthetic street without one
    noise_dba: float = 50.0
    mismatch_db: float | None = None  # how much louder channel 0 is; drawn within ±2 dB without
    seed: int = 0
    build: Build = COVERED
    wind_m_s: float = 0.0
    rain_mm_h: float = 0.0
    passers_by_per_minute: float = 0.0

    def __post_init__(self) -> None:
        if not (self.rain_mm_h >= 0 and self.passers_by_per_minute >= 0):
            raise BadInput("the rates of rain and of passers-by must be zero or more")

    @property
    def moves(self) -> bool:
        return bool(self.rain_mm_h or self.passers_by_per_minute)

    @property
    def top_octave(self) -> TopOctave | None:
        return draw_top_octave(self.seed) if self.build.top_octave else None

    @property
    def speaker_square(self) -> float:
        return self.top_octave.speaker_square if self.top_octave else 0.0

    @property
    def microphones(self) -> Microphones:
        return draw_microphones(self.seed, self.mismatch_db, self.build.ripple_db, self.top_octave)

    def voice_response(self, scene: Scene, rate_hz: int, temperature_c: float) -> Samples:
        """From the scene's source, as measured 1 m in front of it, to the two converters."""
        paths = self._air(rate_hz, temperature_c).from_source(scene)
        lowest_hz = scene.bodies[-1].radiator.lowest_hz
        transducers = _transducer_response(self.microphones, self.room, rate_hz, lowest_hz)
        response: Samples = fft.irfft(paths * transducers)
        return response

    def speaker_response(self, scene: Scene, temperature_c: float) -> Samples:
        """From the samples that the door plays to the two converters, at `DOOR_RATE_HZ`."""
        air = self._air(DOOR_RATE_HZ, temperature_c)
        transducers = _transducer_response(self.microphones, self.room, DOOR_RATE_HZ, None)
        response: Samples = fft.irfft(air.from_door_speaker(scene) * transducers)
        return response

    def speaker_spl_db(self, period: Samples, distance_m: float) -> float:
        """Straight ahead of the door's loudspeaker while it repeats a period, with no echo."""
        response = door_speaker_response(
            fft.rfftfreq(len(period), 1 / DOOR_RATE_HZ), self.top_octave
        )
        at_1_m = fft.irfft(fft.rfft(period) * response).std()
        return float(FULL_SCALE_DB + 20 * np.log10(at_1_m / distance_m))

    def background(self, start: int, frames: int, rate_hz: int) -> Samples:
        """A stretch of the endless background, as it reaches the two converters."""
        loop = _noise_loop(self.noise or synthetic_street(), self.rig, self.microphones, rate_hz)
        noise = _stretch(loop, start, frames) * amplitude(self.noise_dba)
        if self.wind_m_s:
            loop = _wind_loop(self.wind_m_s, self.microphones, rate_hz)
            noise += _stretch(loop, start, frames) * amplitude(wind_db(self.wind_m_s))
        if self.rain_mm_h:
            loop = _rain_loop(self.rain_mm_h, self.microphones, rate_hz)
            noise += _stretch(loop, start, frames) * amplitude(rain_dba(self.rain_mm_h))
        return noise

    def _air(self, rate_hz: int, temperature_c: float) -> Propagation:
        return Propagation(self.rig, self.build, self.seed, self.room, rate_hz, temperature_c)


def draw_temperature(rng: np.random.Generator) -> float:
    return CALIBRATION_C + rng.uniform(-TEMPERATURE_SPREAD_C, TEMPERATURE_SPREAD_C)


def at_level(voice: Sound, rate_hz: int, level_db: float = SPEECH_DB) -> Samples:
    """The first channel at `rate_hz`, with its speech (not its pauses) at an SPL."""
    mono = Sound(voice.samples[:1], voice.rate_hz).resampled(rate_hz).samples[0]
    rms = active_rms(mono, rate_hz)
    scaled: Samples = mono * np.float32(amplitude(level_db) / rms if rms else 0)
    return scaled


def active_rms(mono: Samples, rate_hz: int) -> float:
    """RMS over the 20 ms frames that are within 30 dB of the loudest."""
    frame = rate_hz // 50
    powers = np.square(np.pad(mono, (0, frame - len(mono) % frame))).reshape(-1, frame).mean(axis=1)
    return float(np.sqrt(powers[powers >= powers.max() / 1000].mean()))


def render_rate_hz(voice: Sound) -> int:
    """Speech has nothing that needs the door's rate, and a third of the samples is much quicker."""
    return SPEECH_RATE_HZ if voice.rate_hz <= SPEECH_RATE_HZ else DOOR_RATE_HZ


def convolved(mono: Samples, response: Samples) -> Samples:
    result: Samples = signal.fftconvolve(mono[np.newaxis], response, axes=1)
    return result


@lru_cache(maxsize=32)
def _transducer_response(
    microphones: Microphones, room: Room, rate_hz: int, lowest_hz: float | None
) -> NDArray[np.complex64]:
    """The microphones after a radiator with this bass limit, or after the door's loudspeaker."""
    hz = fft.rfftfreq(round(room.response_s * rate_hz), 1 / rate_hz)
    if lowest_hz is None:
        source = door_speaker_response(hz, microphones.top_octave)
    else:
        source = high_pass(hz, lowest_hz)
    return (source * microphones.response(hz)).astype(np.complex64)


@lru_cache(maxsize=12)
def _noise_loop(recording: Sound, rig: Rig, microphones: Microphones, rate_hz: int) -> Samples:
    return _heard(diffuse_spectra(recording, rig), microphones, rate_hz)


@lru_cache(maxsize=4)
def _wind_loop(speed_m_s: float, microphones: Microphones, rate_hz: int) -> Samples:
    return _heard(wind_spectra(speed_m_s), microphones, rate_hz)


@lru_cache(maxsize=4)
def _rain_loop(rate_mm_h: float, microphones: Microphones, rate_hz: int) -> Samples:
    return _heard(rain_spectra(rate_mm_h), microphones, rate_hz)


def _heard(spectra: NDArray[np.complex64], microphones: Microphones, rate_hz: int) -> Samples:
    frames = (spectra.shape[1] - 1) * 2 * rate_hz // DOOR_RATE_HZ
    hz = fft.rfftfreq(frames, 1 / rate_hz)
    heard = spectra[:, : len(hz)] * microphones.response(hz).astype(np.complex64)
    loop: Samples = fft.irfft(heard, frames, norm="forward")
    return loop


def _stretch(loop: Samples, start: int, frames: int) -> Samples:
    start %= loop.shape[1]
    if start + frames <= loop.shape[1]:
        return loop[:, start : start + frames]
    return loop.take(np.arange(start, start + frames), axis=1, mode="wrap")
