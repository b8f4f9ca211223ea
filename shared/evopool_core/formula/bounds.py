"""Interval arithmetic, for NumPy and for the compiled search alike (see `functions` for `m`)."""

from collections.abc import Sequence
from math import inf, isfinite
from typing import Any

import numpy as np

from evopool_core.formula.expression import Column, Expression, Number, walk
from evopool_core.formula.functions import FUNCTIONS, Function, expanded

Box = Sequence[tuple[float, float]]  # each column's least and greatest value

# Clipped to an interval these are its ends and its point nearest zero, in every pairing.
_LANDMARKS = ([-inf] * 3 + [0] * 3 + [inf] * 3, [-inf, 0, inf] * 3)
# A periodic function is never probed exactly at its pole, so a value this large counts as one.
_POLE = 1e4


def image(m: Any, function: Function, *intervals: tuple[Any, Any]) -> tuple[Any, Any]:
    """Bound a function over its arguments' intervals. Both bounds are NaN if it has a pole."""
    values = function.value(m, *_probes(m, function, _LANDMARKS, intervals))
    if function.turning_step:
        values = m.where(m.abs(values) < _POLE, values, inf)
    return _hull(m, values)


def slope_images(
    m: Any, function: Function, tiny: float, *intervals: tuple[Any, Any]
) -> list[tuple[Any, Any]]:
    """Bound the slope in each argument, where the function itself is bounded.

    A slope may jump or be infinite at zero, so it is probed a `tiny` way off on either side.
    """
    marks = [-inf, -tiny, tiny, inf]
    probes = _probes(m, function, (marks * 4, sorted(marks * 4)), intervals)
    points = [
        m.where(m.abs(point) < tiny, m.copysign(tiny, low + high), point)
        for point, (low, high) in zip(probes, intervals, strict=True)
    ]
    slopes = function.slopes(m, *points, function.value(m, *points))
    return [_hull(m, m.clip(0 * points[0] + slope, -(tiny**-2), tiny**-2)) for slope in slopes]


def _probes(
    m: Any, function: Function, landmarks: Sequence[list[Any]], intervals: Sequence[tuple[Any, Any]]
) -> list[Any]:
    """Give the points between which a function and its slopes are monotonic."""
    if step := function.turning_step:
        ((low, high),) = intervals
        return [m.clip((m.floor(low / step) + m.array(range(6))) * step, low, high)]
    return [
        m.clip(m.array(own), low, high)
        for own, (low, high) in zip(landmarks, intervals, strict=False)
    ]


def _hull(m: Any, values: Any) -> tuple[Any, Any]:
    nan_if_infinite = m.sum(0 * values, -1)
    return m.min(values, -1) + nan_if_infinite, m.max(values, -1) + nan_if_infinite


@np.errstate(all="ignore")
def bounds(expression: Expression, box: Box) -> tuple[float, float]:
    """Bound an expression over a box. Both bounds are NaN if it may be undefined somewhere."""
    stack: list[tuple[float, float]] = []
    for node in walk(expanded(expression)):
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
