"""Chooses among the terms that were found for each class, the columns and their logarithms.

A set of terms is judged by its log loss on rows left out, plus what its search could have gained
by chance: the lengths of its curved terms, and of its choice of columns.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from itertools import pairwise

import numpy as np

from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.expression import (
    Call,
    Column,
    Expression,
    Number,
    call,
    columns_used,
    size,
)
from evopool_core.regression import complexity, tuning
from evopool_core.regression.classification.ridge import Ridge, RidgeFit, Term
from evopool_core.regression.data.observations import Rows
from evopool_core.regression.search.resolved import ResolvedRequest
from evopool_core.regression.selection.description import (
    Evidence,
    flexibility_surcharge,
    is_linear,
    terms_of,
)
from evopool_core.regression.selection.extrapolation import made_up_rows
from evopool_core.regression.selection.selected import ScoredFront

Formulas = tuple[Expression, ...]  # one for each output


class Pooling:
    """`variables` are the columns, or their dimensionless groups."""

    def __init__(
        self,
        rows: Rows,
        ridge: Ridge,
        evidence: Evidence,
        variables: Sequence[Expression],
        request: ResolvedRequest,
    ) -> None:
        self._rows, self._ridge, self._evidence = rows, ridge, evidence
        self._functions, self._parsimony = request.functions.names, request.settings.parsimony
        self._linear, self._offered = ridge.linear_terms(variables), ridge.outputs * len(variables)
        self._made_up = made_up_rows(rows.first(tuning.QUICK_ROWS).inputs)

    def terms_of(self, formulas: Formulas) -> list[Term]:
        return self._terms(enumerate(formulas))

    def candidates(self, picks: Iterable[Formulas], found: list[ScoredFront]) -> list[RidgeFit]:
        """Prune several sets of terms. If none clearly beats the constant, give only that."""
        constant = self._ridge.fit([])
        fits = [fit for start in self._starts(picks, found) for fit in self._pruned(start)]
        strict = (fit.left_out + self._length(fit, free_choice=0) for fit in fits)
        bar = constant.left_out - self._parsimony * complexity.ANY_SIGNAL
        return [constant, *fits] if min(strict) < bar else [constant]

    def description(self, preference: complexity.Preference, fit: RidgeFit) -> float:
        """In nats. Reading costs a share of the loss, so separable classes keep their terms."""
        nodes = sum(size(term) + 3 for _, term in fit.terms) / self._ridge.outputs
        reading = complexity.CLASS_NODE * nodes * fit.left_out
        length = self._length(fit, complexity.FREE_CHOICES[self._ridge.outputs > 1])
        costs = preference.length * length + preference.reading * reading
        return fit.left_out + self._parsimony * costs

    def _starts(self, picks: Iterable[Formulas], found: list[ScoredFront]) -> Iterator[RidgeFit]:
        plain = list(map(self._ridge.fit, [self._linear, *self._straightened]))
        yield from plain
        *_, accurate = own = [self._ridge.fit(self.terms_of(pick)) for pick in dict.fromkeys(picks)]
        yield from own
        columns = min(plain, key=lambda fit: fit.left_out).terms
        if any(term not in self._plain for term in accurate.terms):
            yield self._ridge.fit(list(dict.fromkeys(accurate.terms + columns)))
        if short := self._short_terms(found):
            yield self._ridge.fit(short[: tuning.MOST_SHORT_TERMS] + columns)

    def _pruned(self, start: RidgeFit) -> Iterator[RidgeFit]:
        least, describe = math.inf, partial(self.description, complexity.SIMPLE)
        for fit in self._ridge.pruned(start, {t: self._term_length(t) for t in start.terms}):
            yield fit
            least = min(least, describe(fit))
            if describe(fit) > least + tuning.HOPELESS_NATS:
                return

    @cached_property
    def _straightened(self) -> list[list[Term]]:
        """As an analyst would, take logarithms, or else roots: of skewed columns, and of all."""

        @cache
        def curve(column: Expression) -> Expression:
            values = evaluate(column, self._rows.inputs)
            if len(np.unique(values)) < tuning.MANY_VALUES or values.min() < 0:
                return column
            # Where the lowest values trail off towards zero, a new row may reach it or pass it.
            low = np.quantile(values[values > 0], tuning.LOW_TAIL)
            shifted = call("+", column, Number(float(f"{low:.1g}")))
            argument = shifted if 2 * values.min() < low else column
            curves = (call(name, argument) for name in ("log", "sqrt") if name in self._functions)
            return next(filter(self._is_tame, curves), column)

        def is_skewed(column: Expression) -> bool:
            return bool((self._ridge.standardised(column)[0] ** 3).mean() > tuning.SKEWED)

        linear = self._linear
        some = [(k, curve(column) if is_skewed(column) else column) for k, column in linear]
        every = [(k, curve(column)) for k, column in linear]
        return [terms for before, terms in pairwise((linear, some, every)) if terms != before]

    @cached_property
    def _plain(self) -> dict[Term, Term]:
        """The terms that no search chose, each with the linear one that it stands for."""
        sets = self._linear, *self._straightened
        return dict(pair for terms in sets for pair in zip(terms, self._linear, strict=True))

    def _short_terms(self, found: list[ScoredFront]) -> list[Term]:
        """Those of the shorter formulas come first."""
        formulas = ((k, one.expression) for k, front in enumerate(found) for one in front.front)
        terms = self._terms(sorted(formulas, key=lambda pair: size(pair[1])))
        short = (t for t in terms if t not in self._plain and size(t[1]) <= tuning.SHORT_TERM_SIZE)
        return [term for term in short if self._is_tame(term[1])]

    def _is_tame(self, term: Expression) -> bool:
        is_defined = np.isfinite(evaluate(term, self._made_up)).all() and self._usable([(0, term)])
        return bool(is_defined) and not flexibility_surcharge(term, self._rows, roughness=1.0)

    def _terms(self, formulas: Iterable[tuple[int, Expression]]) -> list[Term]:
        return self._usable(
            (output, Column(columns_used(term)[0]) if is_linear(term) else _unscaled(term))
            for output, formula in formulas
            for term in terms_of(formula)
        )

    def _usable(self, terms: Iterable[Term]) -> list[Term]:
        return [term for term in dict.fromkeys(terms) if self._ridge.standardised(term[1])[2]]

    def _term_length(self, term: Term) -> float:
        """Its coefficient is paid for by leaving rows out. A column costs more among many."""
        if term in self._plain:
            return 0.0
        naming = max(math.log(self._evidence.columns) - complexity.COLUMN, 0.0)
        return self._evidence.term_length(term[1]) + naming * len(columns_used(term[1]))

    def _length(self, fit: RidgeFit, free_choice: float) -> float:
        """Telling which columns are used costs least for none or for all of them."""
        used = {self._plain[term] for term in fit.terms if term in self._plain}
        choice = math.log(math.comb(self._offered, len(used)))
        if searched := sum(map(self._term_length, fit.terms)):
            return searched + choice + complexity.FURTHER_TERM * len(used)
        return max(choice - free_choice, 0.0)


def _unscaled(term: Expression) -> Expression:
    """Drop a term's own coefficient, so that it is one term in all formulas that have it."""
    match term:
        case Call("*", (Number(), rest)) | Call("neg", (rest,)):
            return _unscaled(rest)
        case Call("/", (Number(), rest)):
            return call("/", Number(1.0), rest)
        case Call("*" | "/" as function, (first, second)):
            return call(function, _unscaled(first), second)
    return term
