"""The doctor's findings at a door, even with its daemon down."""

import subprocess
import sys

import msgspec

from softer.app.doctor.findings import Diagnose, Finding
from softer.errors import BadInput, Fault
from softer_tools.client.connection import Target, ssh_command


def diagnose(target: Target) -> tuple[Finding, ...]:
    if target.state:
        raise BadInput("doctor checks a door, and a state folder has none; leave out --state")
    try:
        with target.connect() as door:
            return door.ask(Diagnose())
    except Fault as error:
        down = Finding("daemon", "failed", str(error), "journalctl -u softer -e")
        return (*_without_daemon(target, error), down)


def _without_daemon(target: Target, unreached: Fault) -> tuple[Finding, ...]:
    if target.socket:  # nothing says which configuration is that daemon's
        return ()
    command = (
        ssh_command(target.host, "softerd", "diagnose")
        if target.host
        else [sys.executable, "-P", "-m", "softer.app.cli", "diagnose"]
    )
    try:
        output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
        return msgspec.json.decode(output, type=tuple[Finding, ...])
    except (OSError, subprocess.CalledProcessError, msgspec.DecodeError):
        raise unreached from None
