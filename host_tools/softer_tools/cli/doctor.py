"""`softer doctor`."""

import subprocess
import sys
import textwrap

import msgspec
import typer

from softer.app.doctor.findings import Diagnose, Finding
from softer.errors import BadInput, Fault
from softer_tools.cli.common import AsJson, print_json, target
from softer_tools.client.connection import Target, ssh_command

_LINE_WIDTH = 100


def doctor(context: typer.Context, as_json: AsJson = False) -> None:
    """Check an installation, and say what to do next. Exits 1 if a check fails."""
    where = target(context)
    if where.state:
        raise BadInput("doctor checks a door, and a state folder has none; leave out --state")
    try:
        with where.connect() as door:
            findings = door.ask(Diagnose())
    except Fault as error:
        down = Finding("daemon", "failed", str(error), "journalctl -u softer -e")
        findings = (*_without_daemon(where, error), down)
    if as_json:
        for finding in findings:
            print_json(finding)
    else:
        _print(findings, where)
    raise typer.Exit(any(finding.verdict == "failed" for finding in findings))


def _without_daemon(where: Target, unreached: Fault) -> tuple[Finding, ...]:
    command = (
        ssh_command(where.host, "softerd", "diagnose")
        if where.host
        else [sys.executable, "-P", "-m", "softer.app.cli", "diagnose"]
    )
    try:
        output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
        return msgspec.json.decode(output, type=tuple[Finding, ...])
    except (OSError, subprocess.CalledProcessError, msgspec.DecodeError):
        raise unreached from None


def _print(findings: tuple[Finding, ...], where: Target) -> None:
    width = max(len(finding.check) for finding in findings)
    for finding in findings:
        label = f"{finding.verdict:<8} {finding.check:<{width}}  "
        typer.echo(
            textwrap.fill(
                finding.detail,
                _LINE_WIDTH,
                initial_indent=label,
                subsequent_indent=" " * len(label),
                break_long_words=False,
                break_on_hyphens=False,
            )
        )
    typer.echo(f"\nNext: {_next_command(findings, where)}")


def _next_command(findings: tuple[Finding, ...], where: Target) -> str:
    """Checks run in the order that things depend on each other, so the first failure leads."""
    failed = [finding for finding in findings if finding.verdict == "failed"]
    doubted = [finding for finding in findings if finding.verdict == "warning"]
    command = next(
        (f.next_command for f in failed + doubted if f.next_command), "softer log --follow"
    )
    if where.host is None:
        return command
    if command.startswith("softer "):
        return command.replace("softer", f"softer --door {where.host}", 1)
    return f"ssh -t {where.host} {command}"
