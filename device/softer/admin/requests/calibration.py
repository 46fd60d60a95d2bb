"""Recording for a calibration, and the bank."""

from typing import Annotated

from msgspec import Meta

from softer.admin.requests.base import Request

LONGEST_RECORDING_S = 15.0


class Record(Request[bytes], frozen=True):
    """Both microphones, while the door plays `play`. One `Progress` says that it has begun."""

    duration_s: Annotated[float, Meta(gt=0, le=LONGEST_RECORDING_S)]
    play: bytes | None = None


class GetRig(Request[str | None], frozen=True):
    """The configured rig; for a state folder, that of its bank."""


class GetBank(Request[bytes | None], frozen=True):
    pass


class SetBank(Request[None], frozen=True):
    bank: bytes


class RollBackBank(Request[None], frozen=True):
    pass
