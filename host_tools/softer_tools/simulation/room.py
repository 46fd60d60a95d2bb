"""The room that the door's wall belongs to, as image sources from pyroomacoustics."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from softer.acoustics.rig import Position
from softer_tools.simulation.sphere import Reals

WALL_REFLECTANCE = 0.8  # of the door's own wall, in pressure: hard, but broken up by the frame
REFLECTIONS = 16  # leaves out what is 25 dB or more down in the default room
DEEPEST_RIG_M = 0.18  # the 150 mm pair on its bracket
TAPS = 8  # of the windowed sinc that places an arrival between two samples
STEPS = 64  # places per sample: 0.3 mm at 16 kHz


@dataclass(frozen=True)
class Room:
    """An entrance hall, by default, with a reverberation time of about 0.3 s."""

    depth_m: float = 4.2  # from the door's wall to the far wall
    width_m: float = 5.0
    height_m: float = 2.7
    absorption: float = 0.3  # of energy, at every surface but the door's wall
    mounting_height_m: float = 1.55

    @property
    def mount_m(self) -> Position:
        """The rig's place on the wall: off the middle, where every side echo would be doubled."""
        return (0.0, 0.46 * self.width_m, self.mounting_height_m)

    def holds(self, place_m: Position) -> bool:
        """Whether a place in the rig's coordinates is inside, however far the rig sticks out."""
        far_m = (self.depth_m - DEEPEST_RIG_M, self.width_m, self.height_m)
        inside_m = np.add(self.mount_m, place_m)
        return bool(np.all((inside_m >= 0) & (inside_m <= far_m)))


@dataclass(frozen=True, eq=False)
class ImageSources:
    """A source at `p` from the rig's place on the wall has images at `signs * p + offsets_m`.

    The source itself and its image in the door's wall are left out: they are near enough to need
    exact treatment.
    """

    signs: Reals  # (3, images)
    offsets_m: Reals  # (3, images)
    gains: Reals


@cache
def images_of(room: Room) -> ImageSources:
    import pyroomacoustics  # takes two seconds, which only a room needs to spend

    absorption = dict.fromkeys(("east", "north", "south", "floor", "ceiling"), room.absorption)
    box = pyroomacoustics.ShoeBox(
        [room.depth_m, room.width_m, room.height_m],
        materials=pyroomacoustics.make_materials(west=1 - WALL_REFLECTANCE**2, **absorption),
        max_order=REFLECTIONS,
    )
    mount_m = np.array(room.mount_m)
    probe_m = np.array([0.3, 0.0, 0.0])
    box.add_source(mount_m + probe_m)
    box.add_microphone(mount_m + probe_m / 2)
    box.image_source_model()
    source = box.sources[0]
    orders = source.orders_xyz
    distant = np.any(orders[1:] != 0, axis=0) | ~np.isin(orders[0], (-1, 0))
    signs = np.where(orders % 2, -1.0, 1.0)
    offsets_m = source.images - signs * probe_m[:, None] - mount_m[:, None]
    return ImageSources(
        np.ascontiguousarray(signs[:, distant]),
        np.ascontiguousarray(offsets_m[:, distant]),
        source.damping[0, distant].astype(np.float64),
    )


def arrivals(delays: Reals, gains: Reals, frames: int) -> NDArray[np.float32]:
    """One response for each row of `gains`, with impulses at `delays` in fractional samples."""
    heard = delays < frames - TAPS
    whole, step = np.divmod((delays[heard] * STEPS).astype(np.intp), STEPS)
    places = (whole[:, None] + _TAP_OFFSETS).ravel()
    shapes = _SINCS[step]
    rows = [np.bincount(places, (row[heard, None] * shapes).ravel(), frames) for row in gains]
    return np.array(rows, dtype=np.float32)


_TAP_OFFSETS = np.arange(1 - TAPS // 2, 1 + TAPS // 2)
_LAGS = _TAP_OFFSETS - (np.arange(STEPS)[:, None] + 0.5) / STEPS
_SINCS = np.sinc(_LAGS) * np.sinc(_LAGS / (TAPS // 2))
