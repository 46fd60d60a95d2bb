"""What a check is, and what comes of it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from softer.admin.requests import Request
from softer.errors import SofterError


class CheckWarning(SofterError):
    """Something that the owner should know, though the door may work regardless."""


@dataclass(frozen=True)
class Check:
    """`run` returns what it found, or raises an error whose message holds the remedy."""

    name: str
    run: Callable[[], str]
    next_command: str = "softer doctor"  # for when it fails


@dataclass(frozen=True)
class Finding:
    check: str
    verdict: Literal["ok", "warning", "failed"]
    detail: str
    next_command: str | None = None

    def __post_init__(self) -> None:
        # A file's name may hold bytes that are not text, which JSON cannot carry.
        for field in ("detail", "next_command"):
            if text := getattr(self, field):
                object.__setattr__(self, field, text.encode(errors="backslashreplace").decode())


class Diagnose(Request[tuple[Finding, ...]], frozen=True):
    """Run every check. Voice entry pauses for the ping."""


def run_checks(checks: Iterable[Check]) -> tuple[Finding, ...]:
    return tuple(map(_finding, checks))


def _finding(check: Check) -> Finding:
    try:
        return Finding(check.name, "ok", check.run())
    except CheckWarning as warning:
        return Finding(check.name, "warning", str(warning), check.next_command)
    except (SofterError, OSError) as error:
        return Finding(check.name, "failed", str(error), check.next_command)
