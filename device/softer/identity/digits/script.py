"""What the door asks people to say."""

import secrets

DIGITS = "0123456789"
CHALLENGE_LENGTH = 5

# For guided enrollment. Each digit comes once in each position, never twice after the same digit.
SCRIPT = (
    "03175", "58620", "14286", "69731", "25397",
    "70842", "36408", "81953", "47519", "92064",
)  # fmt: skip


def draw_challenge() -> str:
    """One of the 100,000 strings, all equally likely: the bound on replays rests on that."""
    return "".join(secrets.choice(DIGITS) for _ in range(CHALLENGE_LENGTH))
