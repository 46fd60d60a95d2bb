from datetime import timedelta

import pytest

from softer.door.events import Kind
from softer.door.retention import Retention, counted_s, erasure_date
from tests.support.door import TUESDAY_TEN, person

DAY_S = 86_400

pytestmark = pytest.mark.usefixtures("unsynced")


@pytest.fixture
def run_days(door):
    """The guest's last day is today. Each call is a new start, and returns who has a template."""
    door.store.put_person(person("guest", valid_until=TUESDAY_TEN.date()), b"a guest's voice")

    def run(days):
        retention = Retention(door.store, door.controller.audit, door.clock, keep_days=30)
        for _ in range(days):
            door.clock.seconds += DAY_S
            retention.step()
        return "guest" in door.store.templates()

    return run


def test_a_template_is_erased_on_the_day_that_was_announced_and_the_person_stays(door, run_days):
    announced = erasure_date(door.store.person("guest"), door.clock.now(), 30, 0)
    assert announced == TUESDAY_TEN.date() + timedelta(days=31)
    assert run_days(20)
    guest = door.store.person("guest")
    assert erasure_date(guest, door.clock.now(), 30, counted_s(door.store)[guest.id]) == announced
    assert run_days(10)
    assert not run_days(1)
    assert (door.store.person("guest").engine, door.store.damaged_people()) == (None, [])
    assert door.kinds()[-1] is Kind.VOICE_ERASED
    assert b"guest's voice" not in b"".join(file.read_bytes() for file in door.folder.iterdir())
    assert "resident" in door.store.templates()


def test_a_clock_that_jumps_ahead_erases_nothing_sooner(door, run_days):
    door.clock.step(3650 * DAY_S)
    assert run_days(29)
    door.clock.set(TUESDAY_TEN - timedelta(days=1))
    assert run_days(29)


def test_an_untrusted_clock_erases_nothing(door, run_days):
    door.clock.is_trusted = False
    assert run_days(99)
    door.clock.is_trusted = True
    assert run_days(1)


def test_extending_access_starts_the_count_again(door, run_days):
    run_days(29)
    door.store.put_person(person("guest", valid_until=door.clock.now().date()))
    assert run_days(29)
