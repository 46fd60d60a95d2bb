"""What the commands share: which doors they are for, and how they print."""

import sys
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Annotated, TypeVar

import msgspec
import typer

from softer.admin.accounts import account_exists
from softer.admin.requests import AccessChange, ListStatuses
from softer.door.access import Person
from softer.door.credentials import Credential, CredentialKind
from softer.errors import BadInput
from softer_tools.client.connection import Door, Target, Unreachable
from softer_tools.doors import pending, saved
from softer_tools.doors.connections import Connections

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
_MOST_NOTICES = 5

Row = tuple[str, ...]
Value = TypeVar("Value", bound=Hashable)


def targets(context: typer.Context) -> list[Target]:
    chosen: list[Target] = context.obj
    return chosen


def target(context: typer.Context) -> Target:
    first, *others = targets(context)
    if others:
        raise BadInput(f"{context.info_name} works on one door at a time; name only one")
    return first


def connect(context: typer.Context) -> AbstractContextManager[Door]:
    return target(context).connect()


@contextmanager
def connect_to_enroll(where: Target, *, create: bool = False) -> Iterator[Door]:
    """A removal that the door has missed comes first, so it spares them."""
    with where.connect(create=create) as door:
        report_deliveries(where, pending.deliver(where, door))
        yield door


def report_deliveries(where: Target, deliveries: Iterable[pending.Delivery]) -> None:
    for each in deliveries:
        unknown = "" if each.found else ", and knew nobody of that name"
        typer.echo(f"{where} has now got {each.pending}{unknown}.", err=True)


def print_json(value: object) -> None:
    typer.echo(msgspec.json.encode(value))


def warn(message: object) -> None:
    if isinstance(message, OSError) and message.filename:
        message = f"{message.filename}: {message.strerror}"
    for line in str(message).splitlines():
        typer.echo(f"softer: {line}", err=True)


def warn_of_unchecked_rules(where: Target, change: AccessChange) -> None:
    """A running door refuses these itself. A folder cannot know the door that will use it."""
    if where.state and change.account and not account_exists(change.account):
        warn(f"this machine has no account called {change.account!r}; make sure that the door has")
    if where.state and change.second_factor:
        warn('at the door, a second factor needs a [reader], or "open_window" in mqtt.allow')


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Aligned columns of plain text: a name is never markup, and never wrapped or cut."""
    from rich.cells import cell_len, set_cell_size

    table = [headings, *rows]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    typer.echo("\n".join("  ".join(map(set_cell_size, row, widths)).rstrip() for row in table))


@contextmanager
def each_door(context: typer.Context, chosen: Sequence[Target] = ()) -> Iterator["Doors"]:
    """Work on every door that can be worked on, and exit with status 2 if any could not."""
    with Doors(chosen or targets(context)) as doors:
        try:
            yield doors
        finally:
            doors.report()
    if doors.failed:
        raise typer.Exit(2)


class Doors(Connections):
    """Connections that tell the terminal how they fared."""

    def __init__(self, chosen: Sequence[Target]) -> None:
        super().__init__(chosen)
        self.several = len(chosen) > 1
        self.failed = False
        self._reported: set[Target] = set()

    def at(self, target: Target, preposition: str = "at") -> str:
        return f" {preposition} {target}" if self.several else ""

    def fail(self, target: Target, error: object) -> None:
        self.failed = True
        named = not self.several or isinstance(error, Unreachable)
        warn(error if named else "\n".join(f"{target}: {line}" for line in str(error).splitlines()))

    def report(self) -> None:
        """What was delivered, and which doors failed, since the last call."""
        while self.deliveries:
            report_deliveries(*self.deliveries.popitem())
        for target in self.targets:
            if target in self.failures and target not in self._reported:
                self._reported.add(target)
                self.fail(target, self.failures[target])

    def by_value(self, found: Iterable[tuple[Target, Value]]) -> list[tuple[str, Value]]:
        """Each value once, with the doors that gave it, so that twenty doors read like one."""
        doors: dict[Value, list[Target]] = {}
        for target, value in found:
            doors.setdefault(value, []).append(target)
        everywhere = len(self.targets) > 2
        return [
            ("all" if everywhere and len(at) == len(self.targets) else listed(at), value)
            for value, at in doors.items()
        ]

    def print_table(self, headings: Sequence[str], rows: Iterable[tuple[Target, Row]]) -> None:
        """With a column for the doors, if there are several."""
        first = 0 if self.several else 1
        merged = sorted(self.by_value(rows), key=lambda each: each[1][0].casefold())
        print_table(("Door", *headings)[first:], [(at, *row)[first:] for at, row in merged])

    def print_lines(self, lines: Iterable[tuple[Target, str]]) -> None:
        for at, line in self.by_value(lines):
            typer.echo(f"{at}: {line}" if self.several else line)


def remind_of_sync(chosen: Sequence[Target], missed: Iterable[Target] = ()) -> None:
    if others := [*missed, *saved.left_out(chosen)]:
        warn(f"this has not reached {listed(others)} yet; run `softer sync`")


def erasure_notices(door: Door, people: Iterable[Person]) -> list[str]:
    """For those whose access ends. Losing a voice means enrolling again, so it is said ahead."""
    if not (ids := {person.id for person in people if person.access.ends}):
        return []
    days = {
        each.person.name: each.voice_erased_on
        for each in door.ask(ListStatuses())
        if each.person.id in ids and each.voice_erased_on
    }
    if len(days) > _MOST_NOTICES:
        first = min(days.values())
        return [f"Unless access is extended, {len(days):,} voices are erased, from {first} on."]
    return [
        f"Unless access is extended, the voice of {n} is erased on {d}." for n, d in days.items()
    ]


def listed(items: Iterable[object], most: int | None = None) -> str:
    names = list(map(str, items))
    if most and len(names) > most:
        return f"{', '.join(names[:most])} and {len(names) - most} more"
    return ", ".join(names)


def counted(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"


def confirm_at_terminal(question: str, *, yes: bool, or_else: str | None = None) -> None:
    """Without a terminal, go ahead, unless there is an `or_else` to say instead."""
    if not yes and _at_terminal():
        typer.confirm(question, abort=True)
    elif not yes and or_else:
        raise BadInput(or_else)


def read_credential(
    context: typer.Context, kind: CredentialKind, *, confirm: bool = False
) -> Credential:
    """From a hidden prompt or standard input. The command must allow extra arguments."""
    if context.args:
        raise BadInput(
            f"a {kind.noun} is never an argument, which `ps` and the shell's history would show; "
            "leave it out, and it is asked for"
        )
    if _at_terminal():
        text = typer.prompt(f"The {kind.noun}", hide_input=True, confirmation_prompt=confirm)
    else:
        text = sys.stdin.buffer.readline(100).decode(errors="replace") if sys.stdin else ""
    return Credential.typed(kind, text)


def _at_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()
