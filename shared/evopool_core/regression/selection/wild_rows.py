"""What a row's place among the inputs says about a wild value."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evopool_core.formula.expression import Call, Column, Expression, Number
from evopool_core.formula.functions import FUNCTIONS
from evopool_core.regression import tuning
from evopool_core.regression.data.observations import Rows


@np.errstate(all="ignore")
def isolated_rows(inputs: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Flag the few rows that a wide gap in some column parts from all others.

    A formula can bend to them at no cost to the rest, so they are no evidence for that bend.
    In a positive column the gap must be wide on a logarithmic scale too.
    """
    count = len(inputs)
    few, is_isolated = int(tuning.MOST_WILD_SHARE * count), np.zeros(count, np.bool_)
    ordered = np.sort(inputs, axis=0)
    scales = np.array([ordered, np.where(ordered[0] > 0, np.log(ordered), ordered)])
    is_varied = np.count_nonzero(np.diff(ordered, axis=0), axis=0) > tuning.MANY_VALUES
    for side in (1, -1) if few else ():
        values = side * scales[:, ::side]  # the end in question comes first
        gaps, rest = np.diff(values[:, : few + 1], axis=1), values[:, -1:] - values[:, 1 : few + 1]
        is_wide = (gaps > tuning.ISOLATING_GAP * rest).all(axis=0) & is_varied
        last = np.where(is_wide, values[0, :few], -np.inf).max(axis=0)
        is_isolated |= (side * inputs <= last).any(axis=1)
    return is_isolated


@np.errstate(all="ignore")
def without_spikes(formula: Expression, rows: Rows) -> Expression:
    """Flatten the parts that act on a few rows alone, if the other rows are then fitted as well.

    A spike hides a wild row from the residuals, and that row is no evidence for it.
    """

    def flattened(node: Expression) -> tuple[Expression, Any, Any]:
        """Give the node without spikes, its values so, and its values as it was."""
        if not isinstance(node, Call):
            leaf = (
                rows.inputs[:, node.index] if isinstance(node, Column) else np.float64(node.value)
            )
            return node, leaf, leaf
        parts, inputs, former_inputs = zip(*map(flattened, node.arguments), strict=True)
        function, flat = FUNCTIONS[node.function], Call(node.function, parts)
        values = function.value(np, *inputs)
        former = values if flat == node else function.value(np, *former_inputs)
        can_peak = node.function not in ("+", "-", "*")
        if can_peak and _is_spike(values) and not any(map(_is_spike, inputs)):
            level = np.median(values)
            return Number(float(level), fitted=True), level, former
        return flat, values, former

    if tuning.MOST_WILD_SHARE * len(rows.target) < 1:
        return formula
    flat, values, former = flattened(formula)
    if flat == formula:
        return formula
    others = np.argsort(np.abs(values - former))[: -tuning.SPIKE_ROWS]
    after, before = (np.std((rows.target - one)[others]) for one in (values, former))
    return flat if after < tuning.SPIKELESS_ERROR * before else formula


def _is_spike(values: Any) -> bool:
    if not np.ndim(values):
        return False
    squares = np.sort(np.square(values - values.mean()))
    return bool(squares[-tuning.SPIKE_ROWS :].sum() > tuning.SPIKE_SHARE * squares.sum())


def is_feature(is_wild: NDArray[np.bool_], rows: Rows, predicted: NDArray[np.float64]) -> bool:
    """Rows that miss as their neighbours do show something that the formula lacks: no noise."""
    if not is_wild.any():
        return False
    inputs = rows.inputs / np.ptp(rows.inputs, axis=0).clip(1e-300)
    sides = np.sign(rows.target - predicted) * is_wild
    tried, alike = np.flatnonzero(is_wild)[: tuning.NEIGHBOURS_TRIED], 0
    for row in tried:
        distances = np.square(inputs - inputs[row]).sum(axis=1)
        distances[distances == 0] = np.inf
        alike += sides[np.argmin(distances)] == sides[row]
    return bool(alike > tuning.FEATURE_SHARE * len(tried))
