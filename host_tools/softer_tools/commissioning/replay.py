"""Decides again on the recordings of a saved commissioning."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from softer.acoustics.pings import PingTrain
from softer.acoustics.ranging import Presence, Range, Ranger
from softer.acoustics.sonar import SonarTake
from softer.admin.verification import fetch_engine
from softer.audio.files import read_sound
from softer.audio.sound import DOOR_RATE_HZ, Samples
from softer.door.audio_session import BLOCK_S, Answer, within_span
from softer.errors import BadAudio, BadInput, Damaged, Fault
from softer.identity.decision import Decision, Enforcement, Reason
from softer.identity.endpointer import Endpointer, EndpointState
from softer.identity.serialization import unpack
from softer.identity.template import Template
from softer.identity.verifier import Roster, Verifier
from softer_tools.calibration.banks import read_bank_file
from softer_tools.commissioning.manifest import BANK, MANIFEST, TEMPLATE, Manifest, SavedTrial


def replay(folder: Path) -> Iterator[tuple[SavedTrial, Decision]]:
    """Range, endpoint and verify each answer again, from nothing but the folder."""
    if not (folder / MANIFEST).exists():
        raise BadInput(
            f"{folder} is a folder with no {MANIFEST}; give recordings, or a folder that "
            "`softer commission --save` wrote"
        )
    try:
        manifest = msgspec.json.decode((folder / MANIFEST).read_text("utf-8-sig"), type=Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadInput(f"{folder / MANIFEST}: changed, or from a newer Softer ({error})") from error
    try:
        roster = {manifest.person: unpack(Template, (folder / TEMPLATE).read_bytes())}
    except Damaged as error:
        raise BadInput(f"{folder / TEMPLATE}: damaged, or no template") from error
    engine = fetch_engine(manifest.engine)
    verifier = Verifier(engine, read_bank_file(folder / BANK), manifest.false_accepts_per_visit)
    for trial in manifest.trials:
        answer = _answer(folder, trial, verifier, roster)
        sonar = _sonar(folder, trial, answer)
        try:
            if reason := answer.refusal:
                yield trial, Decision(reason)
            else:
                yield trial, _decide(verifier, roster, answer, trial.digits, sonar)
        except BadAudio:
            yield trial, Decision(Reason.BAD_AUDIO)


def _decide(
    verifier: Verifier, roster: Roster, answer: Answer, digits: str | None, sonar: SonarTake | None
) -> Decision:
    if sonar:
        verifier = replace(verifier, liveness_enforcement=Enforcement.ENFORCE)
    return verifier.match(verifier.measure(answer.speech(), sonar=sonar), roster, digits).decision


def _sonar(folder: Path, trial: SavedTrial, answer: Answer) -> SonarTake | None:
    if trial.sonar_m is None:
        return None
    return SonarTake.of(_read(folder, trial, "prompt"), answer.recording, trial.sonar_m)


def _answer(folder: Path, trial: SavedTrial, verifier: Verifier, roster: Roster) -> Answer:
    ambient, sound = (_read(folder, trial, part) for part in ("ambient", "answer"))
    templates = [template.digits for template in roster.values() if template.digits]
    endpointer, state = Endpointer(ambient, trial.digits, templates), EndpointState.MORE
    block = round(BLOCK_S * DOOR_RATE_HZ)
    for start in range(0, sound.shape[1], block):
        if state is EndpointState.MORE:
            state = endpointer.feed(sound[:, start : start + block])
    closing, bank = Range(Presence.EMPTY, math.nan), verifier.bank
    if ping := trial.ping:
        train = PingTrain(np.array(ping.starts), np.array(ping.signs), ping.code)
        try:
            found = Ranger(bank.rig, bank.empty_scene).measure(_read(folder, trial, "echo"), train)
        except Fault as error:
            raise BadInput(
                f"{folder / trial.name}-echo.wav: not the ping as it was recorded"
            ) from error
        closing = within_span(found, bank)
    return Answer(state, endpointer, sound, closing)


def _read(folder: Path, trial: SavedTrial, part: str) -> Samples:
    path = folder / f"{trial.name}-{part}.wav"
    sound = read_sound(path)
    if (sound.channels, sound.rate_hz) != (2, DOOR_RATE_HZ):
        raise BadInput(f"{path}: no longer two channels at {DOOR_RATE_HZ} Hz, as it was recorded")
    return sound.samples
