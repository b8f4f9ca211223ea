"""The `report` step. It takes only the trees from the front: no worker's score reaches a result."""

import math
from collections.abc import Sequence
from itertools import pairwise

from evopool_core.formula.expression import Expression, Number, numbers_of, size
from evopool_core.formula.printing import to_python
from evopool_core.formula.simplifying import Simplifier
from evopool_core.regression.data.observations import Observations, Rows, spread
from evopool_core.regression.data.scaling import TableScaling
from evopool_core.regression.search.settings import Settings
from evopool_core.regression.selection.laws import plainest
from evopool_core.regression.selection.linear import LinearModel
from evopool_core.regression.selection.refitting import refit
from evopool_core.regression.selection.scoring import Candidate, Scorer, pareto, rmse_of
from evopool_core.regression.selection.selected import Constant, ScoredFormula, ScoredFront

JUDGING_ROWS = 16_384  # or twice the search's, if that is more
MOST_STEPWISE_ROWS = 2000  # with more, a linear model's brevity no longer outweighs its error
MOST_NODE_ROWS = 1e8  # for rescoring on all rows: on a huge table the front is thinned to this
POLISHING_PASSES = 25
SECONDS_PER_NODE, SECONDS_PER_NODE_ROW = 4e-5, 2e-9
SECONDS_PER_RIVAL, SECONDS_PER_RIVAL_ROW = 4e-3, 2e-6
RIVALS_SHARE, MOST_ROUNDED_RIVALS = 0.05, 48  # rounding them may take this share of the run's work


class ModelSelector:
    def __init__(
        self,
        data: Observations,
        sample: Rows,
        scaling: TableScaling,
        settings: Settings,
        starts: Sequence[Expression],
    ) -> None:
        self._data, self._sample, self._scaling, self._settings = data, sample, scaling, settings
        self._simplifier = Simplifier(scaling.box)
        self._first_judge = self._judge(0)
        self.nearly_exact_rmse = self._first_judge.nearly_exact_rmse
        train, linear = data.train, LinearModel(sample)
        self._linear_rmse = linear.rmse(train), linear.rmse(data.test) if data.test else None
        self._all_rows = len(train.target) + (len(data.test.target) if data.test else 0)
        varies = spread(sample.target) > 0
        self._mean = Number.of(float(train.mean(train.target) if varies else train.target[0]))
        self._given = list(starts)
        if settings.parsimony and len(sample.target) <= MOST_STEPWISE_ROWS:
            self._given += filter(None, map(self._simplifier.simplify, linear.stepwise()))

    def is_exact(self, expression: Expression) -> bool:
        return self._first_judge.is_exact(expression)

    def affordable(self, rows: int, work_seconds: float) -> int:
        affordable = RIVALS_SHARE * work_seconds / self._seconds_per_rival(rows)
        return min(math.ceil(affordable), MOST_ROUNDED_RIVALS) if self._settings.parsimony else 0

    def seconds(self, sizes: list[int], rows: int, work_seconds: float) -> float:
        sizes = [1, *sizes]
        nodes, judged = sum(sizes), min(_judging_rows(rows), len(self._sample.target))
        final = min(nodes * self._all_rows, MOST_NODE_ROWS + max(sizes) * self._all_rows)
        node_rows = (nodes + POLISHING_PASSES * max(sizes)) * judged + final
        for_rivals = self.affordable(rows, work_seconds) * self._seconds_per_rival(rows)
        return 0.01 + nodes * SECONDS_PER_NODE + node_rows * SECONDS_PER_NODE_ROW + for_rivals

    def select(
        self,
        found: list[Expression],
        archived: list[Expression],
        count: int,
        rows: int,
        max_size: int | None,
    ) -> ScoredFront:
        def fitting(candidates: list[Candidate]) -> list[Candidate]:
            return [c for c in candidates if c.size <= (max_size or math.inf) and c.rmse < math.inf]

        judge = self._judge(rows)
        candidates = [judge.score(one) for one in (self._mean, *self._given, *found)]
        best = judge.shortlist(fitting(candidates))
        if self._settings.parsimony:
            polished = judge.polish(candidates, best)
            finalists = [*polished.values(), *judge.shorter_forms(candidates)]
            candidates = [c for c in candidates if c not in polished] + finalists
            finalists += [candidate for candidate in best if candidate not in polished]
            best = judge.shortlist(fitting(finalists) or best)
        # The search's test for poles was in float32 and on a worker, and passed nearly exact fits.
        while not judge.is_trusted(best[0]):
            candidates = [candidate for candidate in candidates if candidate is not best[0]]
            best = judge.shortlist(fitting(candidates))
        if count:
            candidates += map(judge.score, archived)
            best = [plainest(best[0], fitting(candidates), judge, self._scaling.ranges, count)]
        others = [
            c for c in pareto(fitting(candidates)) if c is not best[0] and judge.is_trusted(c)
        ]
        chosen = self._scored(best[0].expression)
        if chosen.train_rmse == math.inf:  # undefined on a row outside the sample
            chosen = self._scored(self._mean)
        scored = [self._scored(candidate.expression) for candidate in self._thinned(others)]
        front_found = _front_around(chosen, scored, judge.exact_rmse)
        return ScoredFront(front_found, chosen, *self._linear_rmse, _constants(chosen, judge.rows))

    def _seconds_per_rival(self, rows: int) -> float:
        judged = min(_judging_rows(rows), len(self._sample.target))
        return SECONDS_PER_RIVAL + judged * SECONDS_PER_RIVAL_ROW

    def _judge(self, rows: int) -> Scorer:
        return Scorer(self._sample.first(_judging_rows(rows)), self._simplifier, self._settings)

    def _thinned(self, front: list[Candidate]) -> list[Candidate]:
        """Keep the shortest, and as many of the largest gains for their size as time allows."""
        steps = sorted(pairwise(front), key=lambda s: (s[1].rmse / s[0].rmse) ** (1 / s[1].size))
        kept, nodes = front[:1], 0
        for _, candidate in steps:
            nodes += candidate.size
            if nodes * self._all_rows <= MOST_NODE_ROWS:
                kept.append(candidate)
        return kept

    def _scored(self, expression: Expression) -> ScoredFormula:
        data = self._data
        errors = (
            rmse_of(expression, data.train),
            rmse_of(expression, data.test) if data.test else None,
        )
        return ScoredFormula(
            expression, to_python(expression, data.names), size(expression), *errors
        )


def _judging_rows(rows: int) -> int:
    return max(JUDGING_ROWS, 2 * rows)


def _front_around(
    chosen: ScoredFormula, others: list[ScoredFormula], exact_rmse: float
) -> tuple[ScoredFormula, ...]:
    """A shorter formula with less error that still lost is taken for a fluke, and is left out."""
    front: list[ScoredFormula] = []
    for formula in sorted([chosen, *others], key=lambda formula: formula.size):
        is_fluke = formula.size < chosen.size and formula.train_rmse <= chosen.train_rmse
        to_beat = front[-1].train_rmse if front else math.inf
        is_gain = formula.train_rmse < to_beat and to_beat > exact_rmse
        if formula is chosen or (is_gain and not is_fluke and formula.size != chosen.size):
            front.append(formula)
    return tuple(front)


def _constants(chosen: ScoredFormula, rows: Rows) -> tuple[Constant, ...]:
    numbers = numbers_of(chosen.expression)
    # The cost grows with the square of their count, so a huge formula is measured on fewer rows.
    measured = rows.first(max(int(MOST_NODE_ROWS) // (1 + len(numbers)) ** 2, 1024))
    noise = chosen.train_rmse * math.sqrt(len(measured.target) / len(rows.target))
    sensitivities = refit(chosen.expression, measured, steps=1).sensitivities
    errors = [math.inf if s == math.inf else s * noise for s in sensitivities]
    pairs = zip(numbers, errors, strict=True)
    return tuple(Constant(number.value, error) for number, error in pairs if number.fitted)
