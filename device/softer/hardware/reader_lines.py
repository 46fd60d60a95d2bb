"""A Wiegand reader's lines, through gpiod.

A pulse lasts some 50 µs, too short to poll. The kernel stamps and queues each edge, so the daemon
can read them late, and the strike's process has no part in it.
"""

from typing import Any

from softer.errors import Fault
from softer.hardware.gpio import GpiodPins, claim_lines
from softer.hardware.wiegand import MOST_PULSES, Pulse


class GpiodReaderLines:
    """They are claimed at first use, so that a failure is a fault of the reader alone."""

    def __init__(self, d0: int, d1: int) -> None:
        self._bits = {d0: 0, d1: 1}
        self._lines: Any = None

    def pulses(self, timeout_s: float) -> list[Pulse]:
        if self._lines is None:
            self._lines = self._claim()
        try:
            ready = self._lines.wait_edge_events(timeout_s)
            edges = self._lines.read_edge_events() if ready else []
        except OSError as error:
            raise Fault(f"Cannot read its lines: {error.strerror}.") from error
        return [Pulse(edge.timestamp_ns / 1e9, self._bits[edge.line_offset]) for edge in edges]

    def _claim(self) -> Any:
        gpiod = GpiodPins.library()
        settings = gpiod.LineSettings(
            direction=gpiod.line.Direction.INPUT,
            edge_detection=gpiod.line.Edge.FALLING,
            bias=gpiod.line.Bias.PULL_UP,
            event_clock=gpiod.line.Clock.MONOTONIC,
        )
        lines = dict.fromkeys(self._bits, settings)
        return claim_lines(gpiod, lines, event_buffer_size=MOST_PULSES)
