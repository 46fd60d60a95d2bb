"""`softer pam`: the voice check that `pam_exec` runs."""

from pathlib import Path
from typing import Annotated

import typer


def pam(
    socket: Annotated[
        Path | None, typer.Option(help="The daemon's login socket, if not the usual one.")
    ] = None,
    deadline: Annotated[
        int, typer.Option(min=1, max=300, help="Seconds after which the password is asked for.")
    ] = 60,
) -> None:
    """Verify the voice of the person linked to an account, for pam_exec."""
    from softer.links.control import group
    from softer.links.login_client import LOGIN_SOCKET, ask
    from softer_tools.client.local_login import exit_with_caller, local_account

    exit_with_caller()
    group.check_empty()
    if not ask(socket or LOGIN_SOCKET, local_account(), deadline):
        raise typer.Exit(1)
