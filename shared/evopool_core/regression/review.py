"""Looks at the residuals of a running search: to reweight its rows, and to seed its species."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.expression import Expression
from evopool_core.regression import tuning
from evopool_core.regression.data.observations import Rows, root_mean_square
from evopool_core.regression.loss import LOSSES, RELATIVE, SQUARED
from evopool_core.regression.search.row_weights import RowWeights, factors_of
from evopool_core.regression.selection.noise import Noise
from evopool_core.regression.selection.proposals import with_cycle
from evopool_core.regression.selection.scoring import Scorer
from evopool_core.regression.selection.selector import ModelSelector
from evopool_core.regression.selection.weighting import Weighting


class Stage:
    """A stretch of the search in which the rows keep their weights."""

    def __init__(self, weights: RowWeights, selector: ModelSelector) -> None:
        self.weights, self._selector = weights, selector

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self._weighted(tuning.SCORED_ROWS), self._selector.simplifier)

    def reviewed(self, leaders: list[Expression], error_scale: float) -> "Stage":
        """Infer the noise anew. Give a new stage only if that changes the loss materially."""
        selector = self._selector
        sample, rows = selector.sample, selector.inference.rows
        formulas = selector.inference.without_spikes(leaders) + selector.first_guesses
        weighting = selector.inference.best(formulas, LOSSES[self.weights.loss])
        if weighting is None:
            return self
        loss, factors = weighting.noise.loss, weighting.factors(sample)
        if selector.inference.may_be_relative and (floor := _floor_if_failing(weighting, rows)):
            # Measured values favour low readings, but only they can tell the small ones' scale.
            loss, measured = RELATIVE, Noise(RELATIVE, floor).row_factors(sample, sample.target)
            factors = measured * (factors > 0)
        earlier = factors_of(self.weights.codes, len(rows.target))
        if not _change(weighting.reference, rows, earlier, factors) > tuning.MATERIAL_CHANGE:
            return self
        # Errors stay shares of the target's spread, now under these weights.
        spread = sample.reweighted(factors).spread or error_scale
        factors = factors * (error_scale / spread / sample.rmse(factors))
        return Stage(
            self.weights.followed_by(loss.name, None if loss is SQUARED else factors), selector
        )

    def cycles(self, leader: Expression) -> list[Expression]:
        space = self._selector.space
        rows = space.rows(self._weighted(tuning.QUICK_ROWS))
        return list(map(space.formula, with_cycle(space.searched(leader), rows)))

    def _weighted(self, count: int) -> Rows:
        rows, codes = self._selector.sample.first(count), self.weights.codes
        return rows.reweighted(factors_of(codes, count)) if codes else rows


def _floor_if_failing(weighting: Weighting, rows: Rows) -> float:
    """Give a floor if a formula misses the small values by more than noise could, and else 0.

    Noise of one size would leave few values much smaller than itself, and turn some of their signs.
    A rough fit needs no such test, since its residuals show uneven noise by themselves.
    """
    magnitudes, noise = np.sort(np.abs(rows.target)), weighting.noise
    small = float(
        magnitudes[min(max(int(tuning.SMALL_SHARE * len(magnitudes)), 2), len(magnitudes) - 1)]
    )
    missed_by = noise.scale * noise.loss.noise_size(small, noise.floor)
    is_close = missed_by < tuning.SMALL_SHARE * rows.spread
    has_one_sign = rows.target.min() > 0 or rows.target.max() < 0
    usual = small if is_close and has_one_sign else small / tuning.SMALL_SHARE
    floor = max(magnitudes[0], small / tuning.FLOOR_DEPTH)
    return floor if missed_by > tuning.FAILING_SMALL * usual else 0.0


@np.errstate(all="ignore")
def _change(formula: Expression, rows: Rows, *both_factors: NDArray[np.float64]) -> float:
    """Tell what share of a formula's loss moves to other rows, from one weighting to the other."""
    residuals = rows.weighted(rows.target - evaluate(formula, rows.inputs))
    weighted = (residuals * factors[: len(residuals)] for factors in both_factors)
    before, after = (np.square(one / root_mean_square(one)) for one in weighted)
    return float(np.abs(after - before).mean())
