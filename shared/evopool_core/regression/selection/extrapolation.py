"""How a formula behaves between and a little beyond the rows, where the data cannot check it."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.expression import Expression
from evopool_core.regression import complexity, tuning
from evopool_core.regression.data.observations import Rows, spread


class Consensus:
    """The median prediction of good formulas at made-up rows. The best have most say."""

    @np.errstate(all="ignore")
    def __init__(self, descriptions: Mapping[Expression, float], rows: Rows) -> None:
        self._inputs, self._predicted = made_up_rows(rows.inputs), rows.predicted
        values = self._predicted(np.array([evaluate(one, self._inputs) for one in descriptions]))
        lengths = np.array(list(descriptions.values()))
        say = np.exp((lengths.min() - lengths) / tuning.VOTER_MARGIN)[:, None] * np.isfinite(values)
        order = np.argsort(values, axis=0, kind="stable")
        running = np.take_along_axis(say, order, axis=0).cumsum(axis=0)
        middle = (running < running[-1] / 2).sum(axis=0, keepdims=True)
        self._median = np.take_along_axis(values, np.take_along_axis(order, middle, axis=0), axis=0)
        # Far outside the target's range, a distance counts against how far that is.
        outside = np.abs(self._median - self._median.clip(rows.target.min(), rows.target.max()))
        self._unit = (spread(rows.target) or 1.0) + outside

    @np.errstate(all="ignore")
    def disagreement_surcharge(self, expression: Expression) -> float:
        predicted = self._predicted(evaluate(expression, self._inputs))
        distances = np.abs(predicted - self._median) / self._unit
        distances = np.where(np.isfinite(distances), distances.clip(max=tuning.FURTHEST), 0)
        return math.log1p(complexity.DISAGREEMENT * np.square(distances).mean()) / 2

    def undefined_surcharge(self, expression: Expression) -> float:
        return complexity.UNDEFINED * (not np.isfinite(evaluate(expression, self._inputs)).all())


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
