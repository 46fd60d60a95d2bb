"""Open-loop simulation: a voice in, a `Take` out, with no daemon."""

from functools import cached_property

import numpy as np

from softer.acoustics.bank import Bank
from softer.acoustics.ranging import PingTrain, Presence, Range, Ranger, ping_train
from softer.audio.sound import DOOR_RATE_HZ, SPEECH_RATE_HZ, Samples, Sound
from softer.door.audio_session import RANGE_RETRIES
from softer.errors import BadAudio
from softer.identity.take import Take
from softer_tools.simulation.calibration import calibrate, measure_empty_scene
from softer_tools.simulation.distortion import speaker_output
from softer_tools.simulation.door import SimulatedDoor
from softer_tools.simulation.people import draw_person
from softer_tools.simulation.scene import Scene, talker
from softer_tools.simulation.site import (
    SPEECH_DB,
    Site,
    active_rms,
    at_level,
    convolved,
    draw_temperature,
)

AMBIENT_S = 0.5
MARGIN_S = 0.2  # of a take, on either side of the voice
PING_MARGIN_S = 0.02  # the same for a ping train, whose place in the recording is drawn


class NoFace(BadAudio):
    """The echo found no face in range, so a real door would not have listened."""


class Bench:
    """A calibrated site. Nothing of the simulator's truth is in what it returns."""

    def __init__(self, site: Site | None = None, bank: Bank | None = None) -> None:
        self.site = site or Site()
        self._bank = bank

    @property
    def bank(self) -> Bank:
        """Measured on first use."""
        if self._bank is None:
            self._bank = calibrate(self._quiet_door())
        return self._bank

    def changed(self, site: Site) -> "Bench":
        """The same bank after the site has changed: in its noise, say, or its room."""
        return Bench(site, self.bank)

    def take(
        self,
        voice: Sound,
        rng: np.random.Generator,
        scene: Scene | None = None,
        *,
        digits: str | None = None,
        level_db: float = SPEECH_DB,
        snr_db: float | None = None,
        temperature_c: float | None = None,
        distance_m: float | None = None,
        rate_hz: int = SPEECH_RATE_HZ,
    ) -> Take:
        """One attempt's recording. Pose and temperature are drawn unless they are given.

        `snr_db` overrides the site's noise level: it is speech over background, unweighted, at
        channel 0. `distance_m` stands in for the echo, to reuse a range that was already measured.
        """
        scene = scene or talker(draw_person(rng).pose(rng))
        temperature_c = draw_temperature(rng) if temperature_c is None else temperature_c
        response = self.site.voice_response(scene, rate_hz, temperature_c)
        speech = convolved(at_level(voice, rate_hz, level_db), response)

        ambient_frames, margin = round(AMBIENT_S * rate_hz), round(MARGIN_S * rate_hz)
        signal = self._background(ambient_frames + margin + speech.shape[1], rate_hz, rng)
        gain = 1.0
        if snr_db is not None:
            gain = active_rms(speech[0], rate_hz) / float(signal[0].std()) / 10 ** (snr_db / 20)
            signal *= gain
        signal[:, ambient_frames + margin :] += speech
        captured = self.site.microphones.captured(signal, rate_hz, rng)

        if distance_m is None:
            found = self.range(scene, rng, temperature_c, RANGE_RETRIES, gain)
            if found.presence is not Presence.FACE:
                raise NoFace(f"the echo read the doorway as {found.presence}")
            distance_m = found.distance_m
        ambient, sound = np.split(captured, [ambient_frames], axis=1)
        return Take(Sound(sound, rate_hz), distance_m, Sound(ambient, rate_hz), digits)

    def range(
        self,
        scene: Scene,
        rng: np.random.Generator,
        temperature_c: float | None = None,
        retries: int = 0,
        noise_gain: float = 1.0,
    ) -> Range:
        """What the product's echo makes of a scene. Like the door, it may retry an empty one."""
        temperature_c = draw_temperature(rng) if temperature_c is None else temperature_c
        for _ in range(1 + retries):
            found = self._ranger.measure(*self._pinged(scene, rng, temperature_c, noise_gain))
            if found.presence is not Presence.EMPTY:
                break
        return found

    @cached_property
    def _ranger(self) -> Ranger:
        """Ranging alone needs none of the sweeps, which take most of a calibration's time."""
        scene = self._bank.empty_scene if self._bank else measure_empty_scene(self._quiet_door())
        return Ranger(self.site.rig, scene)

    def _quiet_door(self) -> SimulatedDoor:
        """In the usual background: calibration waits for a quiet moment."""
        site = self.site
        return SimulatedDoor(
            Site(
                site.rig, site.room, mismatch_db=site.mismatch_db, seed=site.seed, build=site.build
            )
        )

    def _pinged(
        self, scene: Scene, rng: np.random.Generator, temperature_c: float, noise_gain: float
    ) -> tuple[Samples, PingTrain]:
        train, margin = ping_train(rng), round(PING_MARGIN_S * DOOR_RATE_HZ)
        lead = int(rng.integers(margin // 2, margin))
        played = speaker_output(
            np.pad(train.samples, (lead, 2 * margin - lead)), self.site.speaker_square
        )
        response = self.site.speaker_response(scene, temperature_c)[:, : len(played)]
        signal = self._background(len(played), DOOR_RATE_HZ, rng) * np.float32(noise_gain)
        signal += convolved(played, response)[:, : len(played)]
        return self.site.microphones.captured(signal, DOOR_RATE_HZ, rng), train

    def _background(self, frames: int, rate_hz: int, rng: np.random.Generator) -> Samples:
        return self.site.background(int(rng.integers(2**24)), frames, rate_hz)
