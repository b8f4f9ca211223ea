"""Joins the formulas that were found for each class against the rest into one model.

Their terms compete with the plain columns, and all coefficients are fitted together under the
softmax, with shrinkage: by maximum likelihood alone, a classifier is overconfident.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from evopool_core.errors import InputError, option
from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.expression import Column, Expression, Number, columns_used, size
from evopool_core.formula.printing import to_python
from evopool_core.formula.simplifying import Simplifier
from evopool_core.regression import complexity, tuning
from evopool_core.regression.classification.ridge import Ridge, RidgeFit, Term
from evopool_core.regression.classification.scores import class_scores, log_loss, log_probabilities
from evopool_core.regression.data.observations import Observations, Rows, Values
from evopool_core.regression.data.outputs import output_count, output_rows
from evopool_core.regression.data.scaling import choose_scaling
from evopool_core.regression.search.request import FitRequest
from evopool_core.regression.selection.constants import constants_of
from evopool_core.regression.selection.description import Evidence, is_linear, terms_of
from evopool_core.regression.selection.scoring import Candidate, Scorer
from evopool_core.regression.selection.selected import (
    ClassScores,
    Constant,
    ScoredFormula,
    ScoredFront,
)
from evopool_core.regression.space import Space
from evopool_core.vector.blas import one_blas_thread

Formulas = tuple[Expression, ...]  # one for each output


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
    def _linear(self) -> RidgeFit:
        """The logistic regression on all columns, or on the most telling of a wide table."""
        return self._regression_on(list(map(Column, range(len(self._data.names)))))

    def _regression_on(self, columns: Sequence[Expression]) -> RidgeFit:
        ridge = self._ridge()
        terms = [(k, c) for k in range(self._outputs) for c in columns if ridge.standardised(c)[2]]
        strongest = set(sorted(terms, key=ridge.pull, reverse=True)[: self._width])
        return ridge.fit([term for term in terms if term in strongest])

    @cached_property
    def _baselines(self) -> dict[str, list[ClassScores]]:
        ridge, train = self._ridge(), self._data.train
        members = (1.0 * (train.target == number) for number in range(self._data.classes))
        logarithms = np.log([max(float(train.mean(member)), 1e-12) for member in members])
        majority = logarithms if self._outputs > 1 else np.diff(logarithms)
        return {
            "linear": self._scores(ridge.formulas(self._linear)),
            "majority": self._scores(list(map(Number, majority.tolist()))),
        }

    def _ridge(self) -> Ridge:
        return Ridge(self._rows, self._data.classes, self._evidence.rows)

    def _simplest_and_most_accurate(self, found: list[ScoredFront]) -> tuple[Formulas, Formulas]:
        simple = tuple((front.simplest or front.chosen).expression for front in found)
        accurate = tuple((front.most_accurate or front.chosen).expression for front in found)
        ridge, parsimony = self._ridge(), self._request.resolved_settings().parsimony
        if parsimony and not self._request.form:
            fits = list(self._candidates(ridge, (simple, accurate)))
        elif self._outputs > 1:
            fits = [ridge.fit(self._terms(ridge, simple))]
        else:
            return simple, accurate

        def best(preference: complexity.Preference, otherwise: Formulas) -> Formulas:
            for fit in sorted(fits, key=lambda fit: self._description(fit, preference)):
                formulas = tuple(self._simplifier.simplify(f) or f for f in ridge.formulas(fit))
                if all(front.allows(f) for front, f in zip(found, formulas, strict=True)):
                    return formulas
            return otherwise

        simple, accurate = best(complexity.SIMPLE, simple), best(complexity.ACCURATE, accurate)
        losses = [log_loss(self._logarithms(f, self._rows), self._rows) for f in (simple, accurate)]
        is_closer = sum(map(size, accurate)) > sum(map(size, simple)) and losses[1] < losses[0]
        return simple, accurate if is_closer else simple

    def _candidates(self, ridge: Ridge, found: Iterable[Formulas]) -> Iterator[RidgeFit]:
        """Prune the columns, the terms that were found, and both together."""
        linear = self._regression_on(self._space.groups) if self._space.groups else self._linear
        columns, starts = linear.terms, [linear]
        for formulas in dict.fromkeys(found):
            own = self._terms(ridge, formulas)
            starts.append(ridge.fit(own))
            if further := [term for term in own if term not in columns]:
                starts.append(ridge.fit(further + columns))
        yield ridge.fit([])
        for start in starts:
            least = math.inf
            for fit in ridge.pruned(start, {term: self._length(term) for term in start.terms}):
                yield fit
                least = min(least, description := self._description(fit, complexity.SIMPLE))
                if description > least + tuning.HOPELESS_NATS:
                    break

    def _terms(self, ridge: Ridge, formulas: Formulas) -> list[Term]:
        terms = (
            (output, Column(columns_used(term)[0]) if is_linear(term) else term)
            for output, formula in enumerate(formulas)
            for term in terms_of(formula)
        )
        return [term for term in dict.fromkeys(terms) if ridge.standardised(term[1])[2]]

    def _length(self, term: Term) -> float:
        """In nats. Its coefficient is paid for in the marginal likelihood."""
        if isinstance(term[1], Column):
            return complexity.CLASS_COLUMN
        coefficient = complexity.fitted_length(self._evidence.rows)
        return max(self._evidence.term_length(term[1]) - coefficient, complexity.CLASS_COLUMN)

    def _description(self, fit: RidgeFit, preference: complexity.Preference) -> float:
        """Telling which columns are used costs least for none or for all of them."""
        offered = self._outputs * len(self._data.names)
        used = sum(isinstance(term, Column) for _, term in fit.terms)
        length = sum(map(self._length, fit.terms)) + math.log(math.comb(offered, used))
        length += complexity.ANY_SIGNAL * bool(fit.terms)
        nodes = sum(size(term) + 3 * isinstance(term, Column) for _, term in fit.terms)
        reading = complexity.CLASS_NODE * nodes * self._evidence.rows / self._outputs
        parsimony = self._request.resolved_settings().parsimony
        return fit.surprise + parsimony * (
            preference.length * length + preference.reading * reading
        )

    def _front(
        self, found: ScoredFront, output: int, chosen: Formulas, picks: tuple[Formulas, Formulas]
    ) -> ScoredFront:
        """One of several classes has no other formula, since each holds only beside the rest."""
        if self._outputs > 1:
            only = self._scored(chosen, output)
            return replace(
                found, front=(only,), chosen=only, simplest=None, most_accurate=None, starts=()
            )
        is_given = {start.expression: start.given for start in found.starts}
        given = list(is_given)
        expressions = [*(pick[0] for pick in picks), *(one.expression for one in found.front)]
        scored = {
            one: replace(self._scored((one,), 0), given=is_given.get(one, False))
            for one in dict.fromkeys(expressions + given)
        }
        kept = [scored[pick[0]] for pick in picks]
        front: list[ScoredFormula] = []
        for one in sorted(
            map(scored.__getitem__, dict.fromkeys(expressions)), key=lambda s: s.size
        ):
            is_fluke = any(
                one.size == pick.size or (one.size < pick.size and _loss(one) <= _loss(pick))
                for pick in kept
            )
            if one in kept or not (is_fluke or (front and _loss(one) >= _loss(front[-1]))):
                front.append(one)
        return replace(
            found,
            front=tuple(front),
            chosen=scored[chosen[0]],
            simplest=kept[0],
            most_accurate=kept[1],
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


def _loss(scored: ScoredFormula) -> float:
    return scored.train_log_loss or 0.0
