"""Scores formulas in float64 on weighted rows, and polishes them."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.expression import Expression, size
from evopool_core.formula.simplifying import Simplifier
from evopool_core.regression import complexity, tuning
from evopool_core.regression.data.observations import Rows
from evopool_core.regression.form.form import FormSimplifier
from evopool_core.regression.selection.description import (
    Evidence,
    fitted_count,
    residual_correlation,
)
from evopool_core.regression.selection.refitting import refit
from evopool_core.regression.selection.rounding import round_constants
from evopool_core.regression.space import Space


@dataclass(frozen=True, eq=False)
class Candidate:
    size: int
    rmse: float  # under the rows' weights, which include the loss's
    expression: Expression


class Scorer:
    """`misses` gives the magnitudes that stand for the residuals, from the predictions."""

    def __init__(
        self, rows: Rows, simplifier: Simplifier, misses: Callable[[Any], Any] | None = None
    ) -> None:
        self.rows, self.evidence, self._simplifier = rows, Evidence.of(rows), simplifier
        self._misses = misses
        self.space = Space()  # it tells what a number may be rounded to

    @np.errstate(all="ignore")
    def score(self, expression: Expression) -> Candidate:
        rows, values = self.rows, evaluate(expression, self.rows.inputs)
        error = rows.rmse(self._misses(values)) if self._misses else rows.error(values)
        return Candidate(size(expression), error, expression)

    def weigh_evidence(self, candidates: list[Candidate]) -> None:
        """Let the best formula that cannot pass through all rows show what the rows can tell."""
        most = self.evidence.rows / 2
        modest = [c for c in candidates if fitted_count(c.expression) <= most]
        if best := min(modest, key=lambda candidate: candidate.rmse, default=None):
            # If only a formula too long to read leaves no pattern, the table has no short law.
            readable = min(modest, key=lambda c: (c.size > complexity.READABLE_SIZE, c.rmse))
            rows = self.rows.first(tuning.NOISE_ROWS)
            correlation = residual_correlation(readable.expression, rows)
            self.evidence = self.evidence.in_view_of(best.rmse, correlation)

    def description(self, candidate: Candidate, length_weight: float = 1.0) -> float:
        """Give the description without its surcharges, which are slower to work out."""
        length = length_weight and length_weight * self.evidence.length(candidate.expression)
        return math.log(self.evidence.credible(candidate.rmse)) + length

    def is_exact(self, expression: Expression) -> bool:
        """Tell whether a refit in float64 leaves no error, on more rows than it has freedom for."""
        if fitted_count(expression) >= len(self.rows.target):
            return False
        fit, exact = refit(expression, self.rows.first(tuning.QUICK_ROWS)), self.evidence.exact
        return fit.rmse <= exact and self.score(fit.expression).rmse <= exact

    def polished(self, candidate: Candidate, attempts: int, rows: int | None = None) -> Candidate:
        """Refit a formula on the first so many rows, and round what numbers the data allow."""
        few = self.rows if rows is None else self.rows.first(rows)
        simplify, in_form = self._simplifier.simplify, isinstance(self._simplifier, FormSimplifier)
        return self.score(
            round_constants(
                candidate.expression, few, simplify, self.evidence, attempts, self.space, in_form
            )
        )


def pareto(
    candidates: Iterable[Candidate], is_allowed: Callable[[Candidate], bool] = lambda _: True
) -> list[Candidate]:
    front: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda c: (c.size, c.rmse)):
        if candidate.rmse < (front[-1].rmse if front else math.inf) and is_allowed(candidate):
            front.append(candidate)
    return front


def front_around(
    chosen: Sequence[Candidate], others: Iterable[Candidate], exact: float = 0.0
) -> list[Candidate]:
    """A shorter formula with less error that still lost is left out, as a fluke."""
    front: list[Candidate] = []
    for one in sorted(dict.fromkeys([*chosen, *others]), key=lambda candidate: candidate.size):
        lost = (one.size == c.size or (one.size < c.size and one.rmse <= c.rmse) for c in chosen)
        to_beat = front[-1].rmse if front else math.inf
        if one in chosen or (one.rmse < to_beat and to_beat > exact and not any(lost)):
            front.append(one)
    return front
