"""Calibration at a door on the far end of a connection: recording there, and installing a bank."""

import re
from collections.abc import Callable
from datetime import datetime
from itertools import count
from pathlib import Path

from softer.acoustics.bank import LARGEST_FILE_BYTES, Bank
from softer.acoustics.rig import DEFAULT_RIG, Rig, rig_named
from softer.admin import requests
from softer.audio.sound import DOOR_RATE_HZ, Samples
from softer.errors import BadAudio, BadInput
from softer_tools.calibration import session
from softer_tools.calibration.draft import CalibrationDraft
from softer_tools.calibration.ports import CalibrationProgress, Installer
from softer_tools.calibration.results import Calibration
from softer_tools.client.connection import Door, Target
from softer_tools.client.recording import record


class DoorRecorder:
    def __init__(self, door: Door) -> None:
        self._door = door

    def record(self, frames: int, play: Samples | None = None) -> Samples:
        return record(self._door, frames / DOOR_RATE_HZ, play)


def guided(
    door: Door,
    where: Target,
    installer: Installer,
    progress: CalibrationProgress,
    folder: Path,
    *,
    simulated: bool,
    restart: bool,
) -> None:
    """Until the last step the door keeps its old bank, so a run may stop anywhere."""
    draft = CalibrationDraft(folder / f"calibration-{_file_name(where)}-unfinished")
    door.ask(requests.Pause())
    if restart:
        draft.discard()
    progress.say("Voice entry is paused. If you stop, the same command carries on from there.")
    calibration = session.calibrate(
        rig_of(door),
        DoorRecorder(door),
        installer,
        simulated=simulated,
        progress=progress,
        draft=draft,
    )
    if calibration.flaw:
        draft.discard()
    report_and_install(door, where, calibration, folder, progress.say)
    draft.discard()


def report_and_install(
    door: Door, where: Target, calibration: Calibration, folder: Path, say: Callable[[str], None]
) -> None:
    from softer_tools.calibration.report import report  # matplotlib takes a second to import

    now = datetime.now().astimezone()
    stem = f"calibration-{_file_name(where)}-{now:%Y-%m-%d}"
    pages = (folder / f"{stem}-{number}.html" for number in count(1))
    page = next(p for p in pages if not p.exists() and not p.with_suffix(".npz").exists())
    folder.mkdir(parents=True, exist_ok=True)
    page.write_text(report(calibration, str(where), f"{now:%Y-%m-%d %H:%M %Z}"), encoding="utf-8")
    say(f"Report: {page}")
    if calibration.flaw:
        raise BadAudio(f"the bank was not installed: {calibration.flaw}")
    page.with_suffix(".npz").write_bytes(calibration.bank.to_bytes())
    say(f"Bank: {page.with_suffix('.npz')}")
    say(calibration.verdict)
    say(install(door, calibration.bank))


def install(door: Door, bank: Bank) -> str:
    """Replace the door's bank in one transaction, and say what happened."""
    replaces = door.ask(requests.GetBank()) is not None
    door.ask(requests.SetBank(bank.to_bytes()))
    if replaces:
        return "Installed. Everyone stays enrolled; `softer calibrate rollback` goes back."
    return "Installed. Next: `softer enroll NAME`."


def rig_of(door: Door, chosen: str | None = None) -> Rig:
    return rig_named(chosen or door.ask(requests.GetRig()) or DEFAULT_RIG.name)


def bank_of(door: Door) -> Bank | None:
    packed = door.ask(requests.GetBank())
    return None if packed is None else Bank.from_bytes(packed)


def read_bank(path: Path) -> Bank:
    with path.open("rb") as file:
        packed = file.read(LARGEST_FILE_BYTES + 1)
    try:
        return Bank.from_bytes(packed)
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from error


def _file_name(where: Target) -> str:
    return re.sub(r"\W+", "-", where.host or "local")
