"""The group that may use the control socket, and why voice login needs it empty.

A member can link their own voice to any account, so with voice login each is as good as root. The
installer uses this too, so it imports the standard library alone.
"""

import re
from contextlib import suppress
from pathlib import Path

from softer.errors import Fault

NAME = "softer"
_PAM_LINE = re.compile(rb"^[^#\n]*pam_exec\.so.*softer\s+pam\b", re.M)


def members(root: Path = Path("/")) -> list[str]:
    with suppress(FileNotFoundError):
        for line in (root / "etc/group").read_text("utf-8", "surrogateescape").splitlines():
            if line.startswith(f"{NAME}:"):
                return [user for user in line.rpartition(":")[2].split(",") if user]
    return []


def has_voice_login(root: Path = Path("/")) -> bool:
    for service in (root / "etc/pam.d").glob("*"):
        with suppress(OSError):
            if _PAM_LINE.search(service.read_bytes().replace(b"\\\n", b" ")):
                return True
    return False


def check_empty(root: Path = Path("/")) -> None:
    if users := members(root):
        raise Fault(
            f"With voice login, the group {NAME} is as good as root, and it holds "
            f"{', '.join(users)}. Run `sudo gpasswd --delete {users[0]} {NAME}`, log in again, "
            "and use `sudo softer` from then on."
        )
