"""Checking what was recorded: the levels of the ping, and each sweep."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from softer.acoustics import microphones
from softer.acoustics.pings import LEAD_FRAMES, PingTrain
from softer.acoustics.ranging import Trace
from softer.acoustics.rig import SOUND_SPEED_M_S, Position, Rig
from softer.acoustics.sweep import OCTAVES_HZ, measure_response
from softer.audio.sound import DOOR_RATE_HZ, Floats, Samples
from softer.errors import BadAudio

CLIPPED = 0.97  # of full scale; a codec's decimation filter leaves a clipped peak a little short
# A face at 35 cm answers about 40 dB under the direct sound, and must stand clear of the noise.
LEAST_PING_SNR_DB = 50.0
# Noise 25 dB down moves a level by at most 0.5 dB. The octaves outside these carry little speech,
# or are beyond a small loudspeaker.
LEAST_SWEEP_SNR_DB = 25.0
CHECKED_OCTAVES = np.isin(OCTAVES_HZ, (500, 1000, 2000, 4000))

_PATH_TOLERANCE_M = 0.03  # the rigs differ from one another by at least 35 mm
# Of the peak. In the cover's shadow, the direct sound can be weaker than its echo from the wall.
_ONSET = 0.3


@dataclass(frozen=True)
class Levels:
    """Of the door's own ping, on the worse microphone."""

    peak_dbfs: float
    snr_db: float


@dataclass(frozen=True, eq=False)
class SweepTake:
    """One accepted position of the loudspeaker."""

    distance_m: float
    response: Samples  # (2, KEPT_FRAMES)
    snr_db: NDArray[np.float64]  # (2, len(OCTAVES_HZ))
    reverberation_db: float
    trace: Trace | None = None  # the echo that gave the distance; a file has none


def check_levels(rig: Rig, recording: Samples, train: PingTrain) -> Levels:
    """Refuse a door whose ping is clipped or faint, or that is not built as `rig` says."""
    reply = microphones.checked_response(recording, train)
    peak = float(np.abs(recording).max())
    if peak >= CLIPPED:
        raise BadAudio("the door's ping clips; lower microphone_gain_db or speaker_gain_db")
    envelope = np.abs(reply.response[:, : 2 * LEAD_FRAMES])
    snr_db = float(20 * np.log10(envelope.max() / (reply.noise_rms.max() + 1e-12)))
    if snr_db < LEAST_PING_SNR_DB:
        raise BadAudio(
            f"the door's ping is {snr_db:.0f} dB over the noise and needs {LEAST_PING_SNR_DB:.0f}; "
            "raise speaker_gain_db under [audio], or wait for a quieter moment"
        )
    _require_geometry(rig, rig.speaker_m, envelope, "the door's loudspeaker")
    return Levels(float(20 * np.log10(peak)), snr_db)


def check_sweep(
    rig: Rig, recording: Samples, played: Samples, distance_m: float, trace: Trace | None = None
) -> SweepTake:
    """Deconvolve a take, or raise `BadAudio` with what to do about it."""
    if np.abs(recording).max() >= CLIPPED:
        raise BadAudio("the sweep clipped; turn the loudspeaker down")
    measurement = measure_response(recording, played)
    peaks = np.abs(measurement.response).max(axis=1)
    if microphones.one_is_dead(peaks):
        raise BadAudio(str(microphones.dead(int(peaks.argmin()))))
    snr_db = np.where(CHECKED_OCTAVES, measurement.snr_db.min(axis=0), np.inf)
    if snr_db.min() < LEAST_SWEEP_SNR_DB:
        raise BadAudio(
            f"too noisy: the sweep is {snr_db.min():.0f} dB over the noise around "
            f"{OCTAVES_HZ[snr_db.argmin()]} Hz and needs {LEAST_SWEEP_SNR_DB:.0f}; "
            "turn the loudspeaker up, or wait for quiet"
        )
    if microphones.copied(recording):
        raise BadAudio("both channels hold the same signal; record from two microphones")
    _require_geometry(rig, (distance_m, 0, 0), np.abs(measurement.response), "the loudspeaker")
    return SweepTake(
        distance_m, measurement.response, measurement.snr_db, measurement.reverberation_db, trace
    )


def _onset(envelope: Floats) -> float:
    """Between frames, as one frame is a fifth of what tells two rigs apart."""
    level = _ONSET * envelope.max()
    after = max(int(np.argmax(envelope > level)), 1)
    return float(np.interp(level, envelope[after - 1 : after + 1], (after - 1, after)))


def _require_geometry(rig: Rig, source_m: Position, envelope: Floats, source: str) -> None:
    first_m, second_m = rig.paths_m(source_m)
    first, second = map(_onset, envelope)
    heard_m = (second - first) / DOOR_RATE_HZ * SOUND_SPEED_M_S
    expected_m = second_m - first_m
    if abs(heard_m - expected_m) <= _PATH_TOLERANCE_M:
        return
    if abs(heard_m + expected_m) <= _PATH_TOLERANCE_M:
        raise BadAudio(
            f"the channels are swapped: microphone 1 hears {source} first; put the near "
            "microphone first, which at a door is near_microphone under [audio]"
        )
    raise BadAudio(
        f"{source} sounds {100 * heard_m:.1f} cm further from microphone 1 than from "
        f"microphone 0, where the {rig.name} rig has {100 * expected_m:.1f} cm; "
        f"check where {source} sits, that the rig is the right one, and near_microphone "
        "under [audio]"
    )
