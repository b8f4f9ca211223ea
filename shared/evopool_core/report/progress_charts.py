"""The charts of a search's history, which only a cluster keeps."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evopool_core.kinds.formulas import HistoryPoint
from evopool_core.kinds.minimising import LeastValuePoint
from evopool_core.report.plots import Axis, Plot, Series, band, palette

SMOOTHED_POINTS = 5


def best_chart(history: Sequence[HistoryPoint | LeastValuePoint], title: str, measure: str) -> Plot:
    known = [point for point in history if point.evaluations and point.best_error is not None]
    x, y = [point.evaluations for point in known], np.array([p.best_error for p in known], float)
    notes = [f"{y[-1]:.6g} after {x[-1]:,} evaluations"] if known else []
    series = [Series("steps", x, y), Series("dots", x[-1:], y[-1:], notes=notes)]
    return Plot(title, series if known else [], _evaluations(x), Axis.suiting(measure, y))


def species_chart(history: Sequence[HistoryPoint]) -> Plot:
    """The paper's presets have one species in the pool, and show how many of theirs it holds."""
    title, points = "The species", [point for point in history if point.evaluations]
    if not points or len(points[-1].leaders) < 2:
        x, counts = [point.evaluations for point in points], [point.species for point in points]
        y = Axis("species", includes=(0,), is_whole=True)
        return Plot(title, [Series("line", x, counts)] if x else [], _evaluations(x), y)
    points = [point for point in points if any(point.leaders)]
    steps = np.array([point.evaluations for point in points], float)
    # Species take turns and the latest is often ahead, which would make every band a saw.
    held = np.array([point.leaders for point in points], float).T
    held = np.array([np.convolve(own, np.ones(SMOOTHED_POINTS))[: len(own)] for own in held])
    tops = 100 * held.cumsum(axis=0) / held.sum(axis=0)
    series = [
        Series("area", *band(steps, tops[k - 1] if k else 0 * top, top), tone=palette(k))
        for k, top in enumerate(tops)
    ]
    return Plot(title, series, _evaluations(steps.tolist()), Axis("% of the best formulas"))


def _evaluations(counts: Sequence[float]) -> Axis:
    return replace(Axis.suiting("evaluations", counts), is_whole=True)
