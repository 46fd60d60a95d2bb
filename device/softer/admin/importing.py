"""Setting many people's rules at once, from the rows of a spreadsheet."""

from dataclasses import replace
from datetime import datetime

from softer.admin import requests
from softer.admin.ordering import QueuedChange, in_order
from softer.admin.people import changed_access, require_second_factor_source
from softer.admin.requests import ImportedPerson, ImportRow
from softer.admin.session import Operations, Session
from softer.door.access import Person, damage_report, name_key, new_name
from softer.door.events import Kind
from softer.door.groups import SharedRules
from softer.errors import BadInput
from softer.store.people import LocalPerson


def _import_people(session: Session, request: requests.ImportPeople) -> tuple[ImportedPerson, ...]:
    store, change_id = session.store, request.change_id

    def write(queued: QueuedChange) -> tuple[ImportedPerson, ...]:
        planned = _plan(session, request.rows)
        if any(each.loosens for each in planned):
            queued.loosens()
        known = [each.after for each in planned if each.before]
        revised = [
            LocalPerson.of(person, record.with_access(person.access, change_id, _restated(person)))
            for person, record in zip(known, store.records_of(known), strict=True)
        ]
        added = [each.after for each in planned if not each.before]
        revised += [LocalPerson.of(person, store.new_record(person, change_id)) for person in added]
        store.put_local(revised)
        for each in (changed := _changed(planned)):
            how = "imported" if each.before else "added without a voice"
            queued.log(Kind.CHANGED, each.after.name, f"{how}; {each.after.access}", each.after.id)
        return changed

    return _changed(_plan(session, request.rows)) if request.dry_run else in_order(session, write)


def _plan(session: Session, rows: tuple[ImportRow, ...]) -> list[ImportedPerson]:
    """Those whom the rows change or suspend. Raise `BadInput` that names every bad row."""
    store, now = session.store, session.clock.now().replace(microsecond=0)
    present, shared = {name_key(each.name): each for each in store.people()}, store.shared_rules()
    damaged = set(map(name_key, store.names())) - present.keys()
    planned, problems = [], []
    for row in rows:
        before = present.get(name_key(row.name))
        try:
            if name_key(row.name) in damaged:
                raise BadInput(damage_report([row.name]))
            if before or row.new_id:
                after = _after(session, row, before, now, shared)
                if after != before or row.change.suspended:
                    planned.append(ImportedPerson(before, after))
        except BadInput as error:
            problems.append(f"line {row.line}: {error}")
    if problems:
        raise BadInput.listing(problems)
    return planned


def _after(
    session: Session, row: ImportRow, before: Person | None, now: datetime, shared: SharedRules
) -> Person:
    person = before or Person(new_name(row.name), None, False, now, id=row.new_id or "")
    if not person.access.second_factor:
        require_second_factor_source(session, row.change)
    return replace(person, access=changed_access(row.change, person.access, now, shared))


def _restated(person: Person) -> list[str]:
    return ["suspended"] if person.access.suspended else []


def _changed(planned: list[ImportedPerson]) -> tuple[ImportedPerson, ...]:
    return tuple(each for each in planned if each.after != each.before)


OPERATIONS: Operations = {requests.ImportPeople: _import_people}
