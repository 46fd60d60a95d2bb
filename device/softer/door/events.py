"""The audit log's events. They hold no voice data, and their margins are for the owner alone."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from softer.identity.decision import Reason, Scores

SOUNDED_LIKE = "sounded like"  # in an attempt's detail, before a name that no check has confirmed


class Way(StrEnum):
    """By which way something came about."""

    BUTTON = "button"
    READER = "reader"  # of badges, or its keypad
    MQTT = "mqtt"
    LOGIN = "login"
    OWNER = "owner"  # the control socket, or a state folder
    EXIT_BUTTON = "exit_button"
    DOOR = "door"  # its own sensors and timers


class Kind(StrEnum):
    ADMITTED = "admitted"  # by voice; by way of `login`, the strike stays as it is
    REFUSED = "refused"
    ADAPTED = "adapted"  # a template, after a confident admission
    DOORBELL = "doorbell"
    UNLOCKED = "unlocked"  # by command
    RELOCKED = "relocked"  # at the end of a timed unlock
    EXIT = "exit"
    OPENED = "opened"
    SHUT = "shut"
    HELD_OPEN = "held_open"
    FORCED_OPEN = "forced_open"
    LOCKOUT = "lockout"
    LOCKOUT_CLEARED = "lockout_cleared"
    LOCKDOWN_ON = "lockdown_on"
    LOCKDOWN_OFF = "lockdown_off"
    VOICE_ENTRY_ON = "voice_entry_on"
    VOICE_ENTRY_OFF = "voice_entry_off"
    WINDOW_OPENED = "window_opened"
    COMMAND_REFUSED = "command_refused"
    ENROLLED = "enrolled"
    CHANGED = "changed"
    CONSENTED = "consented"  # apart from an enrollment
    REMOVED = "removed"
    ERASED = "erased"  # a removed person's name, from the log
    VOICE_ERASED = "voice_erased"  # the template of someone whose access ended long ago
    CALIBRATED = "calibrated"
    RECORDED = "recorded"  # the microphones, for the owner
    EXPORTED = "exported"  # one template, outside a backup
    BACKED_UP = "backed_up"
    RESTORED = "restored"
    STARTED = "started"
    FAULT = "fault"
    FAULT_CLEARED = "fault_cleared"
    DAMAGED = "damaged"  # stands for a stored event that fails its checksum


@dataclass(frozen=True)
class Measurement:
    """Of one answer. A figure that is not finite is stored as `None`."""

    distance_m: float | None
    scores: Scores


@dataclass(frozen=True)
class Event:
    at: datetime
    kind: Kind
    way: Way
    person: str | None = None
    reason: Reason | None = None
    detail: str = ""
    id: int = 0  # given by the store: rising, and never used twice
    operator: str | None = None  # the account that gave the command
    person_id: str | None = field(default=None, compare=False)  # it outlasts a change of name
    measured: Measurement | None = None
    # Whose voice matched or nearly did, in a refusal with no `person`. Only the id is stored, so
    # neither a rename nor an erasure has a name to find.
    nearest: str | None = field(default=None, compare=False)
    nearest_id: str | None = field(default=None, compare=False)

    @property
    def public_detail(self) -> str:
        """Without whom a voice resembled. A name may hold anything, so what follows goes too."""
        if self.kind not in (Kind.ADMITTED, Kind.REFUSED):
            return self.detail
        return re.split(f"(?:^|[,;] ){SOUNDED_LIKE} ", self.detail)[0]
