"""What a saved commissioning holds (docs/reference/formats.md)."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

import msgspec

from softer.admin.requests import Digits, Ping
from softer.identity.decision import Decision

MANIFEST, BANK, TEMPLATE = "commissioning.json", "bank.npz", "template.bin"


@dataclass(frozen=True)
class SavedTrial:
    name: Annotated[str, msgspec.Meta(pattern=r"\A[\w-]+\Z")]  # begins the names of its files
    digits: Digits | None
    ping: Ping | None
    decision: Decision
    sonar_m: Annotated[float, msgspec.Meta(gt=0, le=1)] | None = None


@dataclass(frozen=True)
class Manifest:
    softer_commissioning: Literal[1]
    person: str
    consented_at: datetime
    engine: str
    false_accepts_per_visit: Annotated[float, msgspec.Meta(gt=0, le=0.01)]
    trials: Annotated[tuple[SavedTrial, ...], msgspec.Meta(min_length=1)]
