"""The `softer` command."""

import os
import sys
import traceback
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from softer import __version__
from softer.app.standard_streams import write_utf8
from softer.errors import SofterError
from softer_tools.cli.common import warn
from softer_tools.doors.saved import choose

# Each is a function, or a group, in the module of the same name. They import what is heavy only
# when they run, so that help and administration stay quick on a Pi.
_COMMANDS = (
    "demo",
    "simulate",
    "doctor",
    "calibrate",
    "enroll",
    "commission",
    "verify",
    "people",
    "credentials",
    "groups",
    "holidays",
    "log",
    "door",
    "doors",
    "sync",
    "backup",
    "restore",
    "pam",
    "evaluate",
)
# The installer leaves these off a door.
_LAPTOP_ONLY = {
    "jinja2",
    "joblib",
    "matplotlib",
    "noisereduce",
    "pyroomacoustics",
    "scipy",
    "sklearn",
    "sounddevice",
    "soundfile",
}

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they would print local variables: passphrases and voices
)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"softer {__version__}")
        raise typer.Exit


@app.callback()
def _choose_targets(
    context: typer.Context,
    door: Annotated[
        list[str] | None,
        typer.Option(
            metavar="DOOR",
            help="A saved door, `all` of them, or [USER@]HOST over SSH. May be repeated.",
        ),
    ] = None,
    state: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="A local folder, with no daemon. May be repeated."),
    ] = None,
    _: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Show the version and exit."
        ),
    ] = False,
) -> None:
    """Softer, a voice lock. Without --door or --state, commands go to this machine's daemon."""
    context.obj = choose(door or (), state or ())


for _name in _COMMANDS:
    _command = getattr(import_module(f"softer_tools.cli.{_name}"), _name)
    if isinstance(_command, typer.Typer):
        app.add_typer(_command, name=_name)
    else:
        app.command(_name)(_command)


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # on arrays this small, a pool only spins
    write_utf8()
    try:
        app()
    except (SofterError, OSError) as error:
        warn(error)
        sys.exit(2)
    except Exception as error:  # Python would exit with 1, which here means a refusal
        missing = isinstance(error, ModuleNotFoundError) and (error.name or "").partition(".")[0]
        if missing in _LAPTOP_ONLY:
            warn(
                f"this command needs {missing}, which a door is installed without; run it on a "
                "laptop that has Softer, with `softer --door HOST` if it is for this door"
            )
        else:
            traceback.print_exc()
        sys.exit(2)
