"""Keeps a commissioning's recordings, with all that is needed to decide on them again."""

import re
from datetime import datetime
from pathlib import Path

import msgspec
import soundfile

from softer.admin.packing import unpack_samples
from softer.audio.sound import DOOR_RATE_HZ
from softer.errors import BadInput
from softer_tools.commissioning.manifest import BANK, MANIFEST, TEMPLATE, Manifest, SavedTrial
from softer_tools.commissioning.session import Commissioning


def prepare(folder: Path) -> None:
    """Before anyone has spoken, so that a folder that will not do costs nothing."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise BadInput(f"{folder} holds other files; give --save a new or empty folder")
    folder.chmod(0o700)


def save(run: Commissioning, folder: Path, consented_at: datetime) -> int:
    """Return the number of answers. With none, nothing is written."""
    trials = []
    for number, trial in enumerate(run.trials, 1):
        if recorded := trial.recorded:
            name = re.sub(r"\W+", "-", f"{number:02} {trial.step.name}")
            parts = {
                "ambient": recorded.ambient,
                "prompt": recorded.prompt,
                "answer": recorded.sound,
                "echo": recorded.echo,
            }
            for part, packed in parts.items():
                if packed:
                    samples = unpack_samples(packed, 2).T
                    soundfile.write(folder / f"{name}-{part}.wav", samples, DOOR_RATE_HZ, "FLOAT")
            decision = trial.outcome.decision
            trials.append(
                SavedTrial(name, recorded.digits, recorded.ping, decision, recorded.sonar_m)
            )
    if trials and (setup := run.setup).template:
        (folder / BANK).write_bytes(setup.bank)
        (folder / TEMPLATE).write_bytes(setup.template)
        manifest = Manifest(
            1, setup.person, consented_at, setup.engine, setup.false_accepts, tuple(trials)
        )
        (folder / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)))
    return len(trials)
