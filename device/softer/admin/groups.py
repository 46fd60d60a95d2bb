"""Groups, holidays, and the door's own name."""

from datetime import date

from msgspec import UNSET, structs

from softer.admin import requests
from softer.admin.ordering import QueuedChange, in_order
from softer.admin.session import Operations, Session
from softer.door.events import Kind
from softer.door.groups import Group, door_name, group_name
from softer.door.schedule import typed_schedule
from softer.errors import NotFound
from softer.replication.records import (
    GROUP_PREFIX,
    HOLIDAYS,
    GroupRecord,
    HolidayRecord,
    SharedRecord,
)
from softer.store.schema import DOOR_NAME
from softer.store.store import Store


def name_door(session: Session, typed: str) -> None:
    name = door_name(typed)
    with session.store.transaction():
        if session.store.shared_rules().door != name:
            session.store.set_setting(DOOR_NAME, name)
            session.log(Kind.CHANGED, detail=f"this door is called {name}")


def _set_group(session: Session, request: requests.SetGroup) -> Group:
    """A group that is made again has the rules that it had, unless others are given."""
    name = group_name(request.name)
    rules: dict[str, object] = {"removed": False}
    if request.allow is not UNSET:
        rules["allow"] = typed_schedule(request.allow)
    if request.doors is not UNSET:
        rules["doors"] = request.doors and tuple(sorted(set(map(door_name, request.doors))))

    def write(queued: QueuedChange) -> Group:
        before = session.store.shared_rules().group(name)
        record = _group_record(session.store, name).assigned(request.change_id, **rules)
        if before is None or record.group.loosens(before):
            queued.loosens()
        _put(session.store, record)
        if record.group != before:
            queued.log(Kind.CHANGED, detail=f"group {name}: {record.group}")
        return record.group

    return in_order(session, write)


def _remove_group(session: Session, request: requests.RemoveGroup) -> Group:
    name = group_name(request.name)

    def write(queued: QueuedChange) -> Group:
        record = _group_record(session.store, name)
        if not record.removed.values:
            raise NotFound(f"there is no group called {name!r}; see `softer groups list`")
        _put(session.store, record.assigned(request.change_id, removed=True))
        if not record.is_removed:
            queued.log(Kind.CHANGED, detail=f"group {name}: removed")
        return record.group

    return in_order(session, write, "the removal is in effect")


def _change_holidays(session: Session, request: requests.ChangeHolidays) -> tuple[date, ...]:
    def write(queued: QueuedChange) -> tuple[date, ...]:
        before = next(iter(session.store.records_of_type(HolidayRecord)), HolidayRecord(HOLIDAYS))
        days = before.days.without({*request.add, *request.remove}.__contains__)
        record = structs.replace(before, days=days.added(request.add, request.change_id))
        if request.remove:
            queued.loosens()
        _put(session.store, record)
        if changes := record.changes_since(before):
            queued.log(Kind.CHANGED, detail=f"holidays: {changes}")
        return tuple(sorted(record.holidays ^ before.holidays))

    return in_order(session, write)


def _group_record(store: Store, name: str) -> GroupRecord:
    record = store.records([GROUP_PREFIX + name]).get(GROUP_PREFIX + name)
    return record if isinstance(record, GroupRecord) else GroupRecord(GROUP_PREFIX + name)


def _put(store: Store, record: SharedRecord) -> None:
    store.put_records([record])
    store.drop_superseded_damage()


OPERATIONS: Operations = {
    requests.GetSharedRules: lambda session, _: session.store.shared_rules(),
    requests.NameDoor: lambda session, request: name_door(session, request.name),
    requests.SetGroup: _set_group,
    requests.RemoveGroup: _remove_group,
    requests.ChangeHolidays: _change_holidays,
}
