"""Saying which doors a change to people has not reached, and what will become of it there."""

from collections.abc import Iterable
from typing import Any

from softer.errors import NotFound
from softer_tools.cli.common import Doors, remind_of_sync, warn
from softer_tools.client.connection import Target
from softer_tools.doors import saved
from softer_tools.doors.people import Answers


def report_answers(
    doors: Doors, answers: Answers[Any], *, shared: bool = True, absence_will_do: bool = False
) -> None:
    """A change is `shared` if a sync spreads it. After a removal, `absence_will_do`."""
    doors.report()
    done = {name for _, name in answers.replies}
    for (where, name), error in answers.errors.items():
        if not (isinstance(error, NotFound) and name in done):
            doors.fail(where, error)
        elif not absence_will_do:
            doors.fail(where, f"nobody called {name!r} is enrolled yet; run `softer sync`")
    report_kept(doors, ((where, str(each)) for (where, _), each in answers.kept.items()))
    if shared and done:
        remind_of_sync(doors.targets, [] if answers.kept else doors.failures)


def report_kept(doors: Doors, kept: Iterable[tuple[Target, str]]) -> None:
    """Revocations, each with the door that it waits for."""
    for at, (what, command) in doors.by_value((at, (x, saved.sync_command(at))) for at, x in kept):
        missed = "any door" if at == "all" else at
        warn(f"{what} has NOT reached {missed}; it waits on this machine for the next `{command}`")
