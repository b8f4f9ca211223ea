"""Of the formulas that fit a table closely and about equally well, the likeliest to be its law.

`choice` prices a formula for predicting well, so it lets any significant gain stand. But of the
thousands of curves near a law some always fit its noise better, so the prices here are steeper.
"""

import math
from collections.abc import Iterable
from fractions import Fraction
from itertools import repeat

from evopool_core.formula.bounds import Box, is_bounded
from evopool_core.formula.expression import (
    ROUND_DENOMINATOR,
    Call,
    Expression,
    Number,
    columns_used,
    is_round,
    walk,
    with_numbers,
)
from evopool_core.formula.functions import FUNCTIONS
from evopool_core.regression.selection.complexity import MOST_COUNTED_ROWS
from evopool_core.regression.selection.scoring import Candidate, Scorer

LEAST_ROWS = 100  # fewer cannot tell a law from its neighbours
TOLERATED_ERROR = 1.03  # times the usual choice's: fitting the noise explains no more than this
ROUNDING_ATTEMPTS = 10
FEW_COLUMNS = 9
# Lengths in nats.
OPERATOR, COLUMN, FITTED_NUMBER, SIGN = 0.7, 1.5, 4.5, 0.1
ROUND_NUMBER = 0.8  # for each e-fold of its numerator times its denominator


def plainest(
    chosen: Candidate, rivals: Iterable[Candidate], judge: Scorer, ranges: Box, count: int
) -> Candidate:
    """Round the numbers of the `count` most promising rivals, and see if one then beats `chosen`.

    A law often has a pole just beyond its data, so only the columns' own `ranges` must be free.
    """
    rows = min(len(judge.rows.target), MOST_COUNTED_ROWS)
    # Among many columns some always fit the noise, so naming one must cost more than that gains.
    surcharge = 2 * math.log(max(len(ranges) / FEW_COLUMNS, 1))

    def length(expression: Expression) -> float:
        return (law_length(expression) + surcharge * len(columns_used(expression))) / rows

    def description(candidate: Candidate) -> float:
        return math.log(candidate.rmse) + length(candidate.expression)

    def is_eligible(candidate: Candidate) -> bool:
        is_close = 0 < candidate.rmse < TOLERATED_ERROR * chosen.rmse
        return is_close and is_bounded(candidate.expression, ranges)

    if rows < LEAST_ROWS or chosen.rmse < judge.nearly_exact_rmse:
        return chosen
    by_form: dict[Expression, Candidate] = {}
    for rival in sorted(filter(is_eligible, rivals), key=description):
        by_form.setdefault(with_numbers(rival.expression, repeat(Number(0))), rival)
    promising = list(by_form.values())[:count]
    rounded = (judge.shrunk(rival, judge.rows, ROUNDING_ATTEMPTS, length) for rival in promising)
    return min([chosen, *filter(is_eligible, rounded)], key=description)


def law_length(expression: Expression) -> float:
    return sum(map(_node_length, walk(expression)))


def _node_length(node: Expression) -> float:
    if isinstance(node, Number):
        return _number_length(node.value) if not node.fitted else FITTED_NUMBER
    if isinstance(node, Call):
        is_sign = node.function in ("abs", "neg")
        return SIGN if is_sign else OPERATOR + FUNCTIONS[node.function].rarity
    return COLUMN


def _number_length(value: float) -> float:
    """1, 2 and 1/2 are nearly free, while 119/12 is no plainer than any fitted number."""
    if not is_round(value):
        return FITTED_NUMBER
    fraction = Fraction(abs(value)).limit_denominator(ROUND_DENOMINATOR)
    digits = math.log(max(fraction.numerator * fraction.denominator, 1))
    return min(ROUND_NUMBER * digits, FITTED_NUMBER)
