"""Evaluates an expression with NumPy in float64, operation for operation as it is printed."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evopool_core.formula.expression import Column, Expression, Number, walk
from evopool_core.formula.functions import FUNCTIONS

CHUNK_ROWS = 8192  # small enough for the intermediate values to stay in the cache


def evaluate(expression: Expression, inputs: NDArray[np.float64]) -> NDArray[np.float64]:
    """Give one value for each row of `inputs`: NaN or infinite where it is undefined."""
    nodes = list(walk(expression))
    used = {node.index for node in nodes if isinstance(node, Column)}
    numbers = [np.float64(node.value) for node in nodes if isinstance(node, Number)]
    values = np.empty(len(inputs))
    for start in range(0, len(inputs), CHUNK_ROWS):
        rows = slice(start, start + CHUNK_ROWS)
        columns = {index: np.ascontiguousarray(inputs[rows, index]) for index in used}
        values[rows] = evaluate_nodes(nodes, columns, iter(numbers))
    return values


def evaluate_columns(expression: Expression, columns: Mapping[int, Any]) -> NDArray[np.float64]:
    """The columns broadcast, so a constant formula gives one number."""
    nodes = list(walk(expression))
    numbers = (np.float64(node.value) for node in nodes if isinstance(node, Number))
    return np.asarray(evaluate_nodes(nodes, columns, numbers))


@np.errstate(all="ignore")
def evaluate_nodes(
    nodes: Iterable[Expression], columns: Mapping[int, Any], numbers: Iterator[Any]
) -> Any:
    """Evaluate the nodes of a `walk`, taking each number from `numbers`. Arrays broadcast."""
    stack: list[Any] = []
    for node in nodes:
        if isinstance(node, Number):
            stack.append(next(numbers))
        elif isinstance(node, Column):
            stack.append(columns[node.index])
        else:
            function = FUNCTIONS[node.function]
            stack[-function.arity :] = [function.value(np, *stack[-function.arity :])]
    return stack[0]
