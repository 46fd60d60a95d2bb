"""Calibration over a connection to a door: record there, write the report, install the bank."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from softer.admin import requests
from softer.admin.packing import pack_samples, unpack_samples
from softer.audio.sound import DOOR_RATE_HZ, Samples
from softer.errors import BadAudio
from softer_tools.calibration import session
from softer_tools.calibration.banks import choose_rig, install
from softer_tools.calibration.draft import CalibrationDraft
from softer_tools.calibration.ports import CalibrationProgress, Operator
from softer_tools.calibration.results import Calibration, sonar_verdict
from softer_tools.client.connection import Door, Target


class DoorRecorder:
    def __init__(self, door: Door) -> None:
        self._door = door

    def record(self, frames: int, play: Samples | None = None) -> Samples:
        played = None if play is None else pack_samples(play)
        return unpack_samples(self._door.ask(requests.Record(frames / DOOR_RATE_HZ, played)), 2)


def guided(
    door: Door,
    where: Target,
    operator: Operator,
    progress: CalibrationProgress,
    folder: Path,
    *,
    simulated: bool,
    restart: bool,
) -> None:
    """Until the last step the door keeps its old bank, so a run may stop anywhere."""
    draft = CalibrationDraft(folder / f"calibration-{where.file_name}-unfinished")
    door.ask(requests.Pause())
    if restart:
        draft.discard()
    progress.say("Voice entry is paused. If you stop, the same command carries on from there.")
    recorder = DoorRecorder(door)
    sonar_snr_db = session.measure_sonar(recorder)  # first, as its remedy may be a new loudspeaker
    progress.say(sonar_verdict(sonar_snr_db))
    calibration = session.calibrate(
        choose_rig(door),
        recorder,
        operator,
        simulated=simulated,
        progress=progress,
        draft=draft,
    )
    calibration = replace(calibration, sonar_snr_db=sonar_snr_db)
    if calibration.problem:
        draft.discard()
    report_and_install(door, where, calibration, folder, progress.say)
    draft.discard()


def report_and_install(
    door: Door, where: Target, calibration: Calibration, folder: Path, say: Callable[[str], None]
) -> None:
    from softer_tools.calibration.report import report  # matplotlib takes a second to import
    from softer_tools.reports.page import unused_page

    now = datetime.now().astimezone()
    page = unused_page(folder, f"calibration-{where.file_name}-{now:%Y-%m-%d}")
    folder.mkdir(parents=True, exist_ok=True)
    page.write_text(report(calibration, str(where), f"{now:%Y-%m-%d %H:%M %Z}"), encoding="utf-8")
    say(f"Report: {page}")
    if calibration.problem:
        raise BadAudio(f"the bank was not installed: {calibration.problem}")
    page.with_suffix(".npz").write_bytes(calibration.bank.to_bytes())
    say(f"Bank: {page.with_suffix('.npz')}")
    say(calibration.verdict)
    say(install(door, calibration.bank))
