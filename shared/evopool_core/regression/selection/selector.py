"""The `report` step. It takes only formulas from the search: no worker's score reaches a result."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.expression import Expression, Number, size
from evopool_core.formula.printing import to_python
from evopool_core.formula.simplifying import Simplifier
from evopool_core.kernel.opcodes import flags_of
from evopool_core.regression import tuning
from evopool_core.regression.checks import Constraints
from evopool_core.regression.data.observations import Observations, Rows
from evopool_core.regression.data.scaling import TableScaling
from evopool_core.regression.loss import LOSSES, RELATIVE, ROBUST, SQUARED, Loss
from evopool_core.regression.search.resolved import ResolvedRequest
from evopool_core.regression.selection import proposals
from evopool_core.regression.selection.checking import passes_checks
from evopool_core.regression.selection.choice import Choice, polishing_seconds, scoring_seconds
from evopool_core.regression.selection.constants import constants_of
from evopool_core.regression.selection.linear import LinearModel
from evopool_core.regression.selection.noise import Noise
from evopool_core.regression.selection.refitting import refit, with_free_numbers
from evopool_core.regression.selection.scoring import Candidate, Scorer, pareto
from evopool_core.regression.selection.selected import ScoredFormula, ScoredFront
from evopool_core.regression.selection.weighting import NoiseInference, Weighting


class ModelSelector:
    def __init__(
        self,
        data: Observations,
        sample: Rows,
        scaling: TableScaling,
        request: ResolvedRequest,
        starts: Sequence[Expression],
    ) -> None:
        self._data, self.sample, self._scaling = data, sample, scaling
        self._request, self._starts = request, starts
        self.simplifier = Simplifier(scaling.box)
        self._linear = LinearModel(sample).errors(data.train, data.test)
        self._all_rows = len(data.train.target) + (len(data.test.target) if data.test else 0)

    @cached_property
    def inference(self) -> NoiseInference:
        return NoiseInference(self.sample, LOSSES.get(self._request.loss))

    @cached_property
    def first_guesses(self) -> list[Expression]:
        """Formulas that can show the noise even where a search by squared errors is misled."""
        rows = self.inference.rows.first(self._proposal_rows)
        guesses = [*list(self._power_laws(rows))[-1:], *proposals.resistant_line(rows)]
        return self._simplified(guesses)

    def seconds(self, sizes: list[int], searched_rows: int, work: float) -> float:
        """Estimate how long `select` takes, after so many seconds of search."""
        rows, largest = self._scored_rows(searched_rows), max(sizes, default=1)
        final = min(sum(sizes) * self._all_rows, tuning.MOST_NODE_ROWS + largest * self._all_rows)
        scoring = scoring_seconds(sum(sizes), rows) + final * tuning.SECONDS_PER_NODE_ROW
        return (
            tuning.REPORT_SECONDS + scoring + 2 * polishing_seconds(largest, rows) + _rounding(work)
        )

    def select(
        self,
        found: list[Expression],
        leaders: list[Expression],
        incumbent: Loss,
        searched_rows: int,
        work: float,
        max_size: int | None,
    ) -> ScoredFront:
        """`leaders` are the few of `found` from which the noise is inferred."""
        request, rows = self._request, self.sample.first(self._scored_rows(searched_rows))
        weighting = Weighting(Noise(LOSSES.get(request.loss, SQUARED)), Number(0.0))
        if request.loss != "squared" and rows.spread:
            formulas = [*leaders, *self.first_guesses] or [Number.of(float(rows.target.mean()))]
            weighting = self.inference.settled(formulas, incumbent) or weighting
        if weighting.noise.scale and not weighting.is_even:
            rows, found = rows.reweighted(weighting.factors(rows)), [*found, weighting.reference]
        scorer = Scorer(rows, self.simplifier)
        starts = [scorer.score(self._refitted(start, rows)) for start in self._starts]
        own = list(map(scorer.score, self._simplified(self._proposals(rows))))
        candidates = own + starts + list(map(scorer.score, found))
        scorer.weigh_repeats(candidates)
        choice = Choice(
            scorer,
            [candidate for candidate in candidates if candidate.rmse < math.inf],
            lambda c: (c in own or c.size <= (max_size or c.size)) and self._is_allowed(c, scorer),
            self._scaling.box,
            request.settings.parsimony,
        )
        simplest, accurate = choice.simplest_and_most_accurate(_rounding(work))
        chosen = accurate if request.prefer == "accurate" else simplest
        others = self._thinned(pareto(choice.candidates, choice.is_allowed))
        front = _front_around([simplest, accurate], others, scorer.evidence.exact)
        wild = np.flatnonzero([] if weighting.is_even else weighting.is_wild(self._data.train))
        noise = weighting.noise
        if request.loss == "auto" and chosen.rmse <= scorer.evidence.exact:
            noise = Noise(ROBUST if len(wild) else SQUARED)
        scored = {c: self._scored(c.expression, noise.loss) for c in dict.fromkeys(front + starts)}
        scored |= {start: replace(scored[start], given=True) for start in starts}
        places = self._data.train.places
        return ScoredFront(
            front=tuple(scored[candidate] for candidate in front),
            chosen=scored[chosen],
            linear_train_rmse=self._linear[0][0] or 0.0,
            linear_test_rmse=self._linear[0][1],
            linear_percents=self._linear[1] if noise.loss is RELATIVE else (None, None),
            constants=constants_of(chosen, scorer),
            simplest=scored[simplest],
            most_accurate=scored[accurate],
            starts=tuple(scored[start] for start in starts),
            loss=noise.loss.name,
            noise=noise.sentence(len(wild), request.loss == "auto"),
            outliers=tuple(sorted(map(int, wild if places is None else places[wild]))),
        )

    @property
    def _proposal_rows(self) -> int:
        return max(tuning.PROPOSAL_CELLS // self.sample.inputs.shape[1], tuning.QUICK_ROWS // 4)

    def _proposals(self, rows: Rows) -> Iterable[Expression]:
        yield Number.of(float(rows.mean(rows.target) if rows.spread else rows.target[0]))
        if self._request.settings.parsimony:
            few = rows.first(self._proposal_rows)
            lines = list(proposals.linear_models(few))
            yield from lines[: tuning.SHORT_LINEAR_TERMS] + lines[tuning.SHORT_LINEAR_TERMS :][::-4]
            yield from self._power_laws(few)

    def _power_laws(self, rows: Rows) -> Iterable[Expression]:
        return proposals.power_laws(rows) if "pow" in self._request.functions.names else ()

    def _simplified(self, formulas: Iterable[Expression]) -> list[Expression]:
        return list(filter(None, map(self.simplifier.simplify, formulas)))

    def _refitted(self, start: Expression, rows: Rows) -> Expression:
        fitted = refit(with_free_numbers(start), rows, tuning.EXACT_ROUNDINGS).expression
        return self.simplifier.simplify(fitted) or fitted

    def _is_allowed(self, candidate: Candidate, scorer: Scorer) -> bool:
        """The search's checks were in float32, on a worker, and on a sample of the rows."""
        request, evidence = self._request, scorer.evidence
        if candidate.size > (request.given_max_size or math.inf):
            return False
        constraints = Constraints()
        constraints.pole_error = evidence.exact if request.settings.reject_poles else math.inf
        constraints.banned, constraints.unnested = (
            flags_of(()),
            flags_of(request.functions.unnested),
        )
        expression, ranges = candidate.expression, self._scaling.ranges
        if not passes_checks(expression, candidate.rmse, ranges, constraints):
            return False
        is_unproved = candidate.rmse <= constraints.pole_error and len(scorer.rows.target) < len(
            self._data.train.target
        )
        return not is_unproved or bool(
            np.isfinite(evaluate(expression, self._data.train.inputs)).all()
        )

    def _scored_rows(self, searched_rows: int) -> int:
        return min(max(tuning.SCORED_ROWS, 2 * searched_rows), len(self.sample.target))

    def _thinned(self, front: list[Candidate]) -> list[Candidate]:
        """Keep the shortest, and as many of the largest gains for their size as time allows."""
        steps = sorted(pairwise(front), key=lambda s: (s[1].rmse / s[0].rmse) ** (1 / s[1].size))
        kept, nodes = front[:1], 0
        for _, candidate in steps:
            nodes += candidate.size
            if nodes * self._all_rows <= tuning.MOST_NODE_ROWS:
                kept.append(candidate)
        return kept

    @np.errstate(all="ignore")
    def _scored(self, expression: Expression, loss: Loss) -> ScoredFormula:
        def errors(rows: Rows | None) -> tuple[float | None, float | None]:
            if rows is None:
                return None, None
            residuals = evaluate(expression, rows.inputs)
            residuals -= rows.target
            return rows.rmse(residuals), rows.percent(residuals) if loss is RELATIVE else None

        (train, train_percent), (test, test_percent) = map(
            errors, (self._data.train, self._data.test)
        )
        text = to_python(expression, self._data.names)
        return ScoredFormula(
            expression, text, size(expression), train or 0.0, test, train_percent, test_percent
        )


def _rounding(work: float) -> float:
    return min(tuning.ROUNDING_SHARE * work, tuning.MOST_ROUNDING_SECONDS)


def _front_around(
    chosen: list[Candidate], others: list[Candidate], exact: float
) -> list[Candidate]:
    """A shorter formula with less error that still lost is taken for a fluke, and is left out."""
    front: list[Candidate] = []
    for one in sorted(dict.fromkeys(chosen + others), key=lambda candidate: candidate.size):
        is_fluke = any(
            one.size == c.size or (one.size < c.size and one.rmse <= c.rmse) for c in chosen
        )
        to_beat = front[-1].rmse if front else math.inf
        if one in chosen or (one.rmse < to_beat and to_beat > exact and not is_fluke):
            front.append(one)
    return front
