"""Options that several commands take, and how their text is read."""

from collections.abc import Collection
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from softer.admin.requests import AccessChange
from softer.door.access import MOST_ENTRIES, Access
from softer.errors import BadInput

_FURTHEST_CM = 1000.0  # only to catch nonsense: each door's bank has the real limits
_LONGEST_PASSPHRASE = 4096


class Rule(StrEnum):
    ALLOW = "allow"
    FROM = "from"
    UNTIL = "until"
    ENTRIES = "entries"
    GROUPS = "groups"
    ACCOUNT = "account"


_CLEARED: dict[Rule, tuple[str, Any]] = {
    Rule.ALLOW: ("allow", ()),
    Rule.FROM: ("valid_from", None),
    Rule.UNTIL: ("valid_until", None),
    Rule.ENTRIES: ("entries", None),
    Rule.GROUPS: ("groups", None),
    Rule.ACCOUNT: ("account", None),
}


def _distance_m(text: str) -> float:
    try:
        distance_cm = float(text.lower().removesuffix("cm"))
    except ValueError:
        raise typer.BadParameter(f"write {text!r} in centimeters, like 20 or 12.5") from None
    if not abs(distance_cm) < _FURTHEST_CM:
        raise typer.BadParameter(f"{text} cm is outside any bank")
    return distance_cm / 100


DISTANCE = typer.Option(
    "--distance",
    parser=_distance_m,
    metavar="CM",
    help="From the mouth to the rig, in the recordings.",
)
Name = Annotated[str, typer.Argument(metavar="NAME", help="Any text. Case does not matter.")]
Allow = Annotated[
    list[str] | None,
    typer.Option(metavar="WHEN", help='A weekly window, like "mon-fri 9am-5pm". May be repeated.'),
]
Names = Annotated[list[str], typer.Argument(metavar="NAME...", help="Case does not matter.")]
From = Annotated[
    str | None,
    typer.Option("--from", metavar="WHEN", help='Like 2027-03-31, "tomorrow 9am", or 2h from now.'),
]
Until = Annotated[
    str | None,
    typer.Option(metavar="WHEN", help="The last day, a day and a time, or a span like 3d."),
]
Entries = Annotated[
    int | None,
    typer.Option(min=0, max=MOST_ENTRIES, metavar="N", help="A pass for N more entries."),
]
Join = Annotated[
    list[str] | None,
    typer.Option("--group", metavar="GROUP", help="Put them in a group. May be repeated."),
]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask first.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would change, and stop.")]
Suspend = Annotated[
    bool | None, typer.Option("--suspend/--resume", help="Keep them out, but enrolled.")
]
SecondFactor = Annotated[
    bool | None,
    typer.Option(
        "--second-factor/--no-second-factor",
        help="Their voice counts only while home automation holds a window open.",
    ),
]
Account = Annotated[
    str | None, typer.Option(metavar="USER", help="The account that they may log in to by voice.")
]
Loudspeaker = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Part of an output's name. Else the system's default."),
]
Simulated = Annotated[
    bool, typer.Option("--simulated", help="Use the loudspeaker of `softer simulate`.")
]
AllowSimilar = Annotated[
    bool,
    typer.Option(
        "--allow-similar", help="Confirm that a voice which matches another is a different person."
    ),
]


def access_change(clear: Collection[Rule] = (), **options: Any) -> AccessChange:
    """`options` are fields of `AccessChange`, and `None` for those that were not given."""
    typed = {name: tuple(x) or None if isinstance(x, list) else x for name, x in options.items()}
    given: dict[str, Any] = {name: value for name, value in typed.items() if value is not None}
    for rule in set(clear):
        name, nothing = _CLEARED[rule]
        if name in given:
            raise BadInput(f"give --{rule} or --clear {rule}, not both")
        given[name] = nothing
    if Rule.GROUPS in clear and "leave" in given and "join" not in given:
        raise BadInput("give --leave or --clear groups, not both")
    change = AccessChange(**given)
    change.applied_to(Access(), datetime.now().astimezone())  # before any door is touched
    return change


PassphraseFile = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Take the passphrase from this file instead of asking."),
]


def passphrase(file: Path | None, *, new: bool = False) -> str:
    """Its words, joined by single spaces, so that a typed and a saved one agree."""
    if file is None:
        typed: str = typer.prompt("Passphrase", hide_input=True, confirmation_prompt=new, err=True)
        return " ".join(typed.split())
    try:
        with file.open(encoding="utf-8-sig") as stream:
            text = stream.read(_LONGEST_PASSPHRASE + 1)
    except UnicodeError as error:
        raise BadInput(f"{file}: save the passphrase as UTF-8 text") from error
    if len(text) > _LONGEST_PASSPHRASE or len(text.strip().splitlines()) != 1:
        raise BadInput(f"{file}: write the passphrase alone, on one line")
    return " ".join(text.split())
