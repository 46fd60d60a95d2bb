"""The paths from a source to the microphones: direct, off the wall, off bodies, around the room."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from softer.acoustics.rig import Rig
from softer.errors import BadInput
from softer_tools.simulation.room import WALL_REFLECTANCE, Room, arrivals, images_of
from softer_tools.simulation.scene import Body, Scene
from softer_tools.simulation.sphere import Reals, Spectra, cap_pressure, scattered_pressure

RESPONSE_S = 0.256  # the default room has died away by then
NEAR_S = 0.012  # holds every path by way of the wall and the visitor
LEAD_S = 0.002  # room for the ringing that comes before a band-limited arrival
ROLL_OFF = 0.1  # the top of the band, which a converter gives up to its filter

BRACKET_M = 0.03  # from the wall to the rear microphone of a rig that sticks out
FLUSH_M = 0.001  # a flat rig sits in a faceplate
DOOR_SPEAKER_RADIUS_M = 0.02

# The torso is the lower ball of Algazi's "snowman", with the chest 3 cm behind the lips.
TORSO_RADIUS_M, TORSO_BEHIND_M, TORSO_BELOW_M = 0.169, 0.03, 0.30
CLOTHING_REFLECTANCE, CLOTHING_CORNER_HZ = 0.8, 6000.0  # assumed: cloth dulls the treble
CHEST_GAIN, CHEST_CORNER_HZ = 0.1, 300.0  # assumed: the chest wall hums 20 dB under the mouth


def speed_of_sound(temperature_c: float) -> float:
    return float(331.3 * np.sqrt(1 + temperature_c / 273.15))


@dataclass(frozen=True, eq=False)
class _Emitter:
    place_m: Reals
    facing: Reals
    radius_m: float


class Propagation:
    """`(2, bins)` spectra of responses `RESPONSE_S` long, for a source that gives 1 at 1 m."""

    def __init__(self, rig: Rig, room: Room, rate_hz: int, temperature_c: float) -> None:
        self._room = room
        self._rate_hz = rate_hz
        self._speed = speed_of_sound(temperature_c)
        self._microphones_m = np.array(rig.microphones_m)
        self._speaker_m = np.array(rig.speaker_m)
        depth_m = -self._microphones_m[:, 0].min()
        self._wall_m = np.array([-depth_m - (BRACKET_M if depth_m else FLUSH_M), 0.0, 0.0])
        # What the wall sends to a microphone is what reaches its mirror image.
        self._receivers_m = np.vstack([self._microphones_m, self._mirrored(self._microphones_m)])
        self._frames, self._near_frames = round(RESPONSE_S * rate_hz), round(NEAR_S * rate_hz)
        self._hz = fft.rfftfreq(self._near_frames, 1 / rate_hz)
        self._hz[0] = self._hz[1] / 2  # the series are singular at zero
        self._wavenumbers = 2 * np.pi * self._hz / self._speed

    def from_source(self, scene: Scene) -> NDArray[np.complex64]:
        source = scene.source
        if source is None or not self._room.holds(source.center_m):
            raise BadInput("nothing inside the room makes a sound in this scene")
        center_m, facing = np.array(source.center_m), np.array(source.facing)
        radius_m, cap_radius_m = source.radiator.radius_m, source.radiator.cap_radius_m
        mouth = _Emitter(center_m + radius_m * facing, facing, radius_m)
        field = cap_pressure(
            self._wavenumbers, radius_m, cap_radius_m, facing, self._receivers_m - center_m
        )
        if source.living:
            chest_m = _torso_center_m(source) + TORSO_RADIUS_M * facing
            hum = CHEST_GAIN / (1 + 1j * self._hz / CHEST_CORNER_HZ) ** 2
            field += hum * self._spreading(np.linalg.norm(self._receivers_m - chest_m, axis=1))
        for body in scene.bodies:
            emitters = [self._image(mouth)] if body is source else [mouth, self._image(mouth)]
            field += self._scattered(body, emitters)
            if body.living:
                field += self._off_torso(body, mouth)
        return self._response(field, mouth)

    def from_door_speaker(self, scene: Scene) -> NDArray[np.complex64]:
        speaker = _Emitter(self._speaker_m, np.array([1.0, 0.0, 0.0]), DOOR_SPEAKER_RADIUS_M)
        paths_m = np.linalg.norm(self._receivers_m - speaker.place_m, axis=1)
        field = self._beam(speaker, self._receivers_m) * self._spreading(paths_m)
        for body in scene.bodies:
            field += body.reflectance * self._scattered(body, [speaker, self._image(speaker)])
            if body.living:
                field += self._off_torso(body, speaker)
        return self._response(field, speaker)

    def _mirrored(self, places_m: Reals) -> Reals:
        mirrored: Reals = places_m * [-1, 1, 1] + 2 * self._wall_m
        return mirrored

    def _image(self, emitter: _Emitter) -> _Emitter:
        facing = emitter.facing * [-1, 1, 1]
        return _Emitter(self._mirrored(emitter.place_m), facing, emitter.radius_m)

    def _spreading(self, paths_m: Reals) -> Spectra:
        phases = np.outer(paths_m, self._wavenumbers)
        return np.asarray(np.exp(-1j * phases) / paths_m[:, None], np.complex128)

    def _beam(self, emitter: _Emitter, targets_m: Reals) -> Reals:
        rays = targets_m - emitter.place_m
        treble = _treble_gain(rays @ emitter.facing / np.linalg.norm(rays, axis=1))
        return 1 + np.outer(treble - 1, _beaming(self._wavenumbers * emitter.radius_m))

    def _scattered(self, body: Body, emitters: list[_Emitter]) -> Spectra:
        """The echo and shadow of a head or a box. The last emitter is an image in the wall."""
        center_m = np.array(body.center_m)
        places_m = np.array([emitter.place_m for emitter in emitters])
        fields = scattered_pressure(
            self._wavenumbers,
            body.radiator.radius_m,
            places_m - center_m,
            self._receivers_m - center_m,
        )
        gains = np.array([self._beam(emitter, center_m[None]) for emitter in emitters])
        gains[-1] *= WALL_REFLECTANCE
        field: Spectra = (gains * fields).sum(axis=0)
        return field

    def _off_torso(self, body: Body, emitter: _Emitter) -> Spectra:
        """One ray to each receiver, spread by the curve of the chest as by a convex mirror."""
        center_m = _torso_center_m(body)
        spots_m = center_m[None]
        for _ in range(3):  # the normal at the bright spot bisects the two rays
            normals = _unit(_unit(emitter.place_m - spots_m) + _unit(self._receivers_m - spots_m))
            spots_m = (spots_m + center_m + TORSO_RADIUS_M * normals) / 2
            spots_m = center_m + TORSO_RADIUS_M * _unit(spots_m - center_m)
        in_m = np.linalg.norm(emitter.place_m - spots_m, axis=1)
        out_m = np.linalg.norm(self._receivers_m - spots_m, axis=1)
        # A source behind the visitor only grazes the chest, and next to nothing comes back.
        cosine = np.maximum((normals * _unit(self._receivers_m - spots_m)).sum(axis=1), 1e-3)
        curve = 2 * in_m * out_m / (in_m + out_m) / TORSO_RADIUS_M
        spread = 1 / np.sqrt((1 + curve / cosine) * (1 + curve * cosine))
        cloth = CLOTHING_REFLECTANCE / (1 + 1j * self._hz / CLOTHING_CORNER_HZ)
        size = 1j * self._wavenumbers * TORSO_RADIUS_M
        mirror = cloth * size / (1 + size)  # a body smaller than the wave is no mirror
        rays = spread[:, None] * self._beam(emitter, spots_m) * self._spreading(in_m + out_m)
        field: Spectra = mirror * rays
        return field

    def _response(self, field: Spectra, emitter: _Emitter) -> NDArray[np.complex64]:
        """Join the near field, heard at the microphones and their images, to the room's."""
        path_m = np.linalg.norm(self._microphones_m - emitter.place_m, axis=1).min()
        start, lead = int(path_m / self._speed * self._rate_hz), round(LEAD_S * self._rate_hz)
        near = field[:2] + WALL_REFLECTANCE * field[2:]
        near *= np.exp(2j * np.pi * self._hz * (start - lead) / self._rate_hz)
        near *= np.sin(np.pi / 2 * np.minimum(1, (1 - self._hz / self._hz[-1]) / ROLL_OFF)) ** 2
        near[:, 0] = np.abs(near[:, 0])
        bands = self._reverberation(emitter, lead)
        bands[:, 0, start : start + self._near_frames] += fft.irfft(near, self._near_frames)
        spectra = fft.rfft(bands)
        wavenumbers = 2 * np.pi * fft.rfftfreq(self._frames, 1 / self._rate_hz) / self._speed
        beaming = _beaming(wavenumbers * emitter.radius_m).astype(np.float32)
        response: NDArray[np.complex64] = spectra[:, 0] + beaming * spectra[:, 1]
        return response

    def _reverberation(self, emitter: _Emitter, lead: int) -> NDArray[np.float32]:
        """For each microphone: the room as the bass hears it, and what the treble lacks of that."""
        images = images_of(self._room)
        places_m = images.signs * (emitter.place_m - self._wall_m)[:, None] + images.offsets_m
        facings = images.signs * emitter.facing[:, None]
        air_per_m = 1.7e-10 * (self._rate_hz / 4) ** 2  # in nepers, mid-band: 0.2 dB/m at 12 kHz
        responses = []
        for microphone_m in self._microphones_m - self._wall_m:
            rays = microphone_m[:, None] - places_m
            paths_m = np.sqrt((rays * rays).sum(axis=0))
            bass = images.gains / paths_m
            treble = _treble_gain((rays * facings).sum(axis=0) / paths_m)
            treble *= bass * np.exp(-air_per_m * paths_m)
            delays = paths_m / self._speed * self._rate_hz + lead
            responses.append(arrivals(delays, np.array([bass, treble - bass]), self._frames))
        return np.array(responses)


def _beaming(size: Reals) -> Reals:
    """From 0 to 1 as a radiator of size ka turns directional, which it does around ka = 2."""
    power: Reals = np.square(np.square(size / 2))
    return power / (1 + power)


def _treble_gain(cosines: Reals) -> Reals:
    """Level off the axis, for reflected paths: 10 dB down at the side, 20 dB behind."""
    return 0.1 + 0.9 * np.square((1 + cosines) / 2)


def _torso_center_m(body: Body) -> Reals:
    behind_m = TORSO_RADIUS_M + TORSO_BEHIND_M - body.radiator.radius_m
    center_m: Reals = np.array(body.center_m) - behind_m * np.array(body.facing)
    center_m[2] -= TORSO_BELOW_M
    return center_m


def _unit(vectors: Reals) -> Reals:
    units: Reals = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return units
