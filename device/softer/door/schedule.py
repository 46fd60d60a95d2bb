"""Weekly windows of local time, written as in `mon-fri 09:00-17:30` or `sat 9am-1pm`."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from softer.errors import BadInput

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DAY_GROUPS = {
    "daily": "mon-sun",
    "everyday": "mon-sun",
    "weekday": "mon-fri",
    "weekend": "sat-sun",
}
DAY_MINUTES = 24 * 60
LONGEST_TEXT = 200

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
        return cls(starts, start_minute, end_minute)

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

    def holds(self, now: datetime) -> bool:
        day, minute = now.weekday(), now.hour * 60 + now.minute
        if self.start_minute < self.end_minute:
            return day in self.days and self.start_minute <= minute < self.end_minute
        if minute < self.end_minute:
            return (day - 1) % 7 in self.days
        return day in self.days and minute >= self.start_minute

    def __str__(self) -> str:
        days = ",".join(DAYS[day][:3] for day in sorted(self.days))
        start, end = (f"{at // 60:02}:{at % 60:02}" for at in (self.start_minute, self.end_minute))
        return f"{'daily' if len(self.days) == 7 else days} {start}-{end}"


def minutes_of_week(windows: Sequence[str]) -> set[int]:
    """The minutes since Monday began in which a schedule admits. With no windows, all of them."""
    return {
        (day * DAY_MINUTES + window.start_minute + minute) % (7 * DAY_MINUTES)
        for window in map(Window.parse, windows or ["daily"])
        for day in window.days
        for minute in range((window.end_minute - window.start_minute - 1) % DAY_MINUTES + 1)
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
            raise BadInput(f"the schedule {text!r} has am or pm on a 24-hour time")
        hour = hour % 12 + 12 * time.endswith("pm")
    return hour * 60 + int(minutes or 0)


def _days(span: str) -> list[int]:
    first, dash, last = DAY_GROUPS.get(span.removesuffix("s"), span).partition("-")
    start, end = _day(first), _day(last if dash else first)
    return [(start + step) % 7 for step in range((end - start) % 7 + 1)]


def _day(word: str) -> int:
    for number, name in enumerate(DAYS):
        if len(word) >= 3 and (f"{name}s".startswith(word) or word == f"{name[:3]}s"):
            return number
    raise BadInput(f"{word!r} is not a day; use mon to sun, daily, weekdays or weekends")
