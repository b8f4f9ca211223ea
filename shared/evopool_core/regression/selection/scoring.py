"""Scores formulas in float64 on a sample, polishes the best of them, and chooses one."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from evopool_core.formula.bounds import is_bounded
from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.expression import Expression, numbers_of, size
from evopool_core.formula.simplifying import Simplifier
from evopool_core.regression.data.observations import Rows, spread
from evopool_core.regression.search.settings import Settings
from evopool_core.regression.selection.complexity import (
    Precision,
    formula_length,
    node_price,
    wary_box,
)
from evopool_core.regression.selection.refitting import refit
from evopool_core.regression.selection.rounding import REFIT_STEPS, shrink

NEARLY_EXACT = 2e-5  # of the target's spread: float32 can be relied on to come no closer
EXACT_FIT_ROWS, EXACT_FIT_ATTEMPTS = 1024, 60
POLISHING_WORK = 1e6  # attempts times nodes times rows, where starting costs as much as...
POLISHING_OVERHEAD_ROWS = 1500
MOST_POLISHED = 3
ROUGH = 0.25  # of the target's spread
SHORT_SIZE, SHORT_ATTEMPTS = 7, 3


@dataclass(frozen=True, eq=False)
class Candidate:
    size: int
    rmse: float
    expression: Expression


class Scorer:
    def __init__(self, rows: Rows, simplifier: Simplifier, settings: Settings) -> None:
        self.rows, self._simplifier, self._settings = rows, simplifier, settings
        self._precision = Precision.of(rows)
        self.exact_rmse = self._precision.exact
        self.nearly_exact_rmse = NEARLY_EXACT * spread(rows.target)
        self._rough_rmse, self._wary_box = (
            ROUGH * spread(rows.target),
            wary_box(simplifier.box, rows),
        )
        self._target_range = float(np.ptp(rows.target)) or 1.0

    def score(self, expression: Expression) -> Candidate:
        return Candidate(size(expression), rmse_of(expression, self.rows), expression)

    def is_exact(self, expression: Expression) -> bool:
        """Tell whether a refit in float64 leaves no error, on more rows than it has freedom for."""
        if sum(n.fitted for n in numbers_of(expression)) >= len(self.rows.target):
            return False
        fit = refit(expression, self.rows.first(EXACT_FIT_ROWS), REFIT_STEPS)
        return fit.rmse <= self.exact_rmse and self.score(fit.expression).rmse <= self.exact_rmse

    def is_trusted(self, candidate: Candidate) -> bool:
        """Only an exact fit may have a pole between the rows."""
        if not self._settings.reject_poles or candidate.rmse <= self.exact_rmse:
            return True
        return is_bounded(candidate.expression, self._simplifier.box)

    def shortlist(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        """Give the few with the shortest descriptions, best first."""
        best: list[tuple[float, int, Candidate]] = []
        for candidate in sorted(candidates, key=lambda candidate: candidate.rmse):
            description = math.log(self._precision.credible(candidate.rmse))
            if len(best) == MOST_POLISHED and description > best[-1][0]:
                break  # the rest could not win even at no length, so spare the measuring
            if parsimony := self._settings.parsimony:
                # A close fit may be a law, such as log(n), that zero lies outside of.
                box = self._wary_box if candidate.rmse > self._rough_rmse else self._simplifier.box
                measures = len(self.rows.target), box, self._target_range
                description += parsimony * formula_length(candidate.expression, *measures)
            best.append((description, candidate.size, candidate))
            best = sorted(best, key=lambda scored: scored[:2])[:MOST_POLISHED]
        return [candidate for *_, candidate in best]

    def polish(
        self, candidates: list[Candidate], best: list[Candidate]
    ) -> dict[Candidate, Candidate]:
        """Refit and shrink the shortest exact fit or, within a bound on work, the best few.

        Give each such candidate's replacement.
        """
        nearly_exact = [c for c in pareto(candidates) if c.rmse < self.nearly_exact_rmse]
        for candidate in nearly_exact[:MOST_POLISHED]:
            if self.is_exact(candidate.expression):
                few_rows = self.rows.first(EXACT_FIT_ROWS)
                return {candidate: self._polished(candidate, few_rows, EXACT_FIT_ATTEMPTS)}
        rows = len(self.rows.target) + POLISHING_OVERHEAD_ROWS
        attempts = int(POLISHING_WORK / rows / best[0].size)
        few = [candidate for candidate in best[: 1 + attempts // 8] if candidate.size > 1]
        polished = {c: self._polished(c, self.rows, attempts // len(few)) for c in few}
        return {old: new for old, new in polished.items() if self.is_trusted(new)}

    def shorter_forms(self, candidates: list[Candidate]) -> list[Candidate]:
        """The search always fits an offset, so the very shortest formulas come only from here."""
        short = [c for c in pareto(candidates) if 1 < c.size <= SHORT_SIZE][:MOST_POLISHED]
        return [self._polished(c, self.rows.first(EXACT_FIT_ROWS), SHORT_ATTEMPTS) for c in short]

    def shrunk(
        self, candidate: Candidate, rows: Rows, attempts: int, length: Callable[[Expression], float]
    ) -> Candidate:
        simplify = self._simplifier.simplify
        return self.score(
            shrink(candidate.expression, rows, simplify, self._precision, length, attempts)
        )

    def _polished(self, candidate: Candidate, rows: Rows, attempts: int) -> Candidate:
        row_count, columns = self.rows.inputs.shape
        price = self._settings.parsimony * node_price(max(row_count - candidate.size, 1), columns)

        def length(expression: Expression) -> float:
            fitted = sum(n.fitted for n in numbers_of(expression))
            return price * (size(expression) + fitted)

        return self.shrunk(candidate, rows, attempts, length)


@np.errstate(all="ignore")
def rmse_of(expression: Expression, rows: Rows) -> float:
    residuals = evaluate(expression, rows.inputs)
    residuals -= rows.target
    return rows.rmse(residuals)


def pareto(candidates: Iterable[Candidate]) -> list[Candidate]:
    front: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda c: (c.size, c.rmse)):
        if candidate.rmse < (front[-1].rmse if front else math.inf):
            front.append(candidate)
    return front
