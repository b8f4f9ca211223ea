"""A formula's description on a table: `complexity`'s costs, applied to an expression."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.expression import (
    Call,
    Column,
    Expression,
    Number,
    columns_used,
    numbers_of,
    size,
    walk,
)
from evopool_core.formula.functions import FUNCTIONS
from evopool_core.regression import complexity, tuning
from evopool_core.regression.data.observations import Rows


@dataclass(frozen=True)
class Evidence:
    """How much a table can tell. Errors are in the target's units."""

    rows: float  # how many count as independent
    columns: int
    spread: float
    scatter: float  # of the rows that have the same inputs, which no formula can explain
    repeats: float  # so many of those rows count as one
    roughness: float = 0.0  # of the best fit

    @classmethod
    def of(cls, rows: Rows) -> Self:
        """Rows with the same inputs count as one, and rows of one group count for less."""
        columns = rows.inputs.shape[1]
        mixers = np.random.default_rng(0).integers(1, 2**63, columns, np.uint64) | np.uint64(1)
        bits = np.ascontiguousarray(rows.inputs).view(np.uint64)
        _, sets = np.unique(((bits ^ bits >> np.uint64(29)) * mixers).sum(1), return_inverse=True)
        weights = rows.weighted(rows.weighted(np.ones(len(sets))))
        means = np.bincount(sets, weights * rows.target) / np.bincount(sets, weights).clip(1e-300)
        count: float = len(means)
        scatter = rows.rmse(rows.target - means[sets]) if count < len(sets) else 0.0
        if rows.groups is not None:
            count = min(count, math.sqrt(count * len(np.unique(rows.groups))))
        return cls(count, columns, rows.spread or 1e-290, scatter, len(sets) / len(means))

    def in_view_of(self, rmse: float) -> Self:
        """Note the best error. As far as it is only scatter, repeated rows are independent."""
        roughness = complexity.roughness(rmse / self.spread)
        if not self.scatter:
            return replace(self, roughness=roughness)
        scatter_share = min(self.scatter / rmse, 1.0) ** 2 * self.repeats / (self.repeats - 1)
        design_effect = 1 + (self.repeats - 1) * max(1 - scatter_share, 0.0)
        return replace(
            self,
            rows=self.rows * self.repeats / design_effect,
            repeats=design_effect,
            roughness=roughness,
        )

    @property
    def exact(self) -> float:
        return tuning.EXACT_ERROR * self.spread

    def credible(self, rmse: float) -> float:
        """On a handful of rows a search hits about one e-fold for each row by mere chance."""
        if rmse <= self.exact:
            return self.exact
        unexplainable = min(self.scatter / rmse, 1.0) ** 2 * (1 - 1 / self.repeats)
        return max(rmse * math.sqrt(1 - unexplainable), self.spread * math.exp(-self.rows))

    def length(self, expression: Expression) -> float:
        """In nats for each row left free. Infinite if the formula could pass through any rows."""
        if isinstance(expression, Number):
            return 0.0
        fitted = complexity.fitted_length(self.rows)
        length = complexity.columns_length(len(columns_used(expression)), self.columns)
        for term in _terms(expression):
            own = complexity.OPERATOR + sum(map(self._node_length, walk(term)))
            linear = complexity.LINEAR_TERM * fitted * (1 + bool(fitted_count(term))) / 2
            if _is_linear(term):
                length += linear
            elif isinstance(term, Number):
                length += self._blend(linear, complexity.INTERCEPT)
            elif term is expression and (factors := _power_law_factors(term)):
                length += self._blend(own, min(own, complexity.INTERCEPT + factors * linear))
            else:
                length += own
        free = min(self.rows, complexity.MOST_COUNTED_ROWS)
        free -= fitted_count(expression)
        free -= tuning.ROWS_PER_NODE * curved_size(expression)
        return length / free if free > 0 else math.inf

    def _blend(self, in_law: float, in_approximation: float) -> float:
        return in_law + self.roughness * (in_approximation - in_law)

    def _node_length(self, node: Expression) -> float:
        if isinstance(node, Number):
            return complexity.number_length(node, self.rows)
        if isinstance(node, Call):
            return complexity.function_length(node.function)
        return complexity.COLUMN


def reading_surcharge(expression: Expression, roughness: float) -> float:
    """A linear model can be read term by term, however long it is."""
    curved = curved_size(expression)
    is_long = curved > 0 and size(expression) > complexity.READABLE_SIZE
    return complexity.LONG_FORMULA * is_long + roughness * complexity.NODE * curved


def periodic_surcharge(expression: Expression, rows: Rows, roughness: float) -> float:
    """Without several periods that are densely sampled, a sine is a bend or a table of values."""
    costs = []
    for node in walk(expression):
        if isinstance(node, Call) and FUNCTIONS[node.function].turning_step:
            angles = np.unique(evaluate(node.arguments[0], rows.inputs))
            periods = (angles[-1] - angles[0]) / math.tau
            is_dense = len(angles) >= complexity.VALUES_PER_PERIOD * max(periods, 1)
            if not is_dense or fitted_count(node):  # else its argument is an angle as it stands
                is_cycle = is_dense and periods >= complexity.LEAST_PERIODS
                costs.append(complexity.CYCLE if is_cycle else complexity.BEND)
    return roughness * sum(costs[:1]) + complexity.FURTHER_PERIOD * len(costs[1:])


def curved_size(expression: Expression) -> int:
    terms = _terms(expression)
    return sum(size(t) for t in terms if not (_is_linear(t) or isinstance(t, Number)))


def _terms(expression: Expression) -> Iterator[Expression]:
    while isinstance(expression, Call) and expression.function in ("+", "-"):
        expression, last = expression.arguments
        yield last
    yield expression


def _is_linear(term: Expression) -> bool:
    match term:
        case Column() | Call("neg", (Column(),)) | Call("*", (Number(), Column())):
            return True
    return False


def _power_law_factors(term: Expression) -> int:
    """Count the columns of a product of powers, which is a linear model of logarithms."""
    functions = {node.function for node in walk(term) if isinstance(node, Call)}
    return len(columns_used(term)) if functions <= {"*", "/", "pow", "sqrt", "neg"} else 0


def fitted_count(expression: Expression) -> int:
    return sum(number.fitted for number in numbers_of(expression))
