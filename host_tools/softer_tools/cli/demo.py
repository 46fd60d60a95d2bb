"""`softer demo`."""

from typing import Annotated

import typer

from softer_tools.simulation.remote import require_host


def demo(
    live: Annotated[
        bool, typer.Option("--live", help="Enroll and try your own voice, by this microphone.")
    ] = False,
) -> None:
    """Watch visitors come to a simulated door. Needs no hardware, broker or download."""
    require_host()
    if live:
        from softer_tools.simulation.live import try_own_voice

        try_own_voice(typer.echo)
    else:
        from softer_tools.simulation.demo import play_script

        play_script(typer.echo)
