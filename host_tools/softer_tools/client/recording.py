"""Recording through a door's microphones, from the laptop."""

from collections.abc import Callable

from softer.admin.packing import pack_samples, unpack_samples
from softer.admin.requests import Record
from softer.audio.sound import Samples
from softer_tools.client.connection import Door


def record(
    door: Door,
    duration_s: float,
    play: Samples | None = None,
    started: Callable[[], object] = lambda: None,
) -> Samples:
    """Both channels at `DOOR_RATE_HZ`, while the door's own loudspeaker plays `play`.

    `started` is called once the door is recording, and must return at once.
    """

    def on_progress(_: object) -> None:
        started()

    request = Record(duration_s, None if play is None else pack_samples(play))
    return unpack_samples(door.ask(request, on_progress), 2)
