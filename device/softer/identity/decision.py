"""The result of an attempt: its reason, and how the checks' margins give one answer."""

import math
from dataclasses import dataclass
from enum import StrEnum

FALSE_ACCEPTS_PER_VISIT = 0.001  # by default: the share of strangers' visits that may be admitted
# A voice that would pass if 100 times as many strangers might: by default, at most one visit in 10.
NEAR_MISS_MARGIN = -math.log(100)


class Enforcement(StrEnum):
    """What the owner has a check do."""

    ENFORCE = "enforce"
    REPORT = "report"  # its margin is shown and a failure is logged, but it refuses nobody
    OFF = "off"


class Reason(StrEnum):
    """The closed list of reasons for a result. The owner sees them; a visitor never does."""

    ADMITTED = "admitted"

    # Ranging and recording
    NO_FACE = "no_face"
    TOO_CLOSE = "too_close"
    TOO_FAR = "too_far"
    FACE_LEFT = "face_left"
    NO_ANSWER = "no_answer"
    ENDLESS_NOISE = "endless_noise"
    BAD_AUDIO = "bad_audio"
    OWN_PROMPT = "own_prompt"
    CANCELED = "canceled"

    # The checks
    UNKNOWN_VOICE = "unknown_voice"
    WRONG_FIELD = "wrong_field"
    WRONG_DIGITS = "wrong_digits"
    NO_DIGITS_ENROLLED = "no_digits_enrolled"
    NOT_LIVE = "not_live"
    NO_SONAR = "no_sonar"
    UNKNOWN_CREDENTIAL = "unknown_credential"

    # The rules for a person
    NOT_ENROLLED = "not_enrolled"
    SUSPENDED = "suspended"
    NOT_YET_VALID = "not_yet_valid"
    EXPIRED = "expired"
    OUTSIDE_SCHEDULE = "outside_schedule"
    HOLIDAY = "holiday"
    NO_GROUP = "no_group"
    NO_ENTRIES_LEFT = "no_entries_left"
    CLOCK_UNTRUSTED = "clock_untrusted"
    NO_SECOND_FACTOR = "no_second_factor"

    # The state of the door
    LOCKDOWN = "lockdown"
    VOICE_ENTRY_OFF = "voice_entry_off"
    LOCKED_OUT = "locked_out"
    BUSY = "busy"
    FAULT = "fault"


@dataclass(frozen=True)
class Scores:
    """Each check's margin over its threshold: zero or more passes, `None` was not measured."""

    voice: float | None = None
    field: float | None = None
    digits: float | None = None
    liveness: float | None = None


@dataclass(frozen=True)
class Decision:
    reason: Reason
    scores: Scores = Scores()
    speaker: str | None = None  # whose voice it was, even if another check then failed
    near_miss: str | None = None  # whose voice it nearly was; only for the owner's log

    @property
    def accepted(self) -> bool:
        return self.reason is Reason.ADMITTED

    @property
    def gets_second_chance(self) -> bool:
        """As a first answer. Silence gets none: it is someone who wants the doorbell."""
        return self.reason not in (Reason.ADMITTED, Reason.NO_ANSWER)

    @property
    def nearest(self) -> str | None:
        return self.speaker or self.near_miss

    @property
    def person(self) -> str | None:
        return self.speaker if self.accepted else None


def passes(margin: float | None) -> bool:
    """Only a finite margin can pass, so that a fault in the arithmetic denies."""
    return margin is not None and 0 <= margin < math.inf


def judge(
    nearest: str,
    scores: Scores,
    *,
    challenged: bool,
    field_enforced: bool = True,
    liveness_enforced: bool = False,
) -> Decision:
    """Every check that is enforced must pass for `nearest`, the person who matched best."""
    if not passes(scores.voice):
        near = scores.voice is not None and NEAR_MISS_MARGIN <= scores.voice < 0
        return Decision(Reason.UNKNOWN_VOICE, scores, near_miss=nearest if near else None)
    if field_enforced and not passes(scores.field):
        return Decision(Reason.WRONG_FIELD, scores, nearest)
    if challenged and not passes(scores.digits):
        reason = Reason.NO_DIGITS_ENROLLED if scores.digits is None else Reason.WRONG_DIGITS
        return Decision(reason, scores, nearest)
    if liveness_enforced and not passes(scores.liveness):
        return Decision(
            Reason.NO_SONAR if scores.liveness is None else Reason.NOT_LIVE, scores, nearest
        )
    return Decision(Reason.ADMITTED, scores, nearest)
