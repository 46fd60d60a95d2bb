"""The first and last moment of someone's access, as typed and as shown.

Both are local times without a zone, like a schedule. A whole day starts at `time.min` and ends at
`time.max`.
"""

import re
from datetime import date, datetime, time, timedelta

from softer.door.schedule import time_of_day
from softer.errors import BadInput

_SPAN = re.compile(r"([0-9]{1,4}) ?(m|min|minute|h|hour|d|day|w|week)s?")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_DATE = r"\d{4}-\d\d-\d\d|\d{8}"
_DAY_AND_TIME = re.compile(rf"(?P<day>{_DATE}|today|tomorrow)?[ t]?(?P<time>.*)")
_HOW_TO_WRITE = 'as year-month-day, like 2027-03-31 or "2027-03-31 18:00", or as a span like 3d'


def parse_span(text: str) -> timedelta | None:
    """Such as `90m`, `12h`, `3d` or `2w`."""
    found = _SPAN.fullmatch(text.strip().lower())
    return timedelta(**{_UNITS[found[2][0]]: int(found[1])}) if found else None


def parse_start(text: str, now: datetime) -> datetime:
    return _parse(text, now, now, time.min)


def parse_end(text: str, now: datetime, starts: datetime | None = None) -> datetime:
    """A span runs from `starts`, or else from now, and so does a bare time of day."""
    ends = _parse(text, now, starts or now, time.max)
    return ends - timedelta.resolution if ends.time() == time.min and ends.year > 1 else ends


def needs_clock(text: str) -> bool:
    """Whether it counts from the present, as all but a date does."""
    return not re.match(_DATE, text.strip())


def limit_text(limit: datetime) -> str:
    whole_day = limit.time() in (time.min, time.max)
    return limit.date().isoformat() if whole_day else limit.isoformat(" ", "minutes")


def _parse(text: str, now: datetime, origin: datetime, whole_day: time) -> datetime:
    unreadable = BadInput(f"write {text[:100]!r} {_HOW_TO_WRITE}")
    found = _DAY_AND_TIME.fullmatch(" ".join(text.lower().split()))
    if not found or not found[0]:
        raise unreadable
    days = {None: origin.date(), "today": now.date(), "tomorrow": now.date() + timedelta(days=1)}
    try:
        if (span := parse_span(text)) is not None:
            return origin.replace(second=0, microsecond=0, tzinfo=None) + span
        day = days.get(found["day"]) or date.fromisoformat(found["day"])
        if not found["time"]:
            return datetime.combine(day, whole_day)
        return datetime.combine(day, time.min) + timedelta(minutes=time_of_day(found["time"]))
    except (ValueError, OverflowError):
        raise unreadable from None
    except BadInput:
        if found["day"] or re.fullmatch(r"\d:\d\d", found["time"]):
            raise  # it was meant as a time of day
        raise unreadable from None
