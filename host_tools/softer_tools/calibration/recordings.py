"""Calibrating from a folder of recordings, and the signals to record for it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import numpy as np
import soundfile

from softer.acoustics.bank import CLOSEST_SPACING_M, MOST_POSITIONS, REACH_M, Bank
from softer.acoustics.pings import PingTrain
from softer.acoustics.ranging import EmptyScene
from softer.acoustics.rig import FURTHEST_M, NEAREST_M, Rig
from softer.acoustics.sweep import stimulus
from softer.audio.files import is_audio_file, read_sound
from softer.audio.sound import DOOR_RATE_HZ, Samples
from softer.errors import BadAudio, BadInput, SofterError
from softer_tools.calibration.results import Calibration
from softer_tools.calibration.takes import CLIPPED, check_levels, check_sweep

# Written out, so that a recording made under one release is understood by the next.
FILE_TRAIN = PingTrain(
    starts=np.cumsum([0, 460, 384, 555, 422, 593, 498, 403, 536]),
    signs=np.array([1.0, 1.0, -1.0, 1.0, -1.0, -1.0, -1.0, 1.0, -1.0]),
)

_DISTANCE = re.compile(r"(\d+(?:[.,]\d+)?)[ _-]?cm", re.ASCII)
_PADDING_S = 0.5
# Lower rates lose the ping, and their filters ring for longer than the response that is kept.
_LEAST_RATE_HZ = 44_100


def write_signals(folder: Path) -> list[Path]:
    """`sweep.wav` for the loudspeaker and `pings.wav` for the door's own loudspeaker."""
    signals = {folder / "sweep.wav": stimulus(), folder / "pings.wav": FILE_TRAIN.samples}
    for path in signals:
        if path.exists():
            raise BadInput(f"{path} is already there; remove it, or choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    for path, samples in signals.items():
        with path.open("wb") as file:
            soundfile.write(file, np.pad(samples, round(_PADDING_S * DOOR_RATE_HZ)), DOOR_RATE_HZ)
    return list(signals)


def calibrate_from(folder: Path, rig: Rig, earlier: Bank | None) -> Calibration:
    """Read `12cm.wav` and its like, `empty.wav` and `sweep.wav`.

    Without `empty`, the empty scene is the earlier bank's. Without `sweep`, it was Softer's own.
    """
    files = _audio_files(folder)
    files.pop("pings", None)
    empty, sweep = files.pop("empty", None), files.pop("sweep", None)
    positions = _positions(folder, files)

    if empty:
        with _about(empty):
            recording = _two_channels(empty)
            levels = check_levels(rig, recording, FILE_TRAIN)
            scene, simulated = EmptyScene.measure([(recording, FILE_TRAIN)]), False
    elif earlier and earlier.rig == rig:
        # A real door must not take a simulated scene for its own, so the mark carries over.
        scene, simulated, levels = earlier.empty_scene, earlier.simulated, None
    else:
        raise BadInput(
            f"{folder} has no empty.wav, and there is no {rig.name} bank to take the empty scene "
            "from; record pings.wav, played by the door's loudspeaker into the empty doorway"
        )

    played = _played(sweep) if sweep else stimulus()
    takes = []
    for distance_m, path in positions:
        with _about(path):
            takes.append(check_sweep(rig, _two_channels(path), played, distance_m))
    return Calibration.of(rig, scene, takes, levels, simulated)


def _audio_files(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise BadInput(f"{folder} is not a folder")
    files: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        if is_audio_file(path):
            other = files.setdefault(path.stem.strip().lower(), path)
            if other != path:
                raise BadInput(f"{other} and {path} stand for the same recording; remove one")
    return files


def _positions(folder: Path, files: dict[str, Path]) -> list[tuple[float, Path]]:
    if not 3 <= len(files) <= MOST_POSITIONS:
        raise BadInput(
            f"{folder} holds {len(files)} recordings of the sweep; a bank needs 3 to "
            f"{MOST_POSITIONS}, each named for its distance, such as 12cm.wav"
        )
    positions = []
    for name, path in files.items():
        if not (match := _DISTANCE.fullmatch(name)):
            raise BadInput(f"{path}: name it for its distance, such as 12cm.wav, or move it away")
        distance_m = float(match[1].replace(",", ".")) / 100
        if not NEAREST_M - REACH_M <= distance_m <= FURTHEST_M + REACH_M:
            raise BadInput(
                f"{path}: the door listens from {100 * NEAREST_M:g} to {100 * FURTHEST_M:g} cm, "
                "and this distance is too far outside that; move the file away"
            )
        positions.append((distance_m, path))
    positions.sort()
    for (nearer_m, nearer), (further_m, further) in pairwise(positions):
        if further_m - nearer_m < CLOSEST_SPACING_M - 1e-9:
            raise BadInput(f"{nearer} and {further} are at the same distance; remove one")
    return positions


def _two_channels(path: Path) -> Samples:
    sound = read_sound(path)
    if sound.channels != 2:
        raise BadAudio(f"needs one channel for each of two microphones, and has {sound.channels}")
    if sound.rate_hz < _LEAST_RATE_HZ:
        raise BadAudio(
            f"{sound.rate_hz} Hz is too low a rate; record at {_LEAST_RATE_HZ} Hz or more"
        )
    if not sound.frames or not np.isfinite(sound.samples).all():
        raise BadAudio("is empty, or holds samples that are not numbers; record it again")
    if np.abs(sound.samples).max() >= CLIPPED:  # resampling may hide it
        raise BadAudio("is clipped; record it again with less volume or gain")
    return sound.resampled(DOOR_RATE_HZ).samples


def _played(path: Path) -> Samples:
    sound = read_sound(path).resampled(DOOR_RATE_HZ)
    if not (np.isfinite(sound.samples).all() and sound.samples.any()):
        raise BadAudio(f"{path}: holds no sweep; it must be the file that the loudspeaker played")
    loudest: Samples = sound.samples[sound.samples.std(axis=1).argmax()]
    # A recording may begin after the silence that leads the file.
    return np.trim_zeros(loudest)


@contextmanager
def _about(path: Path) -> Iterator[None]:
    try:
        yield
    except SofterError as error:
        raise BadAudio(f"{path}: {str(error).removeprefix(f'{path}: ')}") from error
