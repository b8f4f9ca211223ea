"""Proves bounds on a formula or on its slope over a whole box, by intervals with subdivision.

Intervals overestimate where a column occurs twice, and less so on a smaller box. So the boxes
that are still in doubt are halved until none is left. The arithmetic is float64's.
"""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evopool_core.formula.bounds import Box, image, slope_images
from evopool_core.formula.expression import (
    Call,
    Column,
    Expression,
    Number,
    call,
    columns_used,
    walk,
)
from evopool_core.formula.functions import FUNCTIONS, expanded

FEWEST_BOXES = 16  # NumPy bounds so many about as quickly as one
MOST_BOXES, MOST_HALVINGS = 4096, 48
_TINY = 1e-100

Interval = tuple[Any, Any]  # of numbers, or of arrays with a row for each box


@np.errstate(all="ignore")
def stays_within(
    expression: Expression, box: Box, low: float, high: float, slope_in: int | None = None
) -> bool:
    """Tell whether the value, or its slope in a column, is proved finite and between two limits."""
    expression = expanded(expression)
    if slope_in is not None:
        expression = _terms_with(expression, slope_in)
    nodes = list(walk(expression))
    columns = columns_used(expression)
    uses = Counter(node.index for node in nodes if isinstance(node, Column))
    # The value's bounds are exact in a column that occurs once.
    claims = np.array(
        [uses[column] * (uses[column] > 1 or slope_in is not None) for column in columns], float
    )
    boxes = np.array([box[column] for column in columns], float).reshape(1, len(columns), 2)
    bounded = halvings = 0
    while bounded < MOST_BOXES and halvings < MOST_HALVINGS:
        # The centre of a box shows at once most of the formulas that fail.
        centres = boxes[:FEWEST_BOXES].mean(axis=2, keepdims=True).repeat(2, axis=2)
        ends = np.concatenate([boxes, centres]).transpose(1, 2, 0)[..., None]
        least, most = (
            np.broadcast_to(end, (len(boxes) + len(centres), 1)).ravel()
            for end in _bounds(nodes, dict(zip(columns, map(tuple, ends), strict=True)), slope_in)
        )
        holds = (low <= least) & (most <= high)
        if holds[: len(boxes)].all():
            return True
        if (
            not (claims.any() and holds[len(boxes) :].all())
            or ((most < low) | (least > high)).any()
        ):
            return False
        bounded, boxes = bounded + len(boxes), boxes[~holds[: len(boxes)]]
        for _ in range(max(1, (FEWEST_BOXES // len(boxes)).bit_length())):
            place = int(claims.argmax())
            claims[place] /= 2
            boxes, halvings = _halved(boxes, place), halvings + 1
    return False


def _halved(boxes: NDArray[np.float64], place: int) -> NDArray[np.float64]:
    """A positive range is halved on a scale of logarithms, as suits products and powers."""
    low, high = boxes[:, place].T
    middle = np.where(low > 0, np.sqrt(low) * np.sqrt(high), (low + high) / 2).clip(low, high)
    lower, upper = boxes.copy(), boxes.copy()
    lower[:, place, 1] = upper[:, place, 0] = middle
    return np.concatenate([lower, upper])


def _terms_with(expression: Expression, column: int) -> Expression:
    """Leave out the terms of a sum that have no slope in this column."""
    terms = []
    while isinstance(expression, Call) and expression.function in ("+", "-"):
        terms.append((expression.function, expression.arguments[1]))
        expression = expression.arguments[0]
    total: Expression = Number(0.0)
    for sign, term in [("+", expression), *terms]:
        if column in columns_used(term):
            total = call(sign, total, term)
    return total


def _bounds(
    nodes: list[Expression], columns: Mapping[int, Interval], slope_in: int | None
) -> Interval:
    """Carry each node's value forward with its slope, which is None where there is none."""
    stack: list[tuple[Interval, Interval | None]] = []
    for node in nodes:
        if isinstance(node, Number):
            stack.append(((node.value, node.value), None))
        elif isinstance(node, Column):
            stack.append((columns[node.index], (1.0, 1.0) if node.index == slope_in else None))
        else:
            stack[-len(node.arguments) :] = [_applied(node, stack[-len(node.arguments) :])]
    value, slope = stack[0]
    return value if slope_in is None else slope or (0.0, 0.0)


def _applied(
    node: Call, arguments: list[tuple[Interval, Interval | None]]
) -> tuple[Interval, Interval | None]:
    function, (values, slopes) = FUNCTIONS[node.function], zip(*arguments, strict=True)
    if node.function == "pow" and columns_used(node.arguments[1]):
        # The slopes of such a power turn elsewhere than at zero.
        base, exponent = node.arguments
        logarithm = _applied(call("log", base), arguments[:1])
        product = _applied(call("*", base, exponent), [logarithm, arguments[1]])
        return _applied(call("exp", base), [product])
    value = _by_box(image(np, function, *values))
    if not any(slopes):
        return value, None
    low = high = 0 * value[0]  # NaN where the value is undefined
    for outer, inner in zip(slope_images(np, function, _TINY, *values), slopes, strict=True):
        if inner:
            products = [one * other for one in _by_box(outer) for other in inner]
            low, high = low + np.min(products, axis=0), high + np.max(products, axis=0)
    return value, (low, high)


def _by_box(interval: Interval) -> Interval:
    return np.asarray(interval[0])[..., None], np.asarray(interval[1])[..., None]
