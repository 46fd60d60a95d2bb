"""Every error that Softer raises on purpose. A message names the cause and what to do about it."""

from collections.abc import Sequence
from typing import Self

_MOST_LISTED = 20


class SofterError(Exception):
    """The root: commands print its message and exit with status 2."""


class BadInput(SofterError):
    """A name, file, option or message that cannot be used as given."""

    @classmethod
    def listing(cls, problems: Sequence[str]) -> Self:
        """One to a line, and no more than fit on a screen."""
        more = len(problems) - _MOST_LISTED
        return cls("\n".join([*problems[:_MOST_LISTED], *[f"and {more} more"] * (more > 0)]))


class NotFound(BadInput):
    """No person or group has that name here. Another door may know it."""


class BadAudio(BadInput):
    """A recording that nothing can safely be measured from."""


class Fault(SofterError):
    """A part of the door is missing or broken. Any fault denies entry."""


class Damaged(Fault):
    """One stored record fails its checksum or cannot be decoded. The others can still be used."""
