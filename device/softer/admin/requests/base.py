"""What every request is, and what a door may report before it answers."""

from collections.abc import Callable
from typing import Annotated, Any, Generic, TypeVar, get_args

from msgspec import Meta, Struct

Reply = TypeVar("Reply")


class Request(
    Struct,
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


class Progress(Struct, frozen=True, tag=True, omit_defaults=True):
    """News from the microphones while a request is still running."""

    level_db: float | None = None  # relative to full scale
    distance_m: float | None = None
    say: str | None = None  # digits that the person at the door should now repeat


Report = Callable[[Progress], None]


class ActFor(Request[None], frozen=True):
    """Name who is behind the rest of this connection, such as the user of `sudo` or of a console.

    The log keeps the connected account too, as in `alice via root`, since only that one is proven.
    """

    account: Annotated[str, Meta(min_length=1, max_length=100)]
