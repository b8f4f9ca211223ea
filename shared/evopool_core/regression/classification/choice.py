"""Joins the formulas that were found for each class against the rest into one model.

All coefficients are fitted together under the softmax, with shrinkage: by maximum likelihood
alone, a classifier is overconfident.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from evopool_core.errors import InputError, option
from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.expression import Column, Expression, Number, size
from evopool_core.formula.printing import to_python
from evopool_core.formula.simplifying import Simplifier
from evopool_core.regression import complexity, tuning
from evopool_core.regression.classification.pooling import Formulas, Pooling
from evopool_core.regression.classification.ridge import Ridge
from evopool_core.regression.classification.scores import class_scores, log_loss, log_probabilities
from evopool_core.regression.data.observations import Observations, Rows, Values
from evopool_core.regression.data.outputs import output_count, output_rows
from evopool_core.regression.data.scaling import choose_scaling
from evopool_core.regression.search.request import FitRequest
from evopool_core.regression.search.resolved import resolve
from evopool_core.regression.selection.constants import constants_of
from evopool_core.regression.selection.description import Evidence
from evopool_core.regression.selection.scoring import Candidate, Scorer, front_around
from evopool_core.regression.selection.selected import (
    ClassScores,
    Constant,
    ScoredFormula,
    ScoredFront,
)
from evopool_core.regression.space import Space
from evopool_core.vector.blas import one_blas_thread


def check_request(request: FitRequest, classes: int) -> None:
    if request.loss != "auto":
        raise InputError(
            f"classes are fitted by the logistic loss, so leave out {option('loss', request.loss)}"
        )
    if request.target_range:
        raise InputError(f"a probability lies between 0 and 1: leave out {option('target_range')}")
    for name in ("increasing", "decreasing", "form"):
        if classes > 2 and getattr(request, name):
            raise InputError(f"{option(name)} is for the log-odds of two classes, not {classes}")


class ClassChoice:
    def __init__(self, data: Observations, sample: Rows, request: FitRequest, space: Space) -> None:
        self._space = space
        self._data, self._request, self._outputs = data, request, output_count(data)
        self._columns = list(map(Column, range(len(data.names))))
        self._width = min(self._outputs * len(data.names), tuning.MOST_CLASS_TERMS)
        affordable = int(tuning.MOST_RIDGE_PRODUCTS / self._width**2)
        self._rows = sample.first(min(max(affordable, tuning.QUICK_ROWS), tuning.SCORED_ROWS))

    def seconds(self) -> float:
        """Estimate how long `fronts` takes."""
        terms = self._width + tuning.USUAL_CLASS_TERMS * self._outputs
        return tuning.SECONDS_PER_TERM_ROW * terms * (len(self._rows.target) + tuning.QUICK_ROWS)

    def fronts(self, found: list[ScoredFront]) -> list[ScoredFront]:
        with one_blas_thread():
            simplest, accurate = self._simplest_and_most_accurate(found)
            baselines = self._baselines
        chosen = accurate if self._request.prefer == "accurate" else simplest
        scores = {"chosen": self._scores(chosen), **baselines}
        return [
            replace(
                self._front(front, output, chosen, (simplest, accurate)),
                constants=self._constants(chosen, output),
                class_scores=scores,
                linear_train_rmse=None,
                linear_test_rmse=None,
                loss="logistic",
                noise="",
            )
            for output, front in enumerate(found)
        ]

    @cached_property
    def _evidence(self) -> Evidence:
        return Evidence.of(output_rows(self._data, self._rows, 0))

    @cached_property
    def _simplifier(self) -> Simplifier:
        return self._space.simplifier(choose_scaling(self._data.train, self._rows, False).box)

    @cached_property
    def _baselines(self) -> dict[str, list[ClassScores]]:
        ridge, train = self._ridge(), self._data.train
        members = (1.0 * (train.target == number) for number in range(self._data.classes))
        logarithms = np.log([max(float(train.mean(member)), 1e-12) for member in members])
        majority = logarithms if self._outputs > 1 else np.diff(logarithms)
        return {
            "linear": self._scores(ridge.formulas(ridge.fit(ridge.linear_terms(self._columns)))),
            "majority": self._scores(list(map(Number, majority.tolist()))),
        }

    def _ridge(self) -> Ridge:
        return Ridge(self._rows, self._data.classes, self._evidence.rows)

    def _simplest_and_most_accurate(self, found: list[ScoredFront]) -> tuple[Formulas, Formulas]:
        simple = tuple((front.simplest or front.chosen).expression for front in found)
        accurate = tuple((front.most_accurate or front.chosen).expression for front in found)
        request = resolve(self._request, output_rows(self._data, self._rows, 0), workers=1)
        ridge, variables = self._ridge(), self._space.groups or self._columns
        pooling = Pooling(self._rows, ridge, self._evidence, variables, request)
        if request.settings.parsimony and not request.form:
            fits = pooling.candidates((simple, accurate), found)
        elif self._outputs > 1:
            fits = [ridge.fit(pooling.terms_of(simple))]
        else:
            return simple, accurate

        as_found = {tuple(pooling.terms_of(one)): one for one in (accurate, simple)}

        def best(preference: complexity.Preference, otherwise: Formulas) -> Formulas:
            for fit in sorted(fits, key=partial(pooling.description, preference)):
                formulas = tuple(self._simplifier.simplify(f) or f for f in ridge.formulas(fit))
                if all(front.allows(f) for front, f in zip(found, formulas, strict=True)):
                    return formulas
                if own := as_found.get(
                    tuple(fit.terms)
                ):  # shrunk, it lost a shape or grew too long
                    return own
            return otherwise

        simple, accurate = best(complexity.SIMPLE, simple), best(complexity.ACCURATE, accurate)
        losses = [log_loss(self._logarithms(f, self._rows), self._rows) for f in (simple, accurate)]
        is_closer = sum(map(size, accurate)) > sum(map(size, simple)) and losses[1] < losses[0]
        return simple, accurate if is_closer else simple

    def _front(
        self, found: ScoredFront, output: int, chosen: Formulas, picks: tuple[Formulas, Formulas]
    ) -> ScoredFront:
        """One of several classes has no other formula, since each holds only beside the rest."""
        if self._outputs > 1:
            only = self._scored(chosen, output)
            return replace(
                found, front=(only,), chosen=only, simplest=only, most_accurate=only, starts=()
            )
        is_given = {start.expression: start.given for start in found.starts}
        given = list(is_given)
        expressions = [*(pick[0] for pick in picks), *(one.expression for one in found.front)]
        scored = {
            one: replace(self._scored((one,), 0), given=is_given.get(one, False))
            for one in dict.fromkeys(expressions + given)
        }
        # A candidate's error is one whose logarithm is a row's loss.
        candidates = {
            e: Candidate(s.size, math.exp(min(s.train_log_loss or 0, 700)), e)
            for e, s in scored.items()
        }
        kept = [candidates[pick[0]] for pick in picks]
        front = front_around(kept, map(candidates.__getitem__, expressions))
        return replace(
            found,
            front=tuple(scored[one.expression] for one in front),
            chosen=scored[chosen[0]],
            simplest=scored[picks[0][0]],
            most_accurate=scored[picks[1][0]],
            starts=tuple(map(scored.__getitem__, given)),
        )

    def _scored(self, formulas: Formulas, output: int) -> ScoredFormula:
        data, own = self._data, formulas[output]
        train, test = (
            log_loss(self._logarithms(formulas, rows), rows) if rows else None
            for rows in (data.train, data.test)
        )
        text = to_python(own, data.names)
        return ScoredFormula(
            own, text, size(own), None, None, train_log_loss=train, test_log_loss=test
        )

    def _scores(self, formulas: Sequence[Expression]) -> list[ClassScores]:
        both = filter(None, (self._data.train, self._data.test))
        return [class_scores(self._logarithms(formulas, rows), rows) for rows in both]

    def _constants(self, chosen: Formulas, output: int) -> tuple[Constant, ...]:
        """Near the fit, the likelihood is that of least squares with the weights p(1 - p)."""
        rows, formula = self._rows, chosen[output]
        own = np.exp(self._logarithms(chosen, rows)[output + (self._outputs == 1)])
        information = rows.weighted(rows.weighted(own * (1 - own))).clip(1e-300)
        nearby = Rows(rows.inputs, evaluate(formula, rows.inputs), information)
        counted = self._evidence.rows * len(self._data.train.target) / len(information) ** 2
        noise = 1 / math.sqrt(counted * information.mean())
        scorer, is_form = Scorer(nearby, self._simplifier), bool(self._request.form)
        return constants_of(Candidate(0, noise, formula), scorer, is_form)

    def _logarithms(self, formulas: Sequence[Expression], rows: Rows) -> Values:
        return log_probabilities([evaluate(formula, rows.inputs) for formula in formulas])
