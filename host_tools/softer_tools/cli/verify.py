"""`softer verify`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from softer.admin.requests import Verify
from softer.door.access import tidy_name
from softer.errors import BadAudio, BadInput
from softer.identity.decision import Decision, Reason
from softer.identity.digits.script import CHALLENGE_LENGTH, DIGITS
from softer_tools.cli import options
from softer_tools.cli.common import AsJson, connect, print_json, warn


def verify(
    context: typer.Context,
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE", help="Two-channel recordings, or one folder from `commission --save`."
        ),
    ],
    distance_m: Annotated[float | None, options.DISTANCE] = None,
    digits: Annotated[
        str | None, typer.Option(metavar="38150", help="Also check that these digits are said.")
    ] = None,
    person: Annotated[
        str | None, typer.Option(metavar="NAME", help="Check against this person alone.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Decide on recordings, without moving the lock. A file has no sonar, and so no liveness.

    Exits with 0 if all are accepted, 1 if any is refused, and 2 if any cannot be judged.
    """
    # A folder brings its own template, so it must never pass for a file that a script checks.
    if folders := [file for file in files if Path(file).is_dir()]:
        if len(files) == 1 and all(option is None for option in (distance_m, digits, person)):
            raise typer.Exit(_replay(Path(files[0]), as_json))
        raise BadInput(
            f"{folders[0]} is a folder; give the recordings in it or, to replay a commissioning, "
            "give it alone, without --distance, --digits or --person"
        )
    if distance_m is None:
        raise BadInput("give --distance: how many centimeters the mouth was from the rig")
    from softer.admin.packing import pack_speech
    from softer_tools.enrollment.files import printable, read_speech

    challenge = None if digits is None else _challenge(digits)
    name = None if person is None else tidy_name(person)
    status = 0
    with connect(context) as door:
        for file in files:
            try:
                speech = pack_speech(read_speech(file, distance_m))
                decision = door.ask(Verify(speech, challenge, name))
                status = max(status, 0 if decision.accepted else 1)
            except BadAudio as error:
                warn(error)
                decision, status = Decision(Reason.BAD_AUDIO), 2
            (_print_json if as_json else _print_words)(printable(file), decision)
    raise typer.Exit(status)


def _replay(folder: Path, as_json: bool) -> int:
    from softer_tools.commissioning.replay import replay
    from softer_tools.enrollment.files import printable

    decisions = list(replay(folder))
    for trial, decision in decisions:
        name, recorded = printable(str(folder / trial.name)), trial.decision.reason
        if as_json:
            _print_json(name, decision, at_door=recorded)
        else:
            _print_words(name, decision)
            if recorded is not decision.reason:
                typer.echo(f"  At the door it was {recorded}.")
    if not as_json:
        same = sum(trial.decision.reason is decision.reason for trial, decision in decisions)
        typer.echo(f"{same} of {len(decisions)} decisions are the same as at the door.")
    return 0 if all(decision.accepted for _, decision in decisions) else 1


def _challenge(typed: str) -> str:
    digits = "".join(typed.split())
    if len(digits) != CHALLENGE_LENGTH or set(digits) - set(DIGITS):
        raise BadInput(f"--digits takes {CHALLENGE_LENGTH} digits, like 38150, not {typed!r}")
    return digits


def _print_json(file: str, decision: Decision, **more: object) -> None:
    print_json(
        {
            "file": file,
            "accepted": decision.accepted,
            "person": decision.person,
            "reason": decision.reason,
            "scores": dict(_scores(decision)),
            "liveness_checked": decision.scores.liveness is not None,
            **more,
        }
    )


def _print_words(file: str, decision: Decision) -> None:
    verdict = (
        f"accepted as {decision.person}" if decision.accepted else f"refused, {decision.reason}"
    )
    scores = ", ".join(f"{check} {score:+.2f}" for check, score in _scores(decision))
    if scores and decision.scores.liveness is None:
        scores += "; liveness not checked"
    typer.echo(f"{file}: {verdict}" + (f" ({scores})" if scores else ""))


def _scores(decision: Decision) -> list[tuple[str, float]]:
    """Only the checks that were made."""
    return [(check, score) for check, score in asdict(decision.scores).items() if score is not None]
