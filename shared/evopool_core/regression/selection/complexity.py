"""Which formula to trust: the one that describes the data most briefly, its own length included.

Lengths are in nats for each row, so they add to the logarithm of the error.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from evopool_core.formula.bounds import Box, bounds
from evopool_core.formula.expression import (
    Call,
    Column,
    Expression,
    Number,
    columns_used,
    numbers_of,
    size,
    walk,
)
from evopool_core.regression.data.observations import Rows, spread

EXACT = 1e-10  # of the target's spread
# Beyond so many rows any gain is significant, and a node must instead be worth reading.
MOST_COUNTED_ROWS = 5000
NODE_LENGTH = 0.7
FITTING_LENGTH = 1.5  # of a number
PLIABLE_FUNCTIONS, PLIABLE_LENGTH = ("sin", "cos", "abs"), 2.0  # these can bend to any noise
HANDFUL_OF_ROWS, PLIABLE_LENGTH_ON_A_HANDFUL = 100, 3.5  # there some wave always fits
TAME_RANGE, WILDNESS_LENGTH = 3.0, 5.0  # for each e-fold beyond so many ranges of the target
WILDEST = 1000.0
FEW_ROWS, CLOSE_TO_ZERO = 200, 0.05


def node_price(rows: int, columns: int) -> float:
    """By how much a node must lower the logarithm of the error, while formulas are short."""
    return NODE_LENGTH * _choice_of_columns(columns) / min(rows, MOST_COUNTED_ROWS)


@dataclass(frozen=True)
class Precision:
    """How small an error is worth telling apart, in the target's units."""

    exact: float
    by_chance: float

    @classmethod
    def of(cls, rows: Rows) -> Self:
        """On a handful of rows a search hits about one e-fold for each row by mere chance."""
        target_spread = spread(rows.target)
        return cls(max(EXACT * target_spread, 1e-300), target_spread * math.exp(-len(rows.target)))

    def credible(self, rmse: float) -> float:
        return self.exact if rmse <= self.exact else max(rmse, self.by_chance)


def wary_box(box: Box, rows: Rows) -> Box:
    """In a small table, a count that comes close to zero will be zero in some new row."""
    if len(rows.target) > FEW_ROWS:
        return box
    is_count = (rows.inputs % 1 == 0).all(axis=0)
    is_close = rows.inputs.min(axis=0) < CLOSE_TO_ZERO * rows.inputs.max(axis=0)
    reaching = (is_count & is_close).tolist()
    return [
        (min(low, 0.0) if r else low, high) for (low, high), r in zip(box, reaching, strict=True)
    ]


def formula_length(expression: Expression, rows: int, box: Box, target_range: float) -> float:
    """Infinite if the formula is so long that it could pass through any rows at all."""
    if isinstance(expression, Number):
        return 0.0
    all_terms = list(_terms(expression))
    terms = [term for term in all_terms if not isinstance(term, Number)]
    linear = sum(map(_is_linear, terms))
    nodes = sum(size(term) + 1 for term in terms if not _is_linear(term))
    spare_rows = min(rows, MOST_COUNTED_ROWS) - 1 - linear - nodes / 2
    if spare_rows <= 0:
        return math.inf
    calls = (node.function for node in walk(expression) if isinstance(node, Call))
    pliable = sum(function in PLIABLE_FUNCTIONS for function in calls)
    pliable_length = PLIABLE_LENGTH_ON_A_HANDFUL if rows < HANDFUL_OF_ROWS else PLIABLE_LENGTH
    length = _linear_length(rows) * linear + NODE_LENGTH * nodes + pliable_length * pliable
    length *= _choice_of_columns(len(box))
    length += _surcharge_for_width(len(box)) * len(columns_used(expression))
    # So far every number counts as fitted, and there is an offset.
    unfitted = sum(not n.fitted for n in numbers_of(expression)) + (len(terms) == len(all_terms))
    length = max(length - FITTING_LENGTH * unfitted, length / 2)
    # A formula that can leave the target's range far behind will do so on some new row.
    low, high = bounds(expression, box)
    reach = (high - low) / (TAME_RANGE * target_range) if nodes else 1.0
    wildness = math.log(max(reach, 1.0) if reach < WILDEST else WILDEST)
    return (length + WILDNESS_LENGTH * wildness) / spare_rows


def _choice_of_columns(columns: int) -> float:
    """About every fourth node names a column."""
    return 1 + math.log(max(columns, 1)) / 4


def _linear_length(rows: int) -> float:
    """Of a whole linear term. There are few to choose from, so mostly its number has to be told."""
    return max(math.log(rows) / 4, 0.8)


def _surcharge_for_width(columns: int) -> float:
    """Among hundreds of columns one always fits the noise: naming it must cost more than that."""
    return max(1.5 * math.log(columns) - 1.7 - _choice_of_columns(columns), 0.0)


def _terms(expression: Expression) -> Iterator[Expression]:
    while isinstance(expression, Call) and expression.function in ("+", "-"):
        expression, last = expression.arguments
        yield last
    yield expression


def _is_linear(term: Expression) -> bool:
    match term:
        case Column() | Call("neg", (Column(),)) | Call("*", (Number(), Column())):
            return True
    return False
