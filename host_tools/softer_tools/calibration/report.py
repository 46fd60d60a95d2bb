"""The HTML report of one calibration."""

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from softer.acoustics.rig import FURTHEST_M, NEAREST_M
from softer.acoustics.sweep import KEPT_FRAMES, OCTAVES_HZ
from softer.audio.sound import DOOR_RATE_HZ
from softer_tools.calibration.results import (
    VOICE_BAND_HZ,
    WORST_ERROR_DB,
    Calibration,
    level_ratio_db,
    sonar_verdict,
)
from softer_tools.calibration.takes import LEAST_SWEEP_SNR_DB
from softer_tools.reports.page import Section, Table, new_figure, render

_MOST_IN_LEGEND = 12


def report(calibration: Calibration, door: str, when: str) -> str:
    bank, levels = calibration.bank, calibration.levels
    summary = [calibration.verdict, f"Rig: {bank.rig.name}. Made {when}."]
    if levels:
        summary.append(
            f"The door's ping peaks at {levels.peak_dbfs:.0f} dBFS, "
            f"{levels.snr_db:.0f} dB over the noise."
        )
    else:
        summary.append("The empty scene was not measured: it is the earlier bank's.")
    if calibration.sonar_snr_db is not None:
        summary.append(sonar_verdict(calibration.sonar_snr_db))
    if bank.simulated:
        summary.append("Simulated, in whole or in part: a real door takes no voice entry on it.")
    sections = [_errors(calibration), _ratios(calibration), _responses(calibration)]
    return render(
        f"Calibration of {door}", summary, [*sections, _noise(calibration), _echoes(calibration)]
    )


def _errors(calibration: Calibration) -> Section:
    rows = [
        (_cm(take.distance_m), "an end" if np.isnan(error_db) else f"{error_db:.2f}")
        for take, error_db in zip(calibration.takes, calibration.errors_db, strict=True)
    ]
    return Section(
        "Prediction error",
        [
            "Each position is left out in turn, and its level ratio is predicted from the others. "
            "The error is the root mean square from 300 to 7000 Hz. The gap bridged is twice the "
            f"usual one, so the door does better. Over {WORST_ERROR_DB:g} dB the bank is refused."
        ],
        [Table(("Position", "Error, dB"), rows)],
    )


def _ratios(calibration: Calibration) -> Section:
    bank = calibration.bank
    figure = new_figure()
    by_frequency, by_distance = figure.subplots(1, 2, width_ratios=(3, 2))
    measured_m = bank.distances_m.clip(*bank.span_m)
    _color_by_distance(by_frequency, calibration)
    for distance_m, take in zip(measured_m, calibration.takes, strict=True):
        ratio_db = level_ratio_db(bank, distance_m)
        by_frequency.plot(VOICE_BAND_HZ / 1000, ratio_db, label=_cm(take.distance_m))
        by_distance.plot(100 * distance_m, ratio_db.mean(), "o", color="C0")
    between_m = np.linspace(*bank.span_m, 61)
    by_distance.plot(100 * between_m, [level_ratio_db(bank, x).mean() for x in between_m], "C0")
    by_frequency.set(xlabel="Frequency, kHz", ylabel="Microphone 0 over microphone 1, dB")
    by_distance.set(xlabel="Distance, cm", ylabel="Mean over frequency, dB")
    _legend(figure, by_frequency)
    return Section(
        "Level ratio",
        [
            "The sound field that the door expects at each distance. On a rig that points at the "
            "visitor it falls smoothly with distance; on one flat on the wall it stays level."
        ],
        figures=[figure],
    )


def _responses(calibration: Calibration) -> Section:
    figure = new_figure(4.2)
    axes = figure.subplots()
    time_ms = 1000 * np.arange(KEPT_FRAMES) / DOOR_RATE_HZ
    for row, take in enumerate(calibration.takes):
        for channel, samples in enumerate(take.response / np.abs(take.response).max()):
            label = None if row else f"Microphone {channel}"
            axes.plot(time_ms, 0.6 * samples - row, f"C{channel}", linewidth=1, label=label)
    axes.set_yticks(-np.arange(len(calibration.takes)))
    axes.set(yticklabels=[_cm(take.distance_m) for take in calibration.takes], xlabel="Time, ms")
    _legend(figure, axes)
    return Section(
        "Impulse responses",
        ["The first 3 ms. Each pair is cut at the same instant and scaled by its own peak."],
        figures=[figure],
    )


def _noise(calibration: Calibration) -> Section:
    rows = [
        (_cm(take.distance_m), *(f"{snr_db:.0f}" for snr_db in take.snr_db.min(axis=0)))
        for take in calibration.takes
    ]
    return Section(
        "Signal over noise",
        [
            "In decibels by octave, on the worse microphone. A take needs "
            f"{LEAST_SWEEP_SNR_DB:g} dB in each octave from 500 to 4000 Hz."
        ],
        [Table(("Position", *(f"{octave_hz} Hz" for octave_hz in OCTAVES_HZ)), rows)],
    )


def _echoes(calibration: Calibration) -> Section:
    traces = [(take.distance_m, take.trace) for take in calibration.takes if take.trace]
    if not traces:
        return Section("Echo trace", ["None: the distances are those in the files' names."])
    figure = new_figure()
    axes = figure.subplots()
    _color_by_distance(axes, calibration)
    for distance_m, trace in traces:
        axes.plot(100 * trace.distances_m, trace.echo_db, linewidth=1, label=_cm(distance_m))
    axes.plot(100 * trace.distances_m, trace.threshold_db, "k--", label="Threshold")
    axes.axvspan(100 * NEAREST_M, 100 * FURTHEST_M, color="0.95", zorder=0)
    axes.set(xlabel="Distance, cm", ylabel="Echo over the direct sound, dB")
    axes.set_ylim(bottom=trace.threshold_db.min() - 10)
    _legend(figure, axes)
    return Section(
        "Echo trace",
        [
            "The loudspeaker's echo at each position, with the empty scene taken out. Each should "
            "peak first at its own distance; later peaks came by way of the wall."
        ],
        figures=[figure],
    )


def _color_by_distance(axes: Axes, calibration: Calibration) -> None:
    shades = np.linspace(0, 0.9, len(calibration.takes))
    axes.set_prop_cycle(color=matplotlib.colormaps["viridis"](shades))


def _legend(figure: Figure, axes: Axes) -> None:
    lines, labels = axes.get_legend_handles_labels()
    step = len(lines) // _MOST_IN_LEGEND + 1
    figure.legend(lines[::step], labels[::step], loc="outside right upper", frameon=False)


def _cm(distance_m: float) -> str:
    return f"{100 * distance_m:.1f} cm"
