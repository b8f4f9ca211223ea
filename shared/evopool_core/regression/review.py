"""Looks at the residuals of a running search: to reweight its rows, and to seed its species."""

from functools import cached_property

from evopool_core.formula.expression import Expression
from evopool_core.regression import tuning
from evopool_core.regression.data.observations import Rows
from evopool_core.regression.loss import LOSSES
from evopool_core.regression.search.row_weights import RowWeights, factors_of
from evopool_core.regression.selection.proposals import with_cycle
from evopool_core.regression.selection.scoring import Scorer
from evopool_core.regression.selection.selector import ModelSelector


class Stage:
    """A stretch of the search in which the rows keep their weights."""

    def __init__(self, weights: RowWeights, selector: ModelSelector) -> None:
        self.weights, self._selector = weights, selector

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self._weighted(tuning.SCORED_ROWS), self._selector.simplifier)

    def reviewed(self, leaders: list[Expression]) -> "Stage":
        """Infer the noise anew. Give a new stage only if that changes the loss materially."""
        selector, weights = self._selector, self.weights
        rows, sample = selector.inference.rows, selector.sample
        weighting = selector.inference.best(
            leaders + selector.proposals.first_guesses, LOSSES[weights.loss]
        )
        earlier = factors_of(weights.codes, len(rows.target))
        if not (weighting and weighting.change_from(earlier, rows) > tuning.MATERIAL_CHANGE):
            return self
        factors = None
        if not weighting.is_even:
            factors = weighting.factors(sample)
            # Errors stay shares of the target's spread, now under these weights.
            spread = sample.reweighted(factors).spread or sample.spread
            factors *= sample.spread / (spread * sample.rmse(factors))
        return Stage(weights.followed_by(weighting.noise.loss.name, factors), selector)

    def cycles(self, leader: Expression) -> list[Expression]:
        return list(with_cycle(leader, self._weighted(tuning.QUICK_ROWS)))

    def _weighted(self, count: int) -> Rows:
        rows, codes = self._selector.sample.first(count), self.weights.codes
        return rows.reweighted(factors_of(codes, count)) if codes else rows
