"""Groups, holidays, passes and limits with a time of day, in whole attempts."""

from datetime import date, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from softer.admin import requests
from softer.admin.requests import AccessChange, ChangePerson, SetGroup
from softer.door.access import Access
from softer.door.events import Kind
from softer.door.schedule import Window, common_schedule
from softer.errors import BadInput
from softer.identity.decision import Reason
from tests.support.door import TUESDAY_TEN
from tests.support.doors import FolderDoor

TODAY = TUESDAY_TEN.date()

pytestmark = pytest.mark.usefixtures("unsynced")


@pytest.fixture
def ask(door):
    """The door is called front, and its resident is in the group staff."""
    ask = FolderDoor(state=door.folder, clock=door.clock).ask
    ask(requests.NameDoor("front"))
    ask(SetGroup("staff"))
    ask(ChangePerson("resident", AccessChange(join=("Staff",))))
    return ask


@pytest.mark.parametrize(
    ("asked", "reason"),
    [
        (SetGroup("staff", ("tue 09:00-11:00",), ("back", "front")), Reason.ADMITTED),
        (SetGroup("staff", ("wed",)), Reason.OUTSIDE_SCHEDULE),
        (SetGroup("staff", doors=("back",)), Reason.NO_GROUP),
        (SetGroup("staff", doors=()), Reason.NO_GROUP),
        (requests.RemoveGroup("staff"), Reason.NO_GROUP),
        (ChangePerson("resident", AccessChange(leave=("staff",))), Reason.NO_GROUP),
        (ChangePerson("resident", AccessChange(allow=("wed",))), Reason.OUTSIDE_SCHEDULE),
    ],
)
def test_a_member_needs_their_own_rules_and_a_group_that_serves_this_door(door, ask, asked, reason):
    assert door.attempt("resident", meanwhile=lambda: ask(asked)) is reason


def test_one_group_is_enough_but_lends_another_neither_its_doors_nor_its_hours(door, ask):
    ask(SetGroup("staff", ("wed",)))
    ask(SetGroup("night", ("tue",), ("back",)))
    ask(ChangePerson("resident", AccessChange(join=("night",))))
    assert door.attempt("resident") is Reason.OUTSIDE_SCHEDULE
    ask(SetGroup("night", doors=None))
    assert door.attempt("resident") is Reason.ADMITTED
    door.clock.is_trusted = False
    assert door.attempt("resident") is Reason.CLOCK_UNTRUSTED


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        ("UPDATE records SET checksum = 0 WHERE key = 'group staff'", Reason.NO_GROUP),
        ("UPDATE settings SET checksum = 0 WHERE key = 'door_name'", Reason.NO_GROUP),
        ("DELETE FROM records WHERE key = 'holidays'", Reason.HOLIDAY),
    ],
)
def test_damage_to_a_shared_rule_refuses(door, ask, damage, reason):
    ask(SetGroup("staff", ("tue",), ("front",)))
    FolderDoor(state=door.folder).execute(damage)
    assert door.attempt("resident") is reason


@pytest.mark.parametrize(
    ("allow", "reason"),
    [
        ((), Reason.ADMITTED),
        (("daily 09:00-11:00",), Reason.ADMITTED),
        (("wed", "holidays 09:00-11:00"), Reason.ADMITTED),
        (("weekdays",), Reason.HOLIDAY),
    ],
)
def test_a_holiday_takes_the_place_of_its_weekday(door, ask, allow, reason):
    ask(requests.ChangeHolidays(add=(TODAY,)))
    ask(SetGroup("staff", allow))
    door.enroll("cleaner", allow=allow)
    assert (door.attempt("resident"), door.attempt("cleaner")) == (reason, reason)


def test_a_misspelled_group_is_refused(ask):
    with pytest.raises(BadInput, match="no group called 'staf'"):
        ask(ChangePerson("resident", AccessChange(leave=("staf",))))


def test_an_entry_and_its_count_are_stored_together_or_not_at_all(door):
    door.enroll("guest", entries=2)
    append = door.store.append

    def all_but_entries(event):
        if event.kind is Kind.ADMITTED:
            raise OSError("the disk is full")
        return append(event)

    door.store.append = all_but_entries
    assert door.attempt("guest") is Reason.FAULT
    door.restart()
    reasons = [door.attempt("guest") for _ in range(3)]
    assert reasons == [Reason.ADMITTED, Reason.ADMITTED, Reason.NO_ENTRIES_LEFT]
    assert door.lock.releases == 2


def test_limits_hold_to_the_minute(door, ask):
    ask(ChangePerson("resident", AccessChange(valid_from="10:30", valid_until="2h")))
    reasons = []
    for minutes in (29, 30, 149, 150):
        door.clock.set(TUESDAY_TEN + timedelta(minutes=minutes, seconds=59))
        reasons.append(door.attempt("resident"))
    assert reasons == [Reason.NOT_YET_VALID, Reason.ADMITTED, Reason.ADMITTED, Reason.EXPIRED]


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("2027-03-31", "2027-03-31"),
        ("2027-03-31T18:00", "2027-03-31 18:00"),
        ("2027-04-01 00:00", "2027-03-31"),
        ("Tomorrow 9 a.m.", "2027-01-06 09:00"),
        ("3d", "2027-01-08 10:00"),
        ("9999-12-31", "9999-12-31"),
    ],
)
def test_an_end_is_read_by_the_doors_own_time(typed, shown):
    assert (
        str(AccessChange(valid_until=typed).applied_to(Access(), TUESDAY_TEN)) == f"until {shown}"
    )


@pytest.mark.parametrize(
    "typed",
    ["3", "5:00", "today midnight", "1/2/2027", "2027-03-31 18:00+02:00", "9999-12-31 24:00"],
)
def test_an_unclear_limit_is_refused(typed):
    with pytest.raises(BadInput, match="write"):
        AccessChange(valid_until=typed).applied_to(Access(), TUESDAY_TEN)


def test_limits_that_merged_into_none_do_not_stop_a_suspension():
    merged = Access(valid_from=date(2027, 2, 1), valid_until=date(2027, 1, 1))
    assert AccessChange(suspended=True).applied_to(merged, TUESDAY_TEN).suspended


WINDOWS = st.builds(
    lambda days, start, length: str(Window(frozenset(days), start, (start + length) % 1440)),
    st.sets(st.integers(0, 7), min_size=1),
    st.integers(0, 23).map(lambda hour: hour * 60),
    st.integers(1, 23).map(lambda hours: hours * 60),
)


@settings(max_examples=40)
@given(*[st.lists(WINDOWS, max_size=3).map(tuple)] * 2)
def test_a_common_schedule_admits_exactly_when_both_do(one, other):
    def admits(schedule, now, holiday):
        return any(Window.parse(text).holds(now, holiday=holiday) for text in schedule or ["daily"])

    common = common_schedule([one, other])
    assert [str(Window.typed(Window.parse(text).as_typed())) for text in one] == list(one)
    for hour in range(7 * 24):
        for moment in ((TUESDAY_TEN + timedelta(hours=hour), each) for each in (False, True)):
            assert admits(common, *moment) == (admits(one, *moment) and admits(other, *moment))
