"""How requests and their answers travel: one line of JSON each, over any byte stream.

The door speaks first, with a `Greeting`. It answers each request with any number of `Progress`
lines and then one `Done` or `Failed`. An empty line from the laptop is a heartbeat.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, TypeVar, get_args

import msgspec

from softer.errors import BadAudio, BadInput, Fault, SofterError

VERSION = 1
DEFAULT_SOCKET = Path("/run/softer/control.sock")
LONGEST_LINE_BYTES = 24 * 2**20  # the longest take, with its pauses, is 21 MB in base64
HEARTBEAT_S = 3.0
SILENCE_LIMIT_S = 20.0  # rides out a Wi-Fi reconnection, yet frees a paused door soon

Reply = TypeVar("Reply")


def socket_path() -> Path:
    """Where the tools look for this machine's daemon."""
    return Path(os.environ.get("SOFTER_SOCKET") or DEFAULT_SOCKET)


class Request(
    msgspec.Struct,
    Generic[Reply],
    frozen=True,
    tag=True,
    tag_field="request",
    forbid_unknown_fields=True,
    omit_defaults=True,
):
    """Something to ask of a door. A subclass names its answer's type: `Request[bytes]`."""

    @classmethod
    def reply_type(cls) -> Any:
        return get_args(vars(cls)["__orig_bases__"][0])[0]


class Greeting(msgspec.Struct, frozen=True):
    softer: int  # the protocol's version


class Progress(msgspec.Struct, frozen=True, tag=True, omit_defaults=True):
    """News from the microphones while a request is still running."""

    level_db: float | None = None  # relative to full scale
    distance_m: float | None = None
    say: str | None = None  # digits that the person at the door should now repeat


class Done(msgspec.Struct, frozen=True, tag=True):
    reply: msgspec.Raw


class Failed(msgspec.Struct, frozen=True, tag=True):
    kind: str
    message: str

    @classmethod
    def of(cls, error: SofterError) -> "Failed":
        kind = next((kind for kind in _ERRORS if isinstance(error, kind)), Fault)
        return cls(kind.__name__, str(error))

    def error(self) -> SofterError:
        """The same kind of error that the request raised on the door."""
        return next((kind for kind in _ERRORS if kind.__name__ == self.kind), Fault)(self.message)


_ERRORS = (BadAudio, BadInput, Fault)  # most specific first

Report = Callable[[Progress], None]


def line(message: object) -> bytes:
    return msgspec.json.encode(message) + b"\n"
