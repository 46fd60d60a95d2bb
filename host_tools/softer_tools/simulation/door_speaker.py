"""What the door's loudspeaker is given to play, and how that arrives from a scene at rest."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from softer.audio.loop import Loop
from softer.audio.sound import DOOR_RATE_HZ, Samples
from softer_tools.simulation.distortion import MARGIN, speaker_output
from softer_tools.simulation.site import convolved
from softer_tools.simulation.timeline import Timeline

_LOOP_AHEAD = 2 * DOOR_RATE_HZ  # frames made at once: far longer than a room's response


@dataclass(eq=False)
class _Queued:
    """Output of the loudspeaker, and the response that it was heard through."""

    start: int
    samples: Samples
    response: Samples


class DoorSpeaker:
    """`response` gives the path to the microphones as it is now. `square` is the distortion's."""

    def __init__(self, response: Callable[[], Samples], square: float) -> None:
        self.drive, self.heard = Timeline(1), Timeline(2)
        self._response, self._square = response, square
        self._queued: list[_Queued] = []
        self._loop: Loop | None = None
        self._looped_until = 0

    def add(self, start: int, samples: Samples) -> None:
        """Mix samples into the drive. They distort together with whatever is there."""
        if not np.any(samples):
            return
        first, around = start - MARGIN, np.pad(samples, MARGIN)
        before = self.drive.mix(first, len(around))[0]
        output = speaker_output(before + around, self._square)
        if before.any():
            output -= speaker_output(before, self._square)
        self.drive.add(start, samples[None])
        self._queued.append(_Queued(first, output, self._response()))
        self.heard.add(first, convolved(output, self._response()))

    def loop(self, period: Samples | None, start: int) -> None:
        """From the frame `start`, fade out any loop, and fade this one in."""
        if running := self._loop:
            faded = running.faded_from(start)
            first = min(start, self._looped_until)
            frames = max(self._looped_until, int(faded.stop)) - first
            rest = faded.samples(first, frames)
            made = self._looped_until - first
            rest[:made] -= running.samples(first, made)
            self.add(first, rest)
        self._loop = None if period is None else Loop(period, start)
        self._looped_until = start

    def advance(self, now: int, until: int) -> None:
        """Get ready for a stretch to be heard, through the scene that is there now."""
        self._queued = [each for each in self._queued if each.start + len(each.samples) > now]
        for queued in self._queued:
            if (response := self._response()) is not queued.response:
                start = max(queued.start, now)
                rest = queued.samples[start - queued.start :]
                self.heard.add(start, convolved(rest, response - queued.response))
                queued.response = response
        if self._loop and self._looped_until < until:
            first = max(self._looped_until, now)
            self._looped_until = max(until, first + _LOOP_AHEAD)
            self.add(first, self._loop.samples(first, self._looped_until - first))
