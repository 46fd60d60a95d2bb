"""Where the log names one person, as told from others who have the same or a longer name."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from softer.door.events import Event
from softer.store.events import LoggedName

_WINDOW = r"[a-z,]+ \d\d:\d\d-\d\d:\d\d"  # which someone called Sun must not be found in


def replace_names(text: str, names: frozenset[str], by: str, spared: frozenset[str]) -> str:
    """Whole names only, in any case, and not as part of one of the `spared`."""
    if not names:
        return text
    return _pattern(names, spared).sub(lambda found: by if found.lastgroup else found[0], text)


@lru_cache(maxsize=16)
def _pattern(names: frozenset[str], spared: frozenset[str]) -> re.Pattern[str]:
    keys = {name.casefold() for name in names}
    candidates = [(name, True) for name in names]
    candidates += [(name, False) for name in spared if name.casefold() not in keys]
    # A pattern takes the first alternative that fits. The empty group marks one to replace.
    longest_first = sorted(candidates, key=lambda each: -len(each[0]))
    marks = (f"(?P<name{number}>)" for number in range(len(candidates)))
    choices = (re.escape(name) + (next(marks) if hit else "") for name, hit in longest_first)
    return re.compile(rf"(?<!\w)(?:{_WINDOW}|{'|'.join(choices)})(?!\w)", re.IGNORECASE)


@dataclass(frozen=True)
class Mentions:
    person_id: str
    names: frozenset[str]
    sole_names: frozenset[str]  # which nobody else has had
    others: frozenset[str]  # the other people's names that contain one of theirs
    event_ids: range  # from their first event to their last

    @classmethod
    def find(
        cls,
        person_id: str,
        names: Iterable[str],
        logged: Sequence[LoggedName],
        others: Iterable[str],
    ) -> "Mentions":
        """`names` are any that the log may not give for them. `others` are everyone else's."""
        own = [each for each in logged if each.person_id == person_id]
        names = frozenset([*names, *(each.name for each in own)])
        keys = [name.casefold() for name in names]
        others = frozenset(each for each in others if any(key in each.casefold() for key in keys))
        shared = {name.casefold() for name in others}
        first = min((each.first_event_id for each in own), default=0)
        last = max((each.last_event_id for each in own), default=-1)
        sole = frozenset(name for name in names if name.casefold() not in shared)
        return cls(person_id, names, sole, others, range(first, last + 1))

    def replaced(self, event: Event, by: str) -> Event:
        """A name that someone else has had too is theirs only among their own events."""
        names = self.names if event.id in self.event_ids else self.sole_names
        detail = replace_names(event.detail, names, by, self.others)
        if event.person_id is None and event.person:
            is_theirs = event.person.casefold() in map(str.casefold, names)
        else:
            is_theirs = event.person_id == self.person_id
        return replace(event, person=by if is_theirs else event.person, detail=detail)


def names_of_others(
    ids: Collection[str], enrolled: Mapping[str, str | None], logged: Iterable[LoggedName]
) -> set[str]:
    return {name for name, person_id in enrolled.items() if person_id not in ids} | {
        each.name for each in logged if each.person_id and each.person_id not in ids
    }
