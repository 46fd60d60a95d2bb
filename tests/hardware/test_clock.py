import time

import pytest

from softer.app.doctor import checks
from softer.app.doctor.findings import CheckWarning
from softer.hardware import clock
from softer.hardware.clock import SystemClock


@pytest.fixture
def rtcs(tmp_path, monkeypatch):
    """Give an unsynchronized machine real-time clocks that read as given."""
    monkeypatch.setattr(clock, "RTC_FOLDER", tmp_path)
    monkeypatch.setattr(clock, "_synchronized", lambda: False)
    monkeypatch.setattr(time, "time", lambda: 1.8e9)

    def fit(*readings):
        for number, reading in enumerate(readings):
            (tmp_path / f"rtc{number}").mkdir()
            (tmp_path / f"rtc{number}/since_epoch").write_text(f"{reading}".removesuffix(".0"))

    return fit


@pytest.mark.parametrize(
    ("readings", "trusted"),
    [
        ((), False),
        (("garbage",), False),
        ((40,), False),
        ((1.77e9,), False),
        ((1.8e9 - 5,), True),
        ((40, 1.8e9 - 5), True),
        ((40, 1.81e9), False),
    ],
)
def test_unsynchronized_only_a_real_time_clock_that_agrees_is_trusted(rtcs, readings, trusted):
    rtcs(*readings)
    assert SystemClock().trusted() == trusted


def test_a_second_real_time_clock_that_did_not_set_the_time_is_named(rtcs):
    rtcs(40, 1.81e9)
    with pytest.raises(CheckWarning, match=r"rtc1 has kept a date.*softer-install"):
        checks._clock(SystemClock())


def test_a_clock_once_synchronized_stays_trusted_through_an_outage(rtcs, monkeypatch):
    monkeypatch.setattr(clock, "_synchronized", iter([False, True, False]).__next__)
    system = SystemClock()
    assert [system.trusted() for _ in range(3)] == [False, True, True]


def test_a_new_time_zone_needs_no_restart(monkeypatch):
    system = SystemClock()
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "TEST-9")
        assert system.now().utcoffset().total_seconds() == 9 * 3600
    time.tzset()
