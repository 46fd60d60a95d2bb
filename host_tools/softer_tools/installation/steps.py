"""Install, upgrade and uninstall. Each can be repeated, and none touches the people enrolled."""

import os
import sqlite3
import subprocess
import sys
import tempfile
import tomllib
from contextlib import closing
from pathlib import Path
from typing import Any

from softer.errors import BadInput
from softer.hardware.boards import BOARDS, DEFAULT_BOARD, Board
from softer.hardware.pins import ROLES, Pin
from softer.identity.speaker import model_file
from softer.links.control import group
from softer.store import FILE_NAME, FORMAT_VERSION
from softer_tools.installation import boot
from softer_tools.installation.machine import Machine
from softer_tools.installation.source import Source

_HOME = Path("/opt/softer")
_CURRENT = _HOME / "current"
_MODEL = _HOME / model_file.FILE_NAME
_CONFIG = Path("/etc/softer/softer.toml")
_PASSWORD = Path("/etc/softer/credentials/mqtt-password")
_STATE = Path("/var/lib/softer")
_UNIT = Path("/etc/systemd/system/softer.service")
_USERS = Path("/etc/sysusers.d/softer.conf")
_CARD_RULE = Path("/etc/udev/rules.d/89-softer.rules")  # before the sound servers' own, at 90
_COMMANDS = [Path("/usr/local/bin") / name for name in ("softer", "softerd", "softer-install")]
# pyalsaaudio and RPi.GPIO have no wheels for a Pi, and amixer sets the mixer.
_PACKAGES = ["alsa-utils", "gcc", "git", "libasound2-dev", "python3-dev", "python3-venv"]
# The installer's own may be uv's or pyenv's, in a home folder that the service cannot see.
_SYSTEM_PYTHON = "/usr/bin/python3"
_SQLITE_MAGIC = b"SQLite format 3\0"
_SELF_TEST = (
    "import pathlib, sys; from softer.identity.speaker.engines import load_engine; "
    "load_engine('neural', pathlib.Path(sys.argv[1]))"
)
_COVER_ADVICE = (
    "Whoever reaches the Pi's SD card, its USB sockets or its pins can open the door. Close the\n"
    "Pi and the sound board in a cover that opens from inside alone, with only sound holes in it."
)


def install(
    machine: Machine, source: Source, board: str | None, terminal: bool, confirm: boot.Confirm
) -> None:
    config_path = machine.path(_CONFIG)
    first_config = None if config_path.exists() else _first_config(source, board, terminal)
    gpio, voice, configured_board = _settings(config_path, first_config)
    if board not in (None, configured_board) or (terminal and gpio):
        raise BadInput(f"{config_path} says otherwise. Edit it, then install with no options.")
    profile = BOARDS.get(configured_board)
    if profile:
        boot.check_overlay(machine, profile)
    _check_store_format(machine, confirm)
    if first_config:
        machine.write(config_path, first_config.encode())
    if not machine.path(_PASSWORD).exists():
        machine.write(machine.path(_PASSWORD), b"", mode=0o600)

    _install_packages(machine)
    # Whatever can fail comes before the switch, so that a failed upgrade leaves the door running.
    release = _build_release(machine, source)
    machine.run(release / "bin/softerd", "check", "--config", config_path, quiet=True)
    if voice.get("engine") != "supervector" and voice.get("model") == str(_MODEL):
        _fetch_model(machine, release)
    voice_login = not gpio or group.has_voice_login(machine.root)
    _add_users(machine, source, voice_login)
    _switch_to(machine, source, release)

    strike = Pin(gpio["strike"], gpio.get("strike_active_low", False)) if gpio else None
    reboot = _reserve_card(machine, profile) | boot.configure(machine, profile, strike, confirm)
    machine.administer("systemctl", "restart", _UNIT.name)
    if gpio:
        _advise_on_mounting(profile, gpio)
    if machine.dry_run:
        print("Nothing was changed.")
    else:
        doctor = "sudo softer doctor" if voice_login else "softer doctor"
        print(f"Installed. {'Reboot' if reboot else 'Log in again'}, then run `{doctor}`.")


def uninstall(machine: Machine, confirm: boot.Confirm) -> None:
    if machine.path(_UNIT).exists():
        machine.administer("systemctl", "disable", "--now", _UNIT.name)  # which relocks
    boot.restore(machine, confirm)
    for path in (_UNIT, _USERS, _CARD_RULE, *_COMMANDS, _HOME):
        machine.remove(machine.path(path))
    machine.administer("systemctl", "daemon-reload")
    print(
        f"The people and the log in {_STATE}, the settings in {_CONFIG.parent} and the user softer "
        f"are kept. To erase them: sudo rm -r {_STATE} {_CONFIG.parent} && sudo userdel softer"
    )


def _first_config(source: Source, board: str | None, terminal: bool) -> str:
    if board is None:
        raise BadInput(f"Say which sound board this is: --board {' | '.join(BOARDS)}")
    text = (source.templates / "softer.toml").read_text(encoding="utf-8")
    text = text.replace(f'board = "{DEFAULT_BOARD}"', f'board = "{board}"')
    if terminal:
        text = text[: text.index("[gpio]")] + text[text.index("[voice]") :]
    return text


def _settings(path: Path, text: str | None) -> tuple[dict[str, Any], dict[str, Any], str]:
    """`[gpio]`, `[voice]` and the board. The new release checks them before any is acted on."""
    try:
        tables = tomllib.loads(text or path.read_text("utf-8-sig"))
        gpio, voice, audio = (dict(tables.get(name, {})) for name in ("gpio", "voice", "audio"))
        return gpio, voice, str(audio.get("board", DEFAULT_BOARD))
    except (ValueError, TypeError, RecursionError) as error:
        raise BadInput(f"{path} is not valid TOML, or has a value for a table: {error}.") from error


def _check_store_format(machine: Machine, confirm: boot.Confirm) -> None:
    """The daemon converts an older store as it starts, after which no older release opens it.

    No copy is kept for that: it would hold the voices of people who are removed later.
    """
    path = machine.path(_STATE) / FILE_NAME
    try:
        with path.open("rb") as file:
            header = file.read(64)
    except (FileNotFoundError, PermissionError):  # a first install, or a dry run without sudo
        return
    found, own = int.from_bytes(header[60:]), FORMAT_VERSION  # SQLite's user_version
    if not header.startswith(_SQLITE_MAGIC) or found == own:
        return
    if found > own:
        raise BadInput(
            f"{path} has format {found}, and this release reads up to {own}. To go back to it, "
            "stop the service, move that file away, install again, and restore a backup that "
            "was made before the upgrade. Nothing was changed."
        )
    if not _is_whole(path):
        raise BadInput(
            f"{path} is damaged, and cannot be converted. Run `softer backup FILE`, stop the "
            "service, move that file away, install again, and restore. Nothing was changed."
        )
    print(
        f"This release converts the people and the log to format {own}, which the release in use "
        "cannot open.\nGoing back needs a backup made before that: `softer backup FILE`."
    )
    if not machine.dry_run and not confirm("Upgrade now?"):
        raise BadInput("Nothing was changed. Make the backup, then answer yes or add --yes.")


def _is_whole(store: Path) -> bool:
    try:
        with closing(sqlite3.connect(f"{store.absolute().as_uri()}?mode=ro", uri=True)) as database:
            return bool(database.execute("PRAGMA quick_check(1)").fetchone() == ("ok",))
    except sqlite3.OperationalError:  # busy, or unreadable in a dry run: no sign of damage
        return True
    except sqlite3.DatabaseError:
        return False


def _install_packages(machine: Machine) -> None:
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ", *_PACKAGES]
    states = subprocess.run(query, capture_output=True, text=True, check=False).stdout.split()
    if states != ["installed"] * len(_PACKAGES):
        machine.administer("apt-get", "update")
        machine.administer("apt-get", "install", "--yes", "--no-install-recommends", *_PACKAGES)


def _build_release(machine: Machine, source: Source) -> Path:
    """Build a virtual environment in whichever of two folders is not in use.

    The installed copy has nothing newer to offer, and its source may be gone: it keeps its own.
    """
    release = machine.path(_CURRENT).resolve()
    if release != Path(sys.prefix).resolve():
        release = machine.path(_HOME) / ("b" if release.name == "a" else "a")
        python = _SYSTEM_PYTHON if machine.is_running else sys.executable
        machine.run(python, "-m", "venv", "--clear", release)
        # The lock file is complete. Softer's own list would add the laptop's packages.
        wanted = (
            f"--requirement={source.templates / 'requirements.lock'}",
            f"softer @ {source.url}",
        )
        pip = (release / "bin/python", "-I", "-m", "pip")
        machine.run(*pip, "install", "--quiet", "--no-cache-dir", "--no-deps", *wanted)
    return release


def _fetch_model(machine: Machine, release: Path) -> None:
    """Replace a model that is missing or damaged. An owner's copy may be any sound export."""

    def works(path: Path) -> bool:
        return path.is_file() and machine.passes(release / "bin/python", "-Ic", _SELF_TEST, path)

    def fetch() -> None:
        with tempfile.TemporaryDirectory() as folder:
            found = model_file.fetch_model(Path(folder) / model_file.FILE_NAME)
            if not works(found):
                raise BadInput(f"{found} is not a working speaker model: it failed the self-test.")
            machine.write(machine.path(_MODEL), found.read_bytes())

    if not works(machine.path(_MODEL)):
        machine.do("fetch the speaker model", fetch)


def _add_users(machine: Machine, source: Source, voice_login: bool) -> None:
    users = machine.path(_USERS)
    machine.write(users, (source.templates / "softer.sysusers").read_bytes())
    machine.run("systemd-sysusers", f"--root={machine.root}", _USERS.name)
    if voice_login:
        print(f"With voice login the group {group.NAME} is as good as root, so it is left empty.")
        for member in group.members(machine.root):
            machine.administer("gpasswd", "--delete", member, group.NAME)
    elif owner := os.environ.get("SUDO_USER"):
        machine.administer("usermod", "--append", "--groups", group.NAME, "--", owner)


def _reserve_card(machine: Machine, board: Board | None) -> bool:
    """Keep PipeWire and PulseAudio from opening the card or setting its mixer. Say if it is new."""
    path = machine.path(_CARD_RULE)
    if board is None:
        machine.remove(path)
        return False
    rule = (
        f'SUBSYSTEM=="sound", KERNEL=="card*", ATTR{{id}}=="{board.card_id}", '
        'ENV{ACP_IGNORE}="1", ENV{PULSE_IGNORE}="1"\n'
    )
    return machine.write(path, rule.encode())


def _advise_on_mounting(board: Board | None, gpio: dict[str, Any]) -> None:
    print(_COVER_ADVICE)
    if board and board.socket_pins is not None:
        pins = {role: gpio[role] for role in ROLES if role in gpio}
        covered = [f"{r} (GPIO{pin})" for r, pin in pins.items() if pin not in board.socket_pins]
        if covered:
            print(f"The HAT covers the header. Use a header splitter for {', '.join(covered)}.")


def _switch_to(machine: Machine, source: Source, release: Path) -> None:
    machine.do("flush the new release to disk", os.sync)
    machine.link(machine.path(_CURRENT), release.name)
    for command in _COMMANDS:
        machine.link(machine.path(command), machine.path(_CURRENT) / "bin" / command.name)
    machine.write(machine.path(_UNIT), (source.templates / _UNIT.name).read_bytes())
    machine.administer("systemctl", "daemon-reload")
    machine.administer("systemctl", "enable", _UNIT.name)
