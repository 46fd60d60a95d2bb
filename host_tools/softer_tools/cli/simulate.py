"""`softer simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from softer.door.credentials import CredentialKind
from softer.door.events import Kind
from softer.errors import BadInput
from softer_tools.cli.common import AsJson, connect, print_json, read_credential, target
from softer_tools.client.connection import Target
from softer_tools.simulation import remote
from softer_tools.simulation.pins import Button
from softer_tools.simulation.visit_table import HEADINGS, format_visit

simulate = typer.Typer(rich_markup_mode=None)

Voice = Annotated[str, typer.Argument(help="A synthetic voice: ljspeech, john or cori.")]


@simulate.callback(invoke_without_command=True)
def _serve(
    context: typer.Context,
    folder: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the door here between runs.")
    ] = None,
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A daemon's configuration: for a broker, or rules."),
    ] = None,
    empty: Annotated[
        bool, typer.Option("--empty", help="Do not calibrate a new door, or enroll anyone.")
    ] = False,
    fast: Annotated[
        bool, typer.Option("--fast", help="Let sound pass as fast as it can be computed.")
    ] = False,
) -> None:
    """Keep a simulated door running for the other commands, or send it visitors."""
    if context.invoked_subcommand:
        if folder or config or empty or fast:
            raise BadInput("those options start a door; reach a running one through SOFTER_SOCKET")
        return
    if target(context) != Target():
        raise BadInput("a simulated door runs on this machine; to keep its state, give --folder")
    remote.require_host()
    from softer_tools.simulation.serving import serve

    serve(folder, config, typer.echo, empty=empty, paced=not fast)


@simulate.command()
def visit(
    context: typer.Context,
    voice: Voice,
    distance: Annotated[
        int | None,
        typer.Option(
            metavar="CM", min=remote.NEAREST_CM, max=remote.FURTHEST_CM, help="Else it is drawn."
        ),
    ] = None,
    height: Annotated[
        int | None,
        typer.Option(
            metavar="CM",
            min=-remote.MOST_HEIGHT_CM,
            max=remote.MOST_HEIGHT_CM,
            help="The mouth's height over the rig, negative below it. Else it is drawn.",
        ),
    ] = None,
    semitones: Annotated[
        float,
        typer.Option(
            min=-remote.MOST_SEMITONES, max=remote.MOST_SEMITONES, help="Shift the pitch."
        ),
    ] = 0.0,
    replay: Annotated[
        bool, typer.Option("--replay", help="Play an earlier answer from a loudspeaker.")
    ] = False,
    loudspeaker: Annotated[
        remote.Loudspeaker | None,
        typer.Option(help="Play the right digits in that voice from a loudspeaker on a stand."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Have a visitor ring and answer. Exits 0 if they are admitted and 1 if not."""
    distance_m, height_m = (None if cm is None else cm / 100 for cm in (distance, height))
    request = remote.SendVisitor(voice, distance_m, semitones, replay, height_m, loudspeaker)
    with connect(context) as door:
        result = door.ask(request)
    if as_json:
        print_json(result)
    else:
        who = f"{voice}, {loudspeaker} speaker" if loudspeaker else voice
        typer.echo(HEADINGS)
        typer.echo(format_visit(f"a recording of {voice}" if replay else who, result))
    raise typer.Exit(0 if result.outcome.decision.accepted else 1)


@simulate.command()
def stand(context: typer.Context, voice: Voice) -> None:
    """Leave a visitor at the door to answer it: for `enroll`, or an attempt started over MQTT."""
    with connect(context) as door:
        door.ask(remote.StandVisitor(voice))
    typer.echo(f"{voice} stands at the door, and will answer whenever it asks.")


@simulate.command()
def leave(context: typer.Context) -> None:
    """Empty the doorway."""
    with connect(context) as door:
        door.ask(remote.ClearDoorway())


@simulate.command()
def press(context: typer.Context, button: Button) -> None:
    """Press the call button or the exit button."""
    with connect(context) as door:
        door.ask(remote.PressButton(button))


@simulate.command(context_settings={"allow_extra_args": True})
def badge(context: typer.Context) -> None:
    """Hold a badge to the reader. Its number is asked for, or read from standard input."""
    _use_reader(context, CredentialKind.BADGE)


@simulate.command(context_settings={"allow_extra_args": True})
def pin(context: typer.Context) -> None:
    """Type a PIN on the keypad. It is asked for, or read from standard input."""
    _use_reader(context, CredentialKind.PIN)


def _use_reader(context: typer.Context, kind: CredentialKind) -> None:
    request = remote.UseReader(read_credential(context, kind))
    with connect(context) as door:
        event = door.ask(request)
    admitted = event.kind is Kind.ADMITTED
    result = f"Admitted as {event.person}" if admitted else f"Refused: {event.reason}"
    typer.echo(f"{result} ({event.detail})." if event.detail else f"{result}.")
    raise typer.Exit(0 if admitted else 1)
