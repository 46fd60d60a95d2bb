"""This machine's user accounts."""

import getpass
import os
from contextlib import suppress


def account_exists(account: str) -> bool:
    try:
        import pwd  # which Windows lacks

        return bool(pwd.getpwnam(account))
    except (ImportError, KeyError):
        return False


def account_name(user_id: int) -> str:
    import pwd

    with suppress(KeyError):
        return pwd.getpwuid(user_id).pw_name
    return f"uid {user_id}"


def own_account() -> str:
    return getpass.getuser() if os.name == "nt" else account_name(os.geteuid())
