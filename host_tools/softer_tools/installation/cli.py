"""`softer-install`, which `systemd/install.sh` also runs."""

import argparse
import os
import sys
from pathlib import Path

from softer.app.standard_streams import write_utf8
from softer.errors import BadInput, SofterError
from softer.hardware.boards import BOARDS
from softer_tools.installation import steps
from softer_tools.installation.machine import Machine
from softer_tools.installation.source import find_source


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="softer-install",
        description="Install Softer as a service, or upgrade it. People and settings are kept.",
        epilog="To install without downloading the model, name a copy in SOFTER_MODEL.",
    )
    add = parser.add_argument
    add("--board", choices=BOARDS, help="the sound board; needed the first time")
    add("--terminal", action="store_true", help="this machine has no strike")
    add("--dry-run", action="store_true", help="show every change and make none")
    add(
        "--yes", action="store_true", help="change config.txt and the store's format without asking"
    )
    add("--uninstall", action="store_true", help="remove the service and the program")
    add("--root", type=Path, default="/", help="try it out in this folder, starting no service")
    return parser


def _ask(question: str) -> bool:
    return sys.stdin.isatty() and input(f"{question} [y/N] ").strip().lower() in ("y", "yes")


def main() -> int:
    write_utf8()
    options = _parser().parse_args()
    machine = Machine(options.root.resolve(), options.dry_run)
    confirm = (lambda _: True) if options.yes else _ask
    try:
        if sys.platform != "linux" or sys.maxsize < 2**32:
            raise BadInput("The service needs 64-bit Linux, such as Raspberry Pi OS (64-bit).")
        if machine.is_running and not machine.dry_run and os.geteuid() != 0:
            raise BadInput("Run this with sudo, or with --dry-run to see what it would do.")
        os.umask(0o022)  # the service's own user has to read what root installs
        os.environ.pop("PYTHONPATH", None)  # or pip would take this copy for the new one
        os.environ.setdefault("TMPDIR", "/var/tmp")  # /tmp may be in a small Pi's memory
        if options.uninstall:
            steps.uninstall(machine, confirm)
        else:
            steps.install(machine, find_source(), options.board, options.terminal, confirm)
    except (SofterError, OSError) as error:
        print(f"softer-install: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
