"""The owner's choices about who gets in: the `[door]` table of the configuration."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class Policy(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    challenge: Literal["digits", "off"] = "digits"
    second_factor: bool = False  # for everyone; `Access.second_factor` asks it of one person
    second_factor_window_s: float = Field(default=120, ge=10, le=900)
    log_days: int = Field(default=365, ge=1, le=36_500, strict=True)
