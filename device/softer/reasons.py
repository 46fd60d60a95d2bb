"""The closed list of reasons for a result. The owner sees them; a visitor never does."""

from enum import StrEnum


class Reason(StrEnum):
    ADMITTED = "admitted"

    # What the door heard
    NO_FACE = "no_face"
    TOO_CLOSE = "too_close"
    TOO_FAR = "too_far"
    FACE_LEFT = "face_left"
    NO_ANSWER = "no_answer"
    ENDLESS_NOISE = "endless_noise"
    BAD_AUDIO = "bad_audio"
    OWN_PROMPT = "own_prompt"
    CANCELED = "canceled"

    # The three checks
    UNKNOWN_VOICE = "unknown_voice"
    WRONG_FIELD = "wrong_field"
    WRONG_DIGITS = "wrong_digits"
    NO_DIGITS_ENROLLED = "no_digits_enrolled"

    # The rules for a person
    NOT_ENROLLED = "not_enrolled"
    SUSPENDED = "suspended"
    NOT_YET_VALID = "not_yet_valid"
    EXPIRED = "expired"
    OUTSIDE_SCHEDULE = "outside_schedule"
    CLOCK_UNTRUSTED = "clock_untrusted"
    NO_SECOND_FACTOR = "no_second_factor"

    # The state of the door
    LOCKDOWN = "lockdown"
    VOICE_ENTRY_OFF = "voice_entry_off"
    LOCKED_OUT = "locked_out"
    BUSY = "busy"
    FAULT = "fault"
