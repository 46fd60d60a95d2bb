"""`softer doctor`."""

import textwrap
from dataclasses import asdict

import typer

from softer.app.doctor.findings import Finding
from softer_tools.cli.common import AsJson, each_door, print_json
from softer_tools.client.connection import Target
from softer_tools.doors.diagnosis import diagnose

_LINE_WIDTH = 100


def doctor(context: typer.Context, as_json: AsJson = False) -> None:
    """Check an installation, and say what to do next. Exits 1 if a check fails."""
    with each_door(context) as doors:
        found = doors.each_target(diagnose)
        for where, findings in found.items():
            if as_json:
                for finding in findings:
                    print_json({"door": str(where), **asdict(finding)})
            elif not doors.several:
                _print(findings, where)
            elif doubts := tuple(finding for finding in findings if finding.verdict != "ok"):
                typer.echo(f"{where}:")
                _print(doubts, where)
                typer.echo()
            else:
                typer.echo(f"{where}: all {len(findings)} checks are ok.")
    raise typer.Exit(
        any(each.verdict == "failed" for findings in found.values() for each in findings)
    )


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
    if (door := where.name or where.host) and command.startswith("softer "):
        return command.replace("softer", f"softer --door {door}", 1)
    return f"ssh -t {where.host} {command}" if where.host else command
