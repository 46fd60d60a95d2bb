"""What the commands share: which doors they are for, and how they print."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Annotated

import msgspec
import typer

from softer.admin.people import account_exists
from softer.admin.requests import AccessChange, Reply, Request
from softer.errors import BadInput, SofterError
from softer_tools.client.connection import Door, Target, Unreachable

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]


def targets(context: typer.Context) -> list[Target]:
    chosen: list[Target] = context.obj
    return chosen


def target(context: typer.Context) -> Target:
    first, *others = targets(context)
    if others:
        raise BadInput(f"{context.info_name} works on one door at a time; give --door once")
    return first


def connect(context: typer.Context) -> AbstractContextManager[Door]:
    return target(context).connect()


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
        warn('a second factor needs "open_window" in `allow` under [mqtt], at the door')


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Aligned columns of plain text: a name is never markup, and never wrapped or cut."""
    from rich.cells import cell_len, set_cell_size

    table = [headings, *rows]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    typer.echo("\n".join("  ".join(map(set_cell_size, row, widths)).rstrip() for row in table))


@contextmanager
def each_door(context: typer.Context) -> Iterator["Doors"]:
    """Work on every door that can be worked on, and exit with status 2 if any could not."""
    doors = Doors(targets(context))
    yield doors
    if doors.failed:
        raise typer.Exit(2)


class Doors:
    def __init__(self, chosen: list[Target]) -> None:
        self.targets = chosen
        self.several = len(chosen) > 1
        self.failed = False

    @contextmanager
    def excusing(self, target: Target) -> Iterator[None]:
        """Name a door that fails inside the block, and carry on after it."""
        try:
            yield
        except SofterError as error:
            if not self.several:
                raise
            self.fail(target, error)

    def fail(self, target: Target, error: SofterError) -> None:
        self.failed = True
        warn(f"{target}: {error}" if self.several and not isinstance(error, Unreachable) else error)

    def ask(self, request: Request[Reply]) -> Iterator[tuple[Target, Reply]]:
        for target in self.targets:
            with self.excusing(target), target.connect() as door:
                yield target, door.ask(request)
