"""Softer's block in the Pi's config.txt, changed only after the owner has seen how."""

import difflib
import re
from collections.abc import Callable
from pathlib import Path

from softer.errors import BadInput
from softer.hardware.boards import Board
from softer.hardware.boot_config import BOOT_FOLDER, safety_lines
from softer.hardware.pins import Pin
from softer_tools.installation.machine import Machine

_BEGIN, _END = "# softer: begin (the installer rewrites this block)", "# softer: end"
_BLOCK = re.compile(rf"^{re.escape(_BEGIN)}\r?\n.*?^{_END}\r?(?:\n|\Z)", re.M | re.S)
_VENDOR_OVERLAYS = "https://github.com/Seeed-Studio/seeed-linux-dtoverlays"

Confirm = Callable[[str], bool]


def check_overlay(machine: Machine, board: Board) -> None:
    """Refuse to go on under an overlay that the daemon will refuse, unless it can be replaced."""
    path = _config_txt(machine)
    text = path.read_bytes().decode("latin-1") if path.is_file() else ""
    for name in (name for name in board.wrong_overlays if _loads(text, name)):
        steps = [] if _has_overlay(machine, board) else [_how_to_build(machine, board)]
        if _loads(_BLOCK.sub("", text), name):
            steps.insert(0, "Remove that line.")
        if steps:
            raise BadInput(
                f"{path} loads {name}, which is for another clock than this board's and distorts "
                f"the sound. It needs {board.overlay}. {' '.join(steps)}\n"
                "Then run the installer again. Nothing was changed."
            )


def configure(machine: Machine, board: Board | None, strike: Pin | None, confirm: Confirm) -> bool:
    """Load the board's overlay and hold the strike locked. Return whether the file changed."""

    def edit(others: str) -> list[str]:
        settings = safety_lines(strike) if strike else []
        if _loads(others, "i2c-rtc"):
            # Linux takes the time from the first real-time clock, which is a Pi 5's own.
            settings += ["[pi5]", "dtparam=rtc=off", "[all]"]
        # An empty `dtoverlay=` ends any overlay above, which would take `dtparam` for its own.
        lines = ["dtoverlay=", *settings] if settings else []
        if board is None or _loads(others, board.overlay):
            return lines
        if _has_overlay(machine, board):
            return [*lines, f"dtoverlay={board.overlay}"]
        print(
            f"The overlay {board.overlay} is not in {_overlays(machine)}, so there will be no "
            f"sound card. {_how_to_build(machine, board)}\n    sudo softer-install"
        )
        return lines

    return _rewrite(machine, edit, confirm)


def restore(machine: Machine, confirm: Confirm) -> bool:
    return _rewrite(machine, lambda _: [], confirm)


def _config_txt(machine: Machine) -> Path:
    return machine.path(BOOT_FOLDER) / "config.txt"


def _overlays(machine: Machine) -> Path:
    return machine.path(BOOT_FOLDER) / "overlays"


def _has_overlay(machine: Machine, board: Board) -> bool:
    return (_overlays(machine) / f"{board.overlay}.dtbo").is_file()


def _how_to_build(machine: Machine, board: Board) -> str:
    built = f"overlays/rpi/{board.overlay}-overlay.dtbo"
    return (
        "To build the overlay:\n"
        "    sudo apt-get install make device-tree-compiler\n"
        f"    git clone --depth 1 {_VENDOR_OVERLAYS} seeed\n"
        f"    make -C seeed {built}\n"
        f"    sudo cp seeed/{built} {_overlays(machine)}/{board.overlay}.dtbo"
    )


def _loads(text: str, overlay: str) -> bool:
    return re.search(rf"^\s*dtoverlay={re.escape(overlay)}\b", text, re.M) is not None


def _rewrite(machine: Machine, edit: Callable[[str], list[str]], confirm: Confirm) -> bool:
    path = _config_txt(machine)
    if not path.is_file():
        print(f"There is no {path}, so the boot configuration is left alone.")
        return False
    old = path.read_bytes().decode("latin-1")  # every byte comes back as it was
    others = _BLOCK.sub("", old)
    lines = edit(others)
    block = "\n".join([_BEGIN, "[all]", *lines, _END, ""]) if lines else ""
    if _BLOCK.search(old):
        new = _BLOCK.sub(lambda _: block, old)
    else:
        new = old + ("\n" if block and old and not old.endswith("\n") else "") + block
    if new == old:
        return False
    difference = difflib.unified_diff(
        old.splitlines(), new.splitlines(), str(path), str(path), lineterm=""
    )
    print(*difference, sep="\n")
    if not machine.dry_run and not confirm(f"Change {path} as shown?"):
        print(f"{path} is unchanged. Make that change yourself, or run again with --yes.")
        return False
    backup = path.with_name("config.txt.before-softer")
    if not backup.exists():
        machine.write(backup, old.encode("latin-1"))
    machine.write(path, new.encode("latin-1"))
    return True
