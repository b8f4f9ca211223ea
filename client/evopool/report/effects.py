"""What each column does to a formula: its centred partial dependence.

The column is moved through its range in each of many rows, while the other columns stay as they
are. The rows' changes differ only where the column interacts with others.
"""

from dataclasses import dataclass

import numpy as np

from evopool.report.samples import Sample, Values
from evopool_core.formula.expression import Expression, columns_used
from evopool_core.regression.data.observations import root_mean_square
from evopool_core.regression.data.summary import DataSummary, Input
from evopool_core.regression.model.prediction import evaluate_columns

MOST_EFFECTS = 12
ROWS, STEPS = 200, 100
WIDE_RATIO = 1000  # a positive range this wide is stepped through by factors


@dataclass(frozen=True)
class Effect:
    column: str
    steps: Values  # the column's values; of a text column, the places of its `levels`
    low: Values  # at each step, the change in the row at the 10th percentile,
    middle: Values  # at the median,
    high: Values  # and at the 90th percentile
    seen: Values  # the column in real rows, if there are any
    levels: tuple[str, ...] = ()
    is_logarithmic: bool = False


def strongest_effects(
    expression: Expression, data: DataSummary, sample: Sample | None
) -> list[Effect]:
    """Without a sample, the rows are made up, evenly over the ranges of the fit."""
    groups = inputs_by_column(expression, data)
    rows: dict[int, Values] = {}
    for number, inputs in enumerate(groups.values()):
        rows |= (
            {place: sample.columns[place][:ROWS] for place in inputs}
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
    sample: Sample | None,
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
    low, middle, high = np.transpose([_percentiles(at_step) for at_step in changes])
    return Effect(first.column, steps, low, middle, high, seen, levels, is_logarithmic)


def _percentiles(changes: Values) -> Values:
    defined = changes[np.isfinite(changes)]
    return np.percentile(defined, [10, 50, 90]) if len(defined) else np.full(3, np.nan)
