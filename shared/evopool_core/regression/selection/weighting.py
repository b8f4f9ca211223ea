"""Reweighted least squares: from the formulas so far to the rows' weights for the next fit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.expression import Expression
from evopool_core.formula.simplifying import Simplifier
from evopool_core.regression import tuning
from evopool_core.regression.data.observations import Rows
from evopool_core.regression.loss import RELATIVE, Loss
from evopool_core.regression.selection.description import Evidence
from evopool_core.regression.selection.noise import Noise, NoiseFitter
from evopool_core.regression.selection.refitting import refit
from evopool_core.regression.selection.scoring import Scorer
from evopool_core.regression.selection.wild_rows import without_spikes


@dataclass(frozen=True)
class Weighting:
    """A model of the noise around one formula."""

    noise: Noise
    reference: Expression

    def factors(self, rows: Rows) -> NDArray[np.float64]:
        return self.noise.row_factors(rows, evaluate(self.reference, rows.inputs))

    def is_wild(self, rows: Rows) -> NDArray[np.bool_]:
        return self.noise.is_wild(rows, evaluate(self.reference, rows.inputs))

    def scorer(self, rows: Rows, simplifier: Simplifier) -> Scorer:
        """Fit under the reference's weights, but rank by deviance, which holds far from it too."""
        if self.is_even:
            return Scorer(rows, simplifier)
        loss, floor, rows = self.noise.loss, self.noise.floor, rows.reweighted(self.factors(rows))
        sizes = loss.noise_size(evaluate(self.reference, rows.inputs), floor)
        return Scorer(rows, simplifier, lambda p: sizes * loss.misses(rows.target, p, floor))

    @property
    def is_even(self) -> bool:
        return self.noise.loss.is_uniform and self.noise.wild_above == np.inf


class NoiseInference:
    def __init__(self, sample: Rows, wanted: Loss | None) -> None:
        self.rows = sample.first(tuning.NOISE_ROWS)
        self.may_be_relative = wanted in (None, RELATIVE)
        self._evidence = Evidence.of(self.rows)
        self._fitter = NoiseFitter(self.rows, wanted, self._evidence.rows)

    def without_spikes(self, leaders: Iterable[Expression]) -> list[Expression]:
        return [without_spikes(leader, self.rows) for leader in leaders]

    def best(self, formulas: Iterable[Expression], incumbent: Loss) -> Weighting | None:
        """Give the formula and the noise that together describe the rows most briefly."""
        scored: list[tuple[float, Weighting]] = []
        for formula in formulas:
            predicted = evaluate(formula, self.rows.inputs)
            if np.isfinite(predicted).all():
                noise = self._fitter.likeliest(predicted, incumbent)
                length = self._evidence.length(formula)
                scored.append((noise.surprise + length, Weighting(noise, formula)))
        return min(scored, key=lambda pair: pair[0])[1] if scored else None

    def settled(self, formulas: Sequence[Expression], incumbent: Loss) -> Weighting | None:
        """As `best`, but refit the formula under its weights, and infer those again."""
        weighting = self.best(formulas, incumbent)
        for _ in range(tuning.REWEIGHTINGS):
            if weighting and not weighting.is_even:
                rows = self.rows.reweighted(weighting.factors(self.rows))
                fit = refit(weighting.reference, rows)
                weighting = self.best([fit.expression], weighting.noise.loss) or weighting
        return weighting
