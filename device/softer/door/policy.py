"""The owner's choices about who gets in."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from softer.door.retention import KEEP_EXPIRED_DAYS
from softer.identity.decision import FALSE_ACCEPTS_PER_VISIT, Enforcement


class Policy(BaseModel):
    """The `[door]` table of the configuration."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    challenge: Literal["digits", "off"] = "digits"
    field_check: Enforcement = Enforcement.ENFORCE
    liveness: Enforcement = Enforcement.ENFORCE
    false_accepts_per_visit: float = FALSE_ACCEPTS_PER_VISIT
    adaptation: bool = True
    second_factor: bool = False  # for everyone; `Access.second_factor` asks it of one person
    second_factor_window_s: float = Field(default=120, ge=10, le=900)
    log_days: int = Field(default=365, ge=1, le=36_500, strict=True)
    keep_expired_days: int = Field(default=KEEP_EXPIRED_DAYS, ge=1, le=36_500, strict=True)

    @field_validator("false_accepts_per_visit", mode="before")
    @classmethod
    def _require_share(cls, share: object) -> object:
        """Someone who writes 0.1 for 0.1 % must not be steered to the loosest value."""
        if not (isinstance(share, float) and 1e-6 <= share <= 0.01):
            raise ValueError(
                "must be a share from 0.000001 to 0.01, and no percentage: "
                "0.001 is 0.1 %, or one visit in 1,000"
            )
        return share

    @property
    def not_enforced(self) -> tuple[str, ...]:
        """Each check that refuses nobody, with its setting."""
        settings = {"digits": self.challenge, "field": self.field_check, "liveness": self.liveness}
        return tuple(f"{check}: {to}" for check, to in settings.items() if to in ("report", "off"))
