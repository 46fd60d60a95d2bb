"""How requests and their answers travel: one line of JSON each, over any byte stream.

The door speaks first, with a `Greeting`. It answers each request with any number of `Progress`
lines and then one `Done` or `Failed`. An empty line from the laptop is a heartbeat.
"""

import os
from pathlib import Path

import msgspec

from softer.errors import BadAudio, BadInput, Damaged, Fault, NotFound, SofterError

VERSION = 1
DEFAULT_SOCKET = Path("/run/softer/control.sock")
LONGEST_LINE_BYTES = 24 * 2**20  # the longest take, with its pauses, is 21 MB in base64
HEARTBEAT_S = 3.0
SILENCE_LIMIT_S = 20.0  # rides out a Wi-Fi reconnection, yet frees a paused door soon


def socket_path() -> Path:
    """Where the tools look for this machine's daemon."""
    return Path(os.environ.get("SOFTER_SOCKET") or DEFAULT_SOCKET)


class Greeting(msgspec.Struct, frozen=True):
    softer: int  # the protocol's version


class Done(msgspec.Struct, frozen=True, tag=True):
    reply: msgspec.Raw


class Failed(msgspec.Struct, frozen=True, tag=True, omit_defaults=True):
    kind: str
    message: str
    not_found: bool = False  # of a `BadInput`: another door may know the name

    @classmethod
    def of(cls, error: SofterError) -> "Failed":
        kind = next((kind for kind in _ERRORS if isinstance(error, kind)), Fault)
        return cls(kind.__name__, str(error), isinstance(error, NotFound))

    def error(self) -> SofterError:
        """The same kind of error that the request raised on the door."""
        if self.not_found:
            return NotFound(self.message)
        return next((kind for kind in _ERRORS if kind.__name__ == self.kind), Fault)(self.message)


_ERRORS = (BadAudio, BadInput, Damaged, Fault)  # most specific first


def line(message: object) -> bytes:
    return msgspec.json.encode(message) + b"\n"
