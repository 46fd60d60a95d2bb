"""One period of a sound, repeated for as long as it is wanted."""

import math
from dataclasses import dataclass, replace

import numpy as np

from softer.audio.sound import Samples

FADE_FRAMES = 480  # 10 ms. Switched at once, even ultrasound would click.


@dataclass(frozen=True, eq=False)
class Loop:
    """It fades in from the frame `start` of a stream, and has faded out at the frame `stop`."""

    period: Samples
    start: int
    stop: float = math.inf

    def faded_from(self, frame: int) -> "Loop":
        return replace(self, stop=min(self.stop, frame + FADE_FRAMES))

    def samples(self, first: int, frames: int) -> Samples:
        """Its share of a stretch of the stream."""
        places = np.arange(first, first + frames)
        inside = np.clip(np.minimum(places - self.start, self.stop - places) / FADE_FRAMES, 0, 1)
        gains = (inside * inside * (3 - 2 * inside)).astype(np.float32)
        repeated: Samples = self.period[(places - self.start) % len(self.period)] * gains
        return repeated
