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

ARITHMETIC = ("+", "-", "*", "/", "neg")


@dataclass(frozen=True)
class Evidence:
    """How much a table can tell. Errors are in the target's units."""

    rows: float  # how many count as independent
    columns: int
    spread: float
    scatter: float  # of the rows that have the same inputs, which no formula can explain
    repeats: float  # so many of those rows count as one
    roughness: float = 0.0  # of the best fit
    uncorrelated: float = 1.0  # the share of the rows that count despite their residuals' pattern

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
        if rows.is_logistic:  # each row is a draw of its own, whatever its inputs
            count = len(sets)
        if not rows.is_squared:
            scatter = 0.0
        if rows.groups is not None:
            count = min(count, math.sqrt(count * len(np.unique(rows.groups))))
        return cls(count, columns, rows.spread or 1e-290, scatter, len(sets) / len(means))

    def in_view_of(self, rmse: float, correlation: float) -> Self:
        """Take note of the best formula's error, and of its residuals' correlation."""
        rows, repeats, roughness = self.rows, self.repeats, complexity.roughness(rmse / self.spread)
        if self.scatter:  # as far as that is all the error, repeated rows are independent after all
            independent = min(self.scatter / rmse, 1.0) ** 2 * repeats / (repeats - 1)
            repeats = 1 + (repeats - 1) * max(1 - independent, 0.0)
            rows *= self.repeats / repeats
        by_chance = tuning.CHANCE_CORRELATION / math.sqrt(self.rows)
        is_misfit = correlation > max(tuning.LEAST_CORRELATION, by_chance)
        counted = rows
        if is_misfit and rmse > tuning.NEARLY_EXACT_ERROR * self.spread:  # so this is no law
            effective = rows * (1 - correlation) / (1 + correlation)
            counted = min(rows, max(effective, tuning.LEAST_CORRELATED_ROWS))
            roughness = max(roughness, correlation)
        return replace(
            self, rows=counted, repeats=repeats, roughness=roughness, uncorrelated=counted / rows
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
        is_line = not curved_size(expression)
        for place, term in enumerate(terms_of(expression)):
            own = self.term_length(term)
            linear = complexity.LINEAR_TERM * fitted * (1 + bool(fitted_count(term))) / 2
            if is_linear(term):
                # Once a linear model is too long to read, a weak term does better in than out.
                is_unread = is_line and 4 * place > complexity.READABLE_SIZE
                length += complexity.FURTHER_TERM if is_unread else linear
            elif isinstance(term, Number):
                length += self._blend(linear, complexity.INTERCEPT)
            elif term is expression and (factors := _power_law_factors(term)):
                in_law = own - complexity.POWER_FACTOR * (factors - 1)
                length += self._blend(in_law, min(in_law, complexity.POWER_LAW + factors * linear))
            else:
                length += own
        free = min(self.rows, complexity.MOST_COUNTED_ROWS)
        free -= fitted_count(expression)
        free -= tuning.ROWS_PER_NODE * curved_size(expression)
        return length / free if free > 0 else math.inf

    def term_length(self, term: Expression) -> float:
        return complexity.OPERATOR + sum(map(self._node_length, walk(term)))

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


def flexibility_surcharge(expression: Expression, rows: Rows, roughness: float) -> float:
    """Sines and kinks can bend to any noise. Only a plain sine, densely sampled, shows a period."""
    calls = [node for node in walk(expression) if isinstance(node, Call)]
    curves = [node for node in calls if node.function not in ARITHMETIC]
    costs: list[float] = []
    for node in curves:
        if FUNCTIONS[node.function].turning_step:
            angles = np.unique(evaluate(node.arguments[0], rows.inputs))
            periods = (angles[-1] - angles[0]) / math.tau
            is_nested = any(_holds(node, other) or _holds(other, node) for other in curves)
            is_nested |= any(c.function == "/" and _holds(c.arguments[1], node) for c in calls)
            is_cycle = periods >= complexity.LEAST_PERIODS and not is_nested
            if not len(angles) >= complexity.VALUES_PER_PERIOD * max(periods, 1):
                costs.append(complexity.LOOKUP)
            elif fitted_count(node):  # else its argument is an angle as it stands
                own = complexity.CYCLE if is_cycle else complexity.BEND
                costs.append(complexity.LOOKUP if costs else roughness * own)
    return sum(costs) + roughness * complexity.KINK * sum(map(_is_kink, curves))


def _is_kink(node: Call) -> bool:
    match node:
        case Call("pow", (_, Number(exponent))):
            return abs(exponent) > complexity.STEEP_POWER
    return node.function == "abs"


@np.errstate(all="ignore")
def residual_correlation(expression: Expression, rows: Rows) -> float:
    """Give the largest correlation of a residual with the next, in the order of some column."""
    if rows.is_logistic:  # a residual's sign is then the class, which neighbours mostly share
        return 0.0
    signs = np.sign(rows.target - evaluate(expression, rows.inputs))  # wild rows cannot sway signs
    orders = np.argsort(rows.inputs.T[columns_used(expression)], kind="stable")
    signs = (signs - signs.mean())[orders]
    agreement = (signs[:, 1:] * signs[:, :-1]).mean(axis=1).max(initial=0.0)
    return math.sin(math.pi / 2 * agreement)


def is_plain(expression: Expression) -> bool:
    """A linear model or a power law: how it goes on beyond the rows is plain to see."""
    return not curved_size(expression) or bool(_power_law_factors(expression))


def curved_size(expression: Expression) -> int:
    terms = terms_of(expression)
    return sum(size(t) for t in terms if not (is_linear(t) or isinstance(t, Number)))


def _holds(outer: Expression, inner: Call) -> bool:
    return inner is not outer and any(part is inner for part in walk(outer))


def terms_of(expression: Expression) -> Iterator[Expression]:
    while isinstance(expression, Call) and expression.function in ("+", "-"):
        expression, last = expression.arguments
        yield last
    yield expression


def is_linear(term: Expression) -> bool:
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
