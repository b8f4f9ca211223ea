"""What each column does to a formula: its centred partial dependence.

The column is moved through its range in each of many rows, while the other columns stay as they
are. The rows' changes differ only where the column interacts with others.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evopool_core.formula.evaluation import evaluate_columns
from evopool_core.formula.expression import Expression, columns_used
from evopool_core.regression.data.observations import root_mean_square
from evopool_core.regression.data.summary import DataSummary, Input

Values = NDArray[np.float64]
Columns = Mapping[int, Values]  # by their places among the model's inputs

MOST_EFFECTS = 12
ROWS, STEPS = 200, 100
WIDE_RATIO = 1000  # a positive range this wide is stepped through by factors


@dataclass(frozen=True)
class Effect:
    column: str
    place: int  # of its first input
    steps: Values  # the column's values; of a text column, the places of its `levels`
    low: Values  # at each step, the change in the row at the 10th percentile,
    middle: Values  # at the median,
    high: Values  # and at the 90th percentile
    seen: Values  # the column in real rows, if there are any
    levels: tuple[str, ...] = ()
    is_logarithmic: bool = False


def strongest_effects(
    expression: Expression, data: DataSummary, sample: Columns | None
) -> list[Effect]:
    """Without a sample in random order, rows are made up, evenly over the ranges of the fit."""
    groups = inputs_by_column(expression, data)
    rows: dict[int, Values] = {}
    for number, inputs in enumerate(groups.values()):
        rows |= (
            {place: sample[place][:ROWS] for place in inputs}
            if sample
            else _made_up(inputs, data, np.random.default_rng(number))
        )
    ranked = sorted(groups.values(), key=lambda inputs: -_strength(expression, rows, inputs))
    return [_effect(expression, rows, inputs, data, sample) for inputs in ranked[:MOST_EFFECTS]]


def inputs_by_column(expression: Expression, data: DataSummary) -> dict[str, dict[int, Input]]:
    """A text column can stand behind several of the formula's inputs."""
    groups: dict[str, dict[int, Input]] = {}
    for place in columns_used(expression):
        groups.setdefault(data.inputs[place].column, {})[place] = data.inputs[place]
    return groups


def _made_up(
    inputs: dict[int, Input], data: DataSummary, random: np.random.Generator
) -> dict[int, Values]:
    place, first = next(iter(inputs.items()))
    if first.level is None:
        return {place: random.uniform(first.low, first.high, ROWS)}
    picks = random.integers(len(levels := data.levels[first.column]), size=ROWS)
    return {place: values[picks] for place, values in _indicators(inputs, levels).items()}


def _indicators(inputs: dict[int, Input], levels: tuple[str, ...]) -> dict[int, Values]:
    return {
        place: np.array([level == variable.level for level in levels], np.float64)
        for place, variable in inputs.items()
    }


@np.errstate(all="ignore")
def _strength(expression: Expression, rows: dict[int, Values], inputs: dict[int, Input]) -> float:
    """How far the predictions move when the rows swap their values of this column."""
    swapped = rows | {place: np.roll(rows[place], 1) for place in inputs}
    changes = evaluate_columns(expression, swapped) - evaluate_columns(expression, rows)
    return root_mean_square(np.where(np.isfinite(changes), changes, 0))


@np.errstate(all="ignore")
def _effect(
    expression: Expression,
    rows: dict[int, Values],
    inputs: dict[int, Input],
    data: DataSummary,
    sample: Columns | None,
) -> Effect:
    """Changes are counted from the column's median, or from its first text."""
    place, first = next(iter(inputs.items()))
    levels, seen = data.levels.get(first.column, ()), np.empty(0)
    is_logarithmic = 0 < first.low < first.high / WIDE_RATIO
    if levels:
        steps, moved = np.arange(len(levels), dtype=np.float64), _indicators(inputs, levels)
        start = {place: values[0] for place, values in moved.items()}
    else:
        steps = (np.geomspace if is_logarithmic else np.linspace)(first.low, first.high, STEPS)
        seen = rows[place] if sample else seen
        moved, start = {place: steps}, {place: np.median(seen if sample else steps)}
    by_step = rows | {place: values[:, None] for place, values in moved.items()}
    changes = evaluate_columns(expression, by_step) - evaluate_columns(expression, rows | start)
    low, middle, high = _percentiles(changes)
    return Effect(first.column, place, steps, low, middle, high, seen, levels, is_logarithmic)


def _percentiles(changes: Values) -> Values:
    """Take them at each step over the rows where the formula is defined. NumPy's way is slow."""
    is_defined = np.isfinite(changes)
    ranked = np.sort(np.where(is_defined, changes, np.nan))
    ranks = np.outer(is_defined.sum(axis=1).clip(1) - 1, [0.1, 0.5, 0.9])
    below, above = (
        np.take_along_axis(ranked, f(ranks).astype(int), 1) for f in (np.floor, np.ceil)
    )
    percentiles: Values = (below + (above - below) * (ranks % 1)).T
    return percentiles
