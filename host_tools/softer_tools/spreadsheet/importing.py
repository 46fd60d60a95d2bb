"""Applying a sheet at doors. Each tries it first, so a bad row changes nothing anywhere."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from msgspec import structs

from softer.admin.requests import ImportedPerson, ImportPeople, ImportRow, ListPeople
from softer.door.access import Person, name_key
from softer.errors import BadInput
from softer.replication.register import new_id
from softer_tools.client.connection import Target
from softer_tools.doors import pending
from softer_tools.doors.connections import Connections
from softer_tools.doors.pending import Pending
from softer_tools.doors.people import prepare_to_loosen, suspension
from softer_tools.spreadsheet.sheet import Row, Sheet

Changes = dict[Target, tuple[ImportedPerson, ...]]


@dataclass(frozen=True)
class ImportPlan:
    request: ImportPeople
    changes: Changes
    unknown: dict[Target, list[str]]  # whom only other doors have, until a sync


def plan_import(
    doors: Connections, sheet: Sheet, *, add_new: bool = False, dry_run: bool = False
) -> ImportPlan:
    """Raise `BadInput` that names each bad line. A `dry_run` is not to be applied."""
    if not dry_run:
        prepare_to_loosen(doors, [row.name for row in sheet.rows])
    listed = {
        target: {name_key(person.name): person for person in people}
        for target, people in doors.ask(ListPeople()).items()
    }
    known = {key for people in listed.values() for key in people}
    alike = {_letters(key): p.name for people in listed.values() for key, p in people.items()}
    problems = []
    for row in sheet.rows:
        key = name_key(row.name)
        if key in known:
            problems += _empty_over_rules(
                row, [each[key] for each in listed.values() if key in each]
            )
        elif meant := alike.get(_letters(key)):
            problems.append(f"line {row.line}: {row.name!r} may mean {meant!r}; write it the same")
        elif key.rstrip("s:") in ("total", "grand total", "sum"):
            problems.append(f"line {row.line}: {row.name!r} looks like a row of totals; delete it")
        elif not add_new:
            unknown_name = f"nobody called {row.name!r} is enrolled"
            problems.append(f"line {row.line}: {unknown_name}; mend it, or give --add-new")
    if problems and listed:
        raise BadInput.listing(list(dict.fromkeys(problems)))
    rows = tuple(
        ImportRow(row.line, row.name, row.change, None if name_key(row.name) in known else new_id())
        for row in sheet.rows
    )
    request = ImportPeople(rows)
    changes = doors.ask(structs.replace(request, dry_run=True))
    refusals = {
        target: str(doors.failures.pop(target))
        for target in listed
        if isinstance(doors.failures.get(target), BadInput)
    }
    for target, refusal in refusals.items():
        everywhere = [*refusals.values()] == [refusal] * len(listed)
        raise BadInput(refusal if everywhere else textwrap.indent(refusal, f"{target}: "))
    unknown = {
        target: [row.name for row in rows if not row.new_id and name_key(row.name) not in people]
        for target, people in listed.items()
    }
    return ImportPlan(request, changes, {target: each for target, each in unknown.items() if each})


def apply_import(doors: Connections, plan: ImportPlan) -> tuple[Changes, list[Pending]]:
    """Also returns the suspensions that are kept for doors that missed them."""
    request = plan.request
    changes = doors.ask(request)
    resumed = (
        each.after.name
        for changed in changes.values()
        for each in changed
        if each.before and each.before.access.suspended > each.after.access.suspended
    )
    pending.drop_suspensions(doors.targets, resumed)
    kept = [
        pending.keep(target.address, suspension(row.name, request.change_id))
        for target in doors.failures
        for row in request.rows
        if target.address and row.change.suspended is True
    ]
    return changes, kept


def _empty_over_rules(row: Row, people: Iterable[Person]) -> list[str]:
    """An empty cell could mean no rule, or no change."""
    return [
        f"line {row.line}: `{column.heading}` is empty, and for {person.name} it is now {rule!r}; "
        f"write that to keep it, or `{column.lifted_by}` to lift it"
        for person in people
        for column in row.empty
        if (rule := column.write(person.access))
    ]


def _letters(name: str) -> str:
    """Without the accents and marks that a spreadsheet or a keyboard may have changed."""
    return re.sub(r"[\u0300-\u036f\s'’`´.,‐-―-]", "", unicodedata.normalize("NFKD", name))
