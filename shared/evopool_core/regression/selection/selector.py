"""The `report` step. It takes only formulas from the search: no worker's score reaches a result."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from evopool_core.formula.expression import Expression, Number
from evopool_core.regression import tuning
from evopool_core.regression.data.loss_rows import LossRows, loss_sentence
from evopool_core.regression.data.observations import Observations, Rows
from evopool_core.regression.data.scaling import TableScaling
from evopool_core.regression.loss import LOSSES, RELATIVE, ROBUST, SQUARED, Loss
from evopool_core.regression.search.resolved import ResolvedRequest
from evopool_core.regression.selection.checking import Checker
from evopool_core.regression.selection.choice import Choice, polishing_seconds, scoring_seconds
from evopool_core.regression.selection.constants import constants_of
from evopool_core.regression.selection.description import curved_size
from evopool_core.regression.selection.linear import LinearModel
from evopool_core.regression.selection.noise import Noise
from evopool_core.regression.selection.proposals import Proposals, linear_losses
from evopool_core.regression.selection.refitting import refit, with_free_numbers
from evopool_core.regression.selection.scoring import Candidate, Scorer
from evopool_core.regression.selection.selected import Constant, ScoredFront, scored_on_all_rows
from evopool_core.regression.selection.weighting import NoiseInference, Weighting
from evopool_core.regression.shapes import Shapes
from evopool_core.regression.space import Space


class ModelSelector:
    def __init__(
        self,
        data: Observations,
        sample: Rows,
        scaling: TableScaling,
        request: ResolvedRequest,
        starts: Sequence[Expression],
        shapes: Shapes | None,
        space: Space,
    ) -> None:
        self._data, self.sample, self._scaling = data, sample, scaling
        self._request, self._starts, self._shapes = request, starts, shapes
        self.space, self.simplifier = space, space.simplifier(scaling.box)
        self.proposals = Proposals(sample, request.functions, self.simplifier, space)
        self._linear = LinearModel(sample).errors(data.train, data.test)
        self._all_rows = len(data.train.target) + (len(data.test.target) if data.test else 0)

    @cached_property
    def inference(self) -> NoiseInference:
        return NoiseInference(self.sample, LOSSES.get(self._request.loss))

    @property
    def first_guesses(self) -> list[Expression]:
        return self.proposals.first_guesses

    def seconds(self, sizes: list[int], likely_size: int, searched_rows: int, work: float) -> float:
        """Estimate how long `select` takes, after so many seconds of search.

        On a huge table, little but the likely choice is scored on all rows.
        """
        rows, largest = self._scored_rows(searched_rows), max(sizes, default=1)
        final = min(
            sum(sizes) * self._all_rows, tuning.MOST_NODE_ROWS + likely_size * self._all_rows
        )
        scoring = scoring_seconds(sum(sizes), rows) + final * tuning.SECONDS_PER_NODE_ROW
        if self._shapes:
            claims = 1 + min(len(self._shapes.directions), tuning.MOST_LAW_COLUMNS)
            scoring += claims * sum(sizes) * tuning.SECONDS_PER_PROVED_NODE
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
        rows, data = self.sample.first(self._scored_rows(searched_rows)), self._data
        weighting = self._weighting(leaders, incumbent)
        if not weighting.is_even:
            found = [*found, weighting.reference]
        scorer = weighting.scorer(rows, self.simplifier)
        scorer.space = self.space
        starts = [scorer.score(self._refitted(start, scorer.rows)) for start in self._starts]
        choice = self._choice(scorer, starts + list(map(scorer.score, found)), max_size)
        simplest, accurate = choice.simplest_and_most_accurate(_rounding(work))
        chosen = accurate if self._request.prefer == "accurate" else simplest
        front = choice.front((simplest, accurate), tuning.MOST_NODE_ROWS / self._all_rows)

        noise, is_inferred = weighting.noise, self._request.loss == "auto"
        wild = np.flatnonzero([] if weighting.is_even else weighting.is_wild(data.train))
        if is_inferred and chosen.rmse <= scorer.evidence.exact:  # rounding errors are no noise
            noise = Noise(ROBUST if len(wild) else SQUARED)
        in_percent, (linear_rmses, linear_percents) = noise.loss is RELATIVE, self._linear
        scored = {
            one: scored_on_all_rows(
                one.expression, data, in_percent=in_percent, given=one in starts
            )
            for one in dict.fromkeys(front + starts)
        }
        places = wild if data.train.places is None else data.train.places[wild]
        found_front = ScoredFront(
            front=tuple(scored[candidate] for candidate in front),
            chosen=scored[chosen],
            simplest=scored[simplest],
            most_accurate=scored[accurate],
            starts=tuple(scored[start] for start in starts),
            constants=self._constants(chosen, scorer),
            linear_train_rmse=linear_rmses[0],
            linear_test_rmse=linear_rmses[1],
            linear_percents=linear_percents if in_percent else (None, None),
            loss=noise.loss.name,
            noise=noise.sentence(len(wild), is_inferred),
            outliers=tuple(sorted(places.tolist())),
            shapes=self._shapes,
            allows=lambda expression: choice.is_allowed(scorer.score(expression)),
        )
        return self._finished(found_front)

    def _constants(self, chosen: Candidate, scorer: Scorer) -> tuple[Constant, ...]:
        return constants_of(chosen, scorer)

    def _finished(self, found: ScoredFront) -> ScoredFront:
        if not isinstance(rows := self.sample, LossRows):
            return found
        return replace(
            found,
            loss=rows.deviance.text,
            noise=loss_sentence(rows.deviance.loss, found.chosen.expression, self._data),
            linear_losses=self._linear_losses,
            deviance=rows.deviance,
        )

    @cached_property
    def _linear_losses(self) -> tuple[float | None, ...]:
        return linear_losses(self.sample, self._data)

    def _weighting(self, leaders: list[Expression], incumbent: Loss) -> Weighting:
        mean, weighting = self.proposals.simplest(self.sample), None
        if self._request.loss != "squared" and self.sample.spread:
            formulas = self.inference.without_spikes(leaders) + self.first_guesses
            weighting = self.inference.settled(formulas or [mean], incumbent)
        return weighting or Weighting(Noise(), mean)

    def _choice(self, scorer: Scorer, found: list[Candidate], max_size: int | None) -> Choice:
        request, parsimony = self._request, self._request.settings.parsimony
        is_fitted_here = parsimony and not request.is_logistic  # classes get theirs afterwards
        baselines = self.proposals.baselines(scorer.rows) if is_fitted_here else []
        mean, zero = (
            self._shapes.nearest(one) if self._shapes else one
            for one in (self.proposals.simplest(scorer.rows), Number(0.0))
        )
        own = [scorer.score(one) for one in (mean, *baselines)]
        candidates = [candidate for candidate in own + found if candidate.rmse < math.inf]
        scorer.weigh_evidence(candidates)
        checker = Checker(request, self._scaling.ranges, self._data.train, scorer, self._shapes)

        def is_allowed(candidate: Candidate) -> bool:
            limit = max_size if curved_size(candidate.expression) else request.given_max_size
            is_short = candidate.size <= (limit or math.inf)
            is_consistent = candidate.expression is zero or self.space.allows(candidate.expression)
            return is_short and is_consistent and checker.passes(candidate)

        if not (own[0] in candidates and is_allowed(own[0])):  # zero has every unit, and no slope
            candidates.append(scorer.score(zero))
        return Choice(scorer, candidates, is_allowed, self._scaling.box, parsimony)

    def _refitted(self, start: Expression, rows: Rows) -> Expression:
        fitted = refit(with_free_numbers(start), rows, tuning.EXACT_ROUNDINGS).expression
        return self.simplifier.simplify(fitted) or fitted

    def _scored_rows(self, searched_rows: int) -> int:
        return min(max(tuning.SCORED_ROWS, 2 * searched_rows), len(self.sample.target))


def _rounding(work: float) -> float:
    return min(tuning.ROUNDING_SHARE * work, tuning.MOST_ROUNDING_SECONDS)
