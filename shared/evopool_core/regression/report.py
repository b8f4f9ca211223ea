"""The `report` step: rescore the front in float64, as printed, and choose a formula."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from evopool_core.formula.bounds import bounds
from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.expression import Expression, Number, size
from evopool_core.formula.printing import to_python
from evopool_core.regression import schedule
from evopool_core.regression.findings import Findings, ScoredFormula
from evopool_core.regression.front import Entry, Front
from evopool_core.regression.linear import LinearModel
from evopool_core.regression.observations import Observations, Rows
from evopool_core.regression.refitting import refit
from evopool_core.regression.sample import Units, root_mean_square
from evopool_core.regression.settings import Settings
from evopool_core.regression.shrinking import EXACT, REFIT_STEPS, shrink
from evopool_core.regression.translation import Translator
from evopool_core.regression.tuning import T

NEARLY_EXACT = 2e-5  # of the target's spread: as close as float32 can be relied on to come
JUDGING_ROWS = 16_384  # or four times the search's, if that is more
EXACT_FIT_ROWS = 1024
POLISHING_WORK = 1e6  # attempts times nodes times rows
MOST_NODE_ROWS = 1e8  # for rescoring on all rows: on a huge table the front is thinned to this
SECONDS_PER_NODE, SECONDS_PER_NODE_ROW = 3e-5, 2.5e-9


class Candidate(NamedTuple):
    size: int
    rmse: float
    expression: Expression


class Reporter:
    """Takes only the trees from the front: no worker's score reaches a result."""

    def __init__(
        self, data: Observations, sample: Rows, units: Units, settings: Settings, spread: float
    ) -> None:
        self._data, self._sample, self._units, self._settings = data, sample, units, settings
        self._exact_rmse = max(EXACT * spread, 1e-300)
        self._nearly_exact_rmse = NEARLY_EXACT * spread
        self._translator = Translator(units)
        target = data.train.target
        self._mean = Number(float(target.mean() if spread else target[0]))
        linear = LinearModel(sample)
        self._linear_rmse = linear.rmse(data.train), data.test and linear.rmse(data.test)
        self._all_rows = len(target) + (len(data.test.target) if data.test else 0)

    def is_nearly_exact(self, entry: Entry) -> bool:
        return entry.error * self._units.target_scale < self._nearly_exact_rmse

    def is_exact(self, entry: Entry) -> bool:
        expression = self._translator.expression(entry.tree)
        if expression is None:
            return False
        fit = refit(expression, self._first_rows(EXACT_FIT_ROWS), REFIT_STEPS)
        return max(fit.rmse, _rmse(fit.expression, self._sample)) <= self._exact_rmse

    def seconds(self, front: Front) -> float:
        nodes = sum(entry.size for entry in front.entries or front.earlier)
        largest = front.entries[-1].size if front.entries else 1
        judged = len(self._judging_rows(front).target)
        final = min(nodes * self._all_rows, MOST_NODE_ROWS + largest * self._all_rows)
        node_rows = (nodes + 40 * largest) * judged + final
        return 0.01 + nodes * SECONDS_PER_NODE + node_rows * SECONDS_PER_NODE_ROW

    def report(self, front: Front, max_size: int | None) -> Findings:
        rows = self._judging_rows(front)
        candidates = [_judged(expression, rows) for expression in self._expressions(front)]
        if self._settings.parsimony:
            candidates += self._polished(_pareto(candidates), rows)
        candidates = _pareto(c for c in candidates if c.size <= (max_size or c.size))
        chosen = self._choose(candidates, rows)
        scored = [self._scored(c.expression) for c in self._thinned(candidates, chosen)]
        return self._findings(scored, chosen)

    def _expressions(self, front: Front) -> list[Expression]:
        """A front that is still being rescored on a larger sample is filled from the last one."""
        sizes = {entry.size for entry in front.entries}
        best = front.entries[-1] if front.entries else None
        entries = [
            *front.entries,
            *(e for e in front.earlier[-1:] if best is None or e.size not in sizes),
        ]
        expressions = (self._translator.expression(entry.tree) for entry in entries)
        return [self._mean, *filter(None, expressions)]

    def _polished(self, candidates: list[Candidate], rows: Rows) -> list[Candidate]:
        """Refit and shrink the shortest exact fit or, within a bound on work, the best few."""
        price, few_rows = self._node_price(rows), self._first_rows(EXACT_FIT_ROWS)

        def polish(candidate: Candidate, on: Rows, attempts: int) -> Candidate:
            simplify = self._translator.simplify
            fit = shrink(candidate.expression, on, simplify, self._exact_rmse, price, attempts)
            return _judged(fit.expression, rows)

        for candidate in [c for c in candidates if c.rmse < self._nearly_exact_rmse][:3]:
            if polish(candidate, few_rows, 0).rmse <= self._exact_rmse:
                return [polish(candidate, few_rows, 60)]
        best = sorted(candidates, key=lambda c: self._description(c, price))
        attempts = int(POLISHING_WORK / (len(rows.target) + 1500) / best[0].size)
        few = best[: 1 + min(attempts // 8, 2)]
        polished = [polish(candidate, rows, attempts // len(few)) for candidate in few]
        return [candidate for candidate in polished if self._is_trusted(candidate)]

    def _description(self, candidate: Candidate, price: float) -> float:
        return math.log(max(candidate.rmse, self._exact_rmse)) + price * candidate.size

    def _is_trusted(self, candidate: Candidate) -> bool:
        if not self._settings.reject_poles or candidate.rmse <= self._exact_rmse:
            return True
        return math.isfinite(bounds(candidate.expression, self._units.box)[0])

    def _choose(self, candidates: list[Candidate], rows: Rows) -> Candidate:
        """Take the shortest description of the data: the errors' plus the formula's own."""
        price = self._node_price(rows)
        return min(candidates, key=lambda c: self._description(c, price))

    def _node_price(self, rows: Rows) -> float:
        price = schedule.node_price(len(rows.target), max(len(self._units.columns), 1))
        return self._settings.parsimony * max(T["choice"] * price, T["cfloor"])

    def _thinned(self, candidates: list[Candidate], chosen: Candidate) -> list[Candidate]:
        """Keep the mean, the chosen formula, and as many of the largest gains as time allows."""
        gains = {
            index: math.log(max(before.rmse, 1e-300) / max(after.rmse, 1e-300)) / after.size
            for index, (before, after) in enumerate(
                zip(candidates, candidates[1:], strict=False), 1
            )
        }
        kept, nodes = {0, candidates.index(chosen)}, 0
        for index in sorted(gains, key=lambda index: -gains[index]):
            nodes += candidates[index].size
            if nodes * self._all_rows <= MOST_NODE_ROWS:
                kept.add(index)
        return [candidates[index] for index in sorted(kept)]

    def _scored(self, expression: Expression) -> ScoredFormula:
        data = self._data
        return ScoredFormula(
            expression,
            to_python(expression, data.names),
            size(expression),
            _rmse(expression, data.train),
            data.test and _rmse(expression, data.test),
        )

    def _findings(self, scored: list[ScoredFormula], chosen: Candidate) -> Findings:
        """On all rows a formula may turn out no better than a shorter one, which then stands in."""
        front = [scored[0]]
        for formula in scored[1:]:
            if (
                formula.train_rmse < front[-1].train_rmse
                and front[-1].train_rmse > self._exact_rmse
            ):
                front.append(formula)
        best = [formula for formula in front if formula.size <= chosen.size][-1]
        return Findings(tuple(front), best, *self._linear_rmse)

    def _judging_rows(self, front: Front) -> Rows:
        return self._first_rows(max(JUDGING_ROWS, 4 * front.rows))

    def _first_rows(self, count: int) -> Rows:
        return Rows(self._sample.inputs[:count], self._sample.target[:count])


def _judged(expression: Expression, rows: Rows) -> Candidate:
    return Candidate(size(expression), _rmse(expression, rows), expression)


@np.errstate(all="ignore")
def _rmse(expression: Expression, rows: Rows) -> float:
    residuals = evaluate(expression, rows.inputs)
    residuals -= rows.target
    return root_mean_square(residuals)


def _pareto(candidates: Iterable[Candidate]) -> list[Candidate]:
    front: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda c: (c.size, c.rmse)):
        if candidate.rmse < (front[-1].rmse if front else math.inf):
            front.append(candidate)
    return front
