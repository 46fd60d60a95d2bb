from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from softer.door.access import Access, new_name, refusal_by_rules, tidy_name
from softer.door.schedule import Window
from softer.errors import BadInput
from softer.identity.decision import Reason
from tests.support.door import BERLIN, TUESDAY_TEN


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("tue 09:00-13:00", "tue 09:00-13:00"),
        ("  Tuesday  9:00 – 13:00 ", "tue 09:00-13:00"),
        ("mon-wed, Fri 08:30-24:00", "mon,tue,wed,fri 08:30-24:00"),
        ("fri-mon", "mon,fri,sat,sun 00:00-24:00"),
        ("weekends 22:00-06:00", "sat,sun 22:00-06:00"),
        ("07:00-09:00", "daily 07:00-09:00"),
        ("mon-fri 9am-5pm", "mon,tue,wed,thu,fri 09:00-17:00"),
        ("Monday—Wednesday, 9:30 A.M. − 12 p.m.", "mon,tue,wed 09:30-12:00"),
        ("Tues & Thurs: 10pm to 6am", "tue,thu 22:00-06:00"),
        ("Saturdays and Sundays noon‑midnight", "sat,sun 12:00-24:00"),
        ("every day 12am-12:30am", "daily 00:00-00:30"),
        ("weekday 9am-5am", "mon,tue,wed,thu,fri 09:00-05:00"),
        ("mon-tue - 9am - 5pm", "mon,tue 09:00-17:00"),
        ("sat from 9am to 5pm", "sat 09:00-17:00"),
        ("from 22:00 until 06:00", "daily 22:00-06:00"),
        ("wed, 8.30-17.00", "wed 08:30-17:00"),
        ("sun 10:00-12:00", "sun 10:00-12:00"),
    ],
)
def test_a_window_is_read_as_people_type_it(typed, meant):
    assert str(Window.typed(typed)) == meant == str(Window.parse(meant))


@pytest.mark.parametrize(
    "typed",
    ["", ",", "tue 9-1", "tue 9-1pm", "t 09:00-10:00", "tue 25:00-26:00", "tue 09:00-09:00",
     "mon- 09:00-10:00", "tue 09:60-10:00", "tue 09:00-10:00 wed", "x" * 100_000,
     "mon-fri 9:00-5:00", "09:00-05:00", "10:00-2:00", "1:00-5:00", "7:00-9:00", "13pm-2pm"],
)  # fmt: skip
def test_an_unclear_window_is_refused(typed):
    with pytest.raises(BadInput):
        Window.typed(typed)


@given(
    st.frozensets(st.integers(0, 6), min_size=1),
    st.integers(0, 1439),
    st.integers(1, 1439),
    st.integers(0, 7 * 1440 - 1),
)
def test_a_window_holds_for_its_length_after_each_start(days, start, length, minute_of_week):
    window = Window(days, start, (start + length) % 1440)
    moment = datetime(2027, 1, 4, tzinfo=UTC) + timedelta(minutes=minute_of_week)
    inside = any((minute_of_week - day * 1440 - start) % (7 * 1440) < length for day in days)
    assert Window.parse(str(window)).holds(moment) == inside


@pytest.mark.parametrize(
    ("access", "reason"),
    [
        (Access(), None),
        (Access(suspended=True), Reason.SUSPENDED),
        (Access(valid_from=date(2027, 1, 5), valid_until=date(2027, 1, 5)), None),
        (Access(valid_from=date(2027, 1, 6)), Reason.NOT_YET_VALID),
        (Access(valid_until=date(2027, 1, 4)), Reason.EXPIRED),
        (Access(allow=("mon", "tue 10:00-10:01")), None),
        (Access(allow=("tue 09:00-10:00",)), Reason.OUTSIDE_SCHEDULE),
    ],
)
def test_each_rule_names_its_reason(access, reason):
    assert refusal_by_rules(access, TUESDAY_TEN, clock_trusted=True) is reason


def test_only_time_limits_need_a_trusted_clock():
    assert refusal_by_rules(Access(), TUESDAY_TEN, clock_trusted=False) is None
    for limited in (Access(allow=("daily",)), Access(valid_until=date.max)):
        assert refusal_by_rules(limited, TUESDAY_TEN, clock_trusted=False) is Reason.CLOCK_UNTRUSTED


def test_schedules_follow_local_time_into_summer():
    access = Access(allow=("sun 09:00-10:00",))
    winter, summer = (datetime(2027, 3, day, 7, 30, tzinfo=UTC) for day in (21, 28))
    assert refusal_by_rules(access, winter.astimezone(BERLIN), clock_trusted=True)
    assert refusal_by_rules(access, summer.astimezone(BERLIN), clock_trusted=True) is None


@given(st.integers(0, 1439), st.integers(0, 1439))
def test_12_hour_times_are_read_rightly_with_am_and_pm_and_never_wrongly_without(start, end):
    times = [datetime(2027, 1, 1, tzinfo=UTC) + timedelta(minutes=at) for at in (start, end)]
    for form in ("{:%-I:%M%p}", "{:%-I:%M}"):
        try:
            window = Window.typed("-".join(map(form.format, times)))
        except BadInput:
            assert start == end or "%p" not in form
        else:
            read = window.start_minute, window.end_minute % 1440
            # Only 10:00 to 12:59 are written alike on both clocks, and those are read as 24-hour.
            assert read == (start, end) or ("%p" not in form and min(read) >= 600)


@pytest.mark.parametrize(
    ("looser", "stricter"),
    [
        (Access(), Access(suspended=True)),
        (Access(), Access(second_factor=True)),
        (Access(account="pi"), Access()),
        (Access(), Access(valid_until=date(2030, 1, 1))),
        (Access(valid_from=date(2030, 1, 1)), Access(valid_from=date(2030, 1, 2))),
        (Access(allow=("sun 22:00-02:00",)), Access(allow=("mon 00:00-02:00", "sun 23:00-24:00"))),
    ],
)
def test_rules_know_which_of_two_is_the_looser(looser, stricter):
    assert looser.loosens(stricter)
    assert not stricter.loosens(looser)
    assert not looser.loosens(looser)


@pytest.mark.parametrize("hidden", "\u200b\u200d\u202e\ufeff\xad\u2060\u3164\u2800\ufe0f\U000e0041")
def test_a_new_name_may_hold_no_invisible_character(hidden):
    for name in (f"lod{hidden}ger", f"{hidden}lodger", f"lodger{hidden}", hidden):
        with pytest.raises(BadInput, match=f"U\\+{ord(hidden):04X}"):
            new_name(name)


@pytest.mark.parametrize("name", ["مهمان\u200cها", "👩\u200d🔧", "❤\ufe0f", "住人"])
def test_a_script_keeps_the_joiners_that_it_spells_with(name):
    assert new_name(name) == name


@given(st.text())
def test_a_tidy_name_stays_as_it_is(typed):
    try:
        name = tidy_name(typed)
    except BadInput:
        return
    assert tidy_name(name) == name
    assert "\n" not in name
