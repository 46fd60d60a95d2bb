"""`softerd`. Each command imports what it needs, so that `relock` and `connect` start quickly."""

import argparse
import logging
import os
import sys
from pathlib import Path

from softer import __version__
from softer.app.standard_streams import write_utf8
from softer.errors import SofterError

DEFAULT_CONFIG = Path("/etc/softer/softer.toml")


def _run(config_path: Path) -> None:
    """run the door"""
    from softer.app import service

    service.run(config_path)


def _relock(config_path: Path) -> None:
    """drive the strike to locked, and exit"""
    from softer.app import config, service

    if gpio := config.load_outputs(config_path):
        with service.strike_process(gpio):
            pass  # claiming the pins is what locks it


def _check(config_path: Path) -> None:
    """check the configuration, and print it with every default filled in"""
    # The wiring is imported too, so that an upgrade with a broken library fails here.
    from softer.app.doctor.checks import second_factor, usable_config

    config = usable_config(config_path)
    second_factor(config)
    print(config.model_dump_json(indent=2))


def _diagnose(config_path: Path) -> None:
    """print, for `softer doctor`, what can be found out while the daemon is down"""
    from softer.app.doctor.checks import without_daemon
    from softer.links.control.protocol import line

    sys.stdout.buffer.write(line(without_daemon(config_path)))


def _connect(_: Path) -> None:
    """join standard input and output to the control socket, for `softer --door`"""
    from softer.links.control.bridge import bridge

    bridge()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="softerd", description="The Softer voice lock's daemon.")
    parser.add_argument("--version", action="version", version=f"softerd {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in (_run, _relock, _check, _diagnose, _connect):
        options = commands.add_parser(command.__name__.lstrip("_"), help=command.__doc__)
        options.set_defaults(
            command=command, config=Path(os.environ.get("SOFTER_CONFIG") or DEFAULT_CONFIG)
        )
        if command is not _connect:
            help_text = f"default: $SOFTER_CONFIG, or else {DEFAULT_CONFIG}"
            options.add_argument(
                "--config", type=Path, metavar="FILE", default=argparse.SUPPRESS, help=help_text
            )
    return parser


def main() -> int:
    write_utf8()
    options = _parser().parse_args()
    logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
    try:
        options.command(options.config)
    except (SofterError, OSError) as error:
        print(f"softerd: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
