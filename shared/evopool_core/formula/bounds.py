"""Interval arithmetic, for NumPy and for the compiled search alike (see `functions` for `m`)."""

from collections.abc import Sequence
from math import inf, isfinite
from typing import Any

import numpy as np

from evopool_core.formula.expression import Column, Expression, Number, walk
from evopool_core.formula.functions import FUNCTIONS, Function

Box = Sequence[tuple[float, float]]  # each column's least and greatest value

# Clipped to an interval these are its ends and its point nearest zero, in every pairing.
_LANDMARKS = ([-inf] * 3 + [0] * 3 + [inf] * 3, [-inf, 0, inf] * 3)
# A periodic function is never probed exactly at its pole, so a value this large counts as one.
_POLE = 1e4


def image(m: Any, function: Function, *intervals: tuple[Any, Any]) -> tuple[Any, Any]:
    """Bound a function over its arguments' intervals. Both bounds are NaN if it has a pole."""
    if step := function.turning_step:
        ((low, high),) = intervals
        turns = (m.floor(low / step) + m.array(range(6))) * step
        values = function.value(m, m.clip(turns, low, high))
        values = m.where(m.abs(values) < _POLE, values, inf)
    else:
        points = [
            m.clip(m.array(landmarks), low, high)
            for landmarks, (low, high) in zip(_LANDMARKS, intervals, strict=False)
        ]
        values = function.value(m, *points)
    nan_if_infinite = m.sum(0 * values)
    return m.min(values) + nan_if_infinite, m.max(values) + nan_if_infinite


@np.errstate(all="ignore")
def bounds(expression: Expression, box: Box) -> tuple[float, float]:
    """Bound an expression over a box. Both bounds are NaN if it may be undefined somewhere."""
    stack: list[tuple[float, float]] = []
    for node in walk(expression):
        if isinstance(node, Number):
            stack.append((node.value, node.value))
        elif isinstance(node, Column):
            stack.append(box[node.index])
        else:
            function = FUNCTIONS[node.function]
            stack[-function.arity :] = [image(np, function, *stack[-function.arity :])]
    return stack[0]


def is_bounded(expression: Expression, box: Box) -> bool:
    return isfinite(bounds(expression, box)[0])
