"""The figures of the reports."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.special import ndtri

from softer.identity.field.field_check import FieldProbe
from softer.identity.field.spectral_gate import FREQUENCIES_HZ
from softer_tools.evaluation.rates import Trials
from softer_tools.reports.page import new_figure

_DET_PERCENTS = np.array([0.01, 0.1, 1, 5, 20, 50])
_FEWEST_CELLS = 5  # under which a frequency's mean is mostly scatter


def det_curves(plots: Mapping[str, Mapping[str, Trials]]) -> Figure:
    """One plot for each title, with one curve for each system."""
    figure = new_figure(3.8)
    axes = figure.subplots(1, len(plots), sharey=True, squeeze=False)[0]
    ticks, labels = ndtri(_DET_PERCENTS / 100), [f"{each:g}" for each in _DET_PERCENTS]
    for axis, (title, systems) in zip(axes, plots.items(), strict=True):
        for system, trials in systems.items():
            true, false = np.sort(trials.true_scores), np.sort(trials.false_scores)
            thresholds = np.unique(trials.scores[np.isfinite(trials.scores)])
            rejects = np.searchsorted(true, thresholds) / len(true)
            accepts = 1 - np.searchsorted(false, thresholds) / len(false)
            axis.plot(*ndtri(np.clip([accepts, rejects], 1e-4, 1 - 1e-4)), label=system)
        limits = (ticks[0] - 0.1, ticks[-1] + 0.4)
        axis.set(title=title, xlabel="false accepts, %", xlim=limits, ylim=limits)
        axis.set_xticks(ticks, labels)
        axis.set_yticks(ticks, labels)
        axis.grid(alpha=0.3)
    axes[0].set_ylabel("false rejects, %")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def histograms(systems: Mapping[str, Trials], title: str = "") -> Figure:
    """True and false scores of each system. Attempts refused outright have no score to show."""
    figure = new_figure(2.8)
    figure.suptitle(title)
    axes = figure.subplots(1, len(systems), squeeze=False)[0]
    for axis, (system, trials) in zip(axes, systems.items(), strict=True):
        axis.set(title=system, xlabel="score", yticks=[])
        if not len(finite := trials.scores[np.isfinite(trials.scores)]):
            continue
        edges = np.histogram_bin_edges(finite, 40, (np.percentile(finite, 1), finite.max()))
        for label, scores in (("false", trials.false_scores), ("true", trials.true_scores)):
            shares = np.histogram(scores, edges)[0] / len(scores)
            axis.stairs(shares, edges, fill=True, alpha=0.6, label=f"{label} trials")
    figure.legend(*axes[-1].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def field_curves(groups: Mapping[str, Sequence[FieldProbe]], label: str) -> Figure:
    """A few takes of each group, in one color a group."""
    figure = new_figure()
    axis = figure.subplots()
    for color, (name, probes) in enumerate(groups.items()):
        for index, probe in enumerate(probes[:4]):
            sff_db = np.where(probe.cells >= _FEWEST_CELLS, probe.sff_db, np.nan)
            legend = None if index else _literal(name)
            axis.plot(FREQUENCIES_HZ / 1000, sff_db, f"C{color}", lw=0.8, label=legend)
    axis.set(xlabel="frequency, kHz", ylabel=label)
    if axis.lines:
        figure.legend(loc="outside right upper")
    return figure


def matrix(percents: NDArray[np.float64], rows: Sequence[str], columns: Sequence[str]) -> Figure:
    """Error rates in a grid, each cell with its value."""
    figure = new_figure(0.8 + 0.7 * len(rows))
    axis = figure.subplots()
    top = max(float(np.nanmax(percents)), 1.0)
    axis.imshow(percents, cmap="Oranges", aspect="auto", vmin=0, vmax=1.5 * top)
    for (row, column), percent in np.ndenumerate(percents):
        axis.text(column, row, f"{percent:.1f}", ha="center", va="center")
    axis.set_xticks(range(len(columns)), columns)
    axis.set_yticks(range(len(rows)), rows)
    return figure


def _literal(name: str) -> str:
    """A folder's name is not for matplotlib to typeset as mathematics."""
    return name.replace("$", r"\$")
