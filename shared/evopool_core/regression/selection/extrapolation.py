"""How a formula behaves between and a little beyond the rows, where the data cannot check it."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.expression import Expression
from evopool_core.regression import complexity, tuning
from evopool_core.regression.data.observations import Rows, spread


class Consensus:
    """The median prediction of several good formulas, at made-up rows."""

    def __init__(self, formulas: Sequence[Expression], rows: Rows) -> None:
        self._inputs, self._spread = made_up_rows(rows.inputs), spread(rows.target) or 1.0
        values = np.sort([evaluate(formula, self._inputs) for formula in formulas], axis=0)
        middle = (np.count_nonzero(~np.isnan(values), axis=0) - 1) / 2  # NaN sorts last
        places = np.arange(len(self._inputs))
        self._median = sum(values[f(middle).astype(int), places] / 2 for f in (np.floor, np.ceil))

    @np.errstate(all="ignore")
    def surcharge(self, expression: Expression) -> float:
        values = evaluate(expression, self._inputs)
        distances = np.abs(values - self._median) / self._spread
        distances = np.where(np.isfinite(distances), distances.clip(max=tuning.FURTHEST), 0)
        disagreement = math.log1p(complexity.DISAGREEMENT * np.square(distances).mean()) / 2
        return disagreement + complexity.UNDEFINED * (not np.isfinite(values).all())


@np.errstate(all="ignore")
def made_up_rows(inputs: NDArray[np.float64]) -> NDArray[np.float64]:
    """Move real rows towards or away from other real rows, and some just past a column's end.

    A positive column stays positive, unless it is a count that comes close to zero.
    """
    random, count = np.random.default_rng(0), tuning.MADE_UP_ROWS
    low, high = inputs.min(axis=0), inputs.max(axis=0)
    own, other = inputs[random.integers(len(inputs), size=(2, count))]
    made = own + random.uniform(-0.5, tuning.REACH, (count, 1)) * (own - other)
    for column in range(min(inputs.shape[1], count // 4)):
        width = tuning.REACH * (high - low)[column] / 2
        for place, row, step in ((0, np.argmin, -width), (1, np.argmax, width)):
            made[2 * column + place] = inputs[row(inputs[:, column])]
            made[2 * column + place, column] += step
    is_count = (inputs % 1 == 0).all(axis=0) & (inputs == low + 1).any(axis=0)
    is_count &= low <= tuning.NEAR_ZERO * high
    made = np.maximum(made, np.where(low < 0, -np.inf, np.where(is_count, 0, low / 2)))
    made = np.minimum(made, np.where(high > 0, np.inf, high / 2))
    is_binary = ((inputs == low) | (inputs == high)).all(axis=0)
    return np.asfortranarray(np.where(is_binary, own, made))
