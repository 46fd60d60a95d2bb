"""Weekly windows of local time, written as in `mon-fri 09:00-17:30` or `sat 9am-1pm`.

A holiday is an eighth kind of day. It takes the place of its weekday from midnight to midnight, so
only the windows for `holidays` and those for every day hold on it.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import groupby

from softer.errors import BadInput

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DAY_GROUPS = {
    "daily": "mon-sun",
    "everyday": "mon-sun",
    "weekday": "mon-fri",
    "weekend": "sat-sun",
}
HOLIDAY = len(DAYS)
NEVER = "never"  # as no windows at all would mean any time
DAY_MINUTES = 24 * 60
MOST_WINDOWS = 50
LONGEST_TEXT = 200

_WEEK = frozenset(range(len(DAYS)))
_DAY_NAMES = (*(day[:3] for day in DAYS), "holidays")
_TIME = r"[0-9]{1,2}(?:[:.][0-5][0-9])?(?: ?[ap]m)?|noon|midnight"
_WINDOW = re.compile(rf"(?P<days>[a-z,\- ]*?)[ ,:]*(?:(?P<start>{_TIME})-(?P<end>{_TIME}))?")
_HOW_TO_WRITE = 'write days and times, as in "tue 09:00-13:00" or "mon-fri,sun 10pm-6am"'


@dataclass(frozen=True)
class Window:
    """From `start` up to, but not including, `end`. An earlier end falls on the next day."""

    days: frozenset[int]  # on which it starts; Monday is 0
    start_minute: int
    end_minute: int

    @classmethod
    @lru_cache(maxsize=4096)  # every visit reads everyone's schedule
    def parse(cls, text: str) -> "Window":
        """Times without am or pm are 24-hour times, as in a stored window."""
        days, start, end = _split(text)
        start_minute, end_minute = _minute(start, text), _minute(end, text)
        if end == "midnight" or re.fullmatch(r"12(:00)? ?am", end):
            end_minute = DAY_MINUTES
        if start_minute >= DAY_MINUTES or end_minute > DAY_MINUTES:
            raise BadInput(f"the schedule {text!r} has a time past the end of the day")
        if start_minute == end_minute:
            raise BadInput(f"the schedule {text!r} ends as it starts; for all day, give no times")
        spans = re.split("[ ,]+", days.replace("every day", "daily").strip(" ,") or "daily")
        starts = frozenset(day for span in spans for day in _days(span))
        return cls(starts | {HOLIDAY} if starts >= _WEEK else starts, start_minute, end_minute)

    @classmethod
    def typed(cls, text: str) -> "Window":
        """Like `parse`, but refuses times that a person may have meant on a 12-hour clock."""
        window, (_, *times) = cls.parse(text), _split(text)
        unsure = [time for time in times if re.fullmatch(r"(0?[1-9]|1[0-2])(:..)?", time)]
        if len(unsure) == 2:
            # 09:00-11:00 is the 24-hour form. 9:00-11:00 is not, and 09:00-05:00 may not be meant.
            unclear = window.end_minute < window.start_minute or min(map(len, times)) < len("00:00")
        else:
            unclear = bool(unsure) and any(map(_is_12_hour, times))
        if unclear:
            raise BadInput(
                f"the schedule {text!r} could mean morning or evening; give both times am or pm, "
                "as in 9am-5pm or, through the night, 9am-5am; or write 09:00-17:00"
            )
        return window

    @property
    def minutes(self) -> int:
        return (self.end_minute - self.start_minute - 1) % DAY_MINUTES + 1

    def holds(self, now: datetime, *, holiday: bool = False) -> bool:
        day, minute = now.weekday(), now.hour * 60 + now.minute
        if holiday:
            within = (minute - self.start_minute) % DAY_MINUTES < self.minutes
            return within and HOLIDAY in self.days
        if self.start_minute < self.end_minute:
            return day in self.days and self.start_minute <= minute < self.end_minute
        if minute < self.end_minute:
            return (day - 1) % 7 in self.days
        return day in self.days and minute >= self.start_minute

    def as_typed(self) -> str:
        """As it prints, but with am and pm where `typed` would ask for them."""
        if not 60 <= self.end_minute < self.start_minute < 13 * 60:
            return str(self)
        start, end = (
            f"{at // 60}:{at % 60:02}{'am' if at < 12 * 60 else 'pm'}"
            for at in (self.start_minute, self.end_minute)
        )
        return f"{str(self).partition(' ')[0]} {start}-{end}"

    def __str__(self) -> str:
        if not self.days:
            return NEVER
        days = ",".join(_DAY_NAMES[day] for day in sorted(self.days))
        start, end = (f"{at // 60:02}:{at % 60:02}" for at in (self.start_minute, self.end_minute))
        return f"{'daily' if self.days >= _WEEK else days} {start}-{end}"


def stored_schedule(windows: Sequence[str]) -> tuple[str, ...]:
    """In the form that `Window` prints."""
    if len(windows) > MOST_WINDOWS:
        raise BadInput(f"a schedule has at most {MOST_WINDOWS} windows")
    return tuple(str(Window.parse(text)) for text in windows)


def typed_schedule(windows: Sequence[str]) -> tuple[str, ...]:
    return stored_schedule([str(Window.typed(text)) for text in windows])


def widens(schedule: Sequence[str], other: Sequence[str]) -> bool:
    """Whether it admits at some time when the `other` does not."""
    return schedule != other and not _minutes(schedule) <= _minutes(other)


def common_schedule(schedules: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
    """It admits only when all of them do, and is the same in whatever order they come."""
    minutes = {schedule: _minutes(schedule) for schedule in sorted(set(schedules))}
    common = set.intersection(*minutes.values())
    for schedule, own in minutes.items():
        if own == common:
            return schedule
    days: dict[tuple[int, int], set[int]] = {}
    for (day, _), run in groupby(
        enumerate(sorted(common)), lambda each: (each[1] // DAY_MINUTES, each[1] - each[0])
    ):
        of_day = [minute % DAY_MINUTES for _, minute in run]
        days.setdefault((of_day[0], of_day[-1] + 1), set()).add(day)
    windows = [
        str(Window(frozenset(part), *times))
        for times, on in days.items()
        # All seven days in one window would take in the holidays too.
        for part in ([on - {0}, {0}] if on == _WEEK else [on])
    ]
    return tuple(windows[:MOST_WINDOWS]) or (NEVER,)


def time_of_day(text: str) -> int:
    """The minutes since midnight of one typed time, such as `18:00` or `6pm`."""
    time = re.sub(r"(?<=[a-z])\.", "", text.lower()).replace(".", ":")
    if not re.fullmatch(_TIME, time) or (minute := _minute(time, text)) > DAY_MINUTES:
        raise BadInput(f"{text!r} is not a time of day; write it like 18:00 or 6pm")
    if re.fullmatch(r"[1-9]:..|[0-9]+|midnight", time):
        raise BadInput(f"the time {text!r} is ambiguous; write it like 09:00 or 9am")
    return minute


def _minutes(schedule: Sequence[str]) -> set[int]:
    """Those in which it admits, counted through a week from Monday and then through a holiday."""
    week = len(DAYS) * DAY_MINUTES
    return {
        week + minute % DAY_MINUTES if day == HOLIDAY else (day * DAY_MINUTES + minute) % week
        for window in map(Window.parse, schedule or ["daily"])
        for day in window.days
        for minute in range(window.start_minute, window.start_minute + window.minutes)
    }


def _split(text: str) -> tuple[str, str, str]:
    """The days, the start and the end, in lower case and with plain punctuation."""
    plain = unicodedata.normalize("NFKC", text[: LONGEST_TEXT + 1]).lower()
    plain = "".join("-" if unicodedata.category(c) == "Pd" or c in "−~" else c for c in plain)
    plain = re.sub(r"(?<=[a-z])\.", "", " ".join(plain.split()))  # as in "a.m." and "tue."
    plain = re.sub(r"^(\D*?) ?(?: -|\bfrom) (?=\d)", r"\1 ", plain)  # between days and times
    plain = re.sub(r" ?-+ ?| (to|through|thru|until) ", "-", plain)
    plain = re.sub(r"[&/;+、]|\band\b", ",", plain)
    found = _WINDOW.fullmatch(plain) if len(text) <= LONGEST_TEXT else None
    if not found or not (found["start"] or found["days"].strip(" ,")):
        raise BadInput(f"cannot read the schedule {text[:LONGEST_TEXT]!r}; {_HOW_TO_WRITE}")
    start, end = found["start"] or "00:00", found["end"] or "24:00"
    return found["days"], start.replace(".", ":"), end.replace(".", ":")


def _is_12_hour(time: str) -> bool:
    return not time[-1].isdigit()


def _minute(time: str, text: str) -> int:
    time = {"noon": "12pm", "midnight": "12am"}.get(time, time)
    hours, _, minutes = time.rstrip("apm ").partition(":")
    hour = int(hours)
    if _is_12_hour(time):
        if not 1 <= hour <= 12:
            raise BadInput(f"{text!r} has am or pm on a 24-hour time")
        hour = hour % 12 + 12 * time.endswith("pm")
    return hour * 60 + int(minutes or 0)


def _days(span: str) -> list[int]:
    if span == NEVER:
        return []
    if span in ("holiday", "holidays"):
        return [HOLIDAY]
    first, dash, last = DAY_GROUPS.get(span.removesuffix("s"), span).partition("-")
    start, end = _day(first), _day(last if dash else first)
    return [(start + step) % 7 for step in range((end - start) % 7 + 1)]


def _day(word: str) -> int:
    for number, name in enumerate(DAYS):
        if len(word) >= 3 and (f"{name}s".startswith(word) or word == f"{name[:3]}s"):
            return number
    raise BadInput(f"{word!r} is not a day; use mon to sun, daily, weekdays, weekends or holidays")
