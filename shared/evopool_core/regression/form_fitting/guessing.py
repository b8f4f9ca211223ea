"""Draws starting values for named constants, each of a size that suits its place in the formula.

A term should be about as large as the one beside it, a factor should make up what its product
lacks, and the argument of a function should be near 1. So `K + conc` starts with K near some
concentration, and `exp(-k*t)` with k near 1/t, whatever the units.
"""

import math
from typing import Any

import numpy as np

from evopool_core.formula.expression import Call, Column, Expression, Number
from evopool_core.formula.functions import FUNCTIONS, Scaling, expanded
from evopool_core.regression.data.observations import Rows, Values
from evopool_core.regression.form_fitting import form_tuning

_INVERSES: dict[str, Any] = {"exp": np.log, "log": np.exp, "sqrt": np.square, "square": np.sqrt}


@np.errstate(all="ignore")
def guesses(expression: Expression, rows: Rows, count: int) -> dict[str, Values]:
    guesser = _Guesser(rows, count)
    wanted = np.ones(count) if rows.is_logistic else guesser.some(rows.target)
    guesser.draw(expanded(expression), wanted)
    return guesser.drawn


class _Guesser:
    def __init__(self, rows: Rows, count: int) -> None:
        self._rows, self._count, self._random = rows, count, np.random.default_rng(0)
        self.drawn: dict[str, Values] = {}

    def some(self, values: Any) -> Values:
        return np.asarray(self._random.choice(values, self._count), np.float64)

    def draw(self, node: Expression, wanted: Values) -> Any:
        """Draw the constants below a node so that it is about as `wanted`. Give its values."""
        if isinstance(node, Column):
            return self.some(self._rows.inputs[:, node.index])
        wanted = np.where(np.isfinite(wanted) & (wanted != 0), wanted, 1.0)
        if isinstance(node, Number):
            if self._is_open(node):
                spreads = self.some(form_tuning.GUESS_SPREADS) * self._random.normal(
                    size=self._count
                )
                sizes = wanted * np.exp(spreads) * self.some([1, -1])
                self.drawn[node.name] = self._either(np.abs(sizes), sizes)
            return self.drawn[node.name] if node.fitted else np.full(self._count, node.value)
        if len(node.arguments) == 1:
            values = [self.draw(node.arguments[0], self._inner(node.function, wanted))]
        else:
            values = self._draw_both(node, wanted)
        return FUNCTIONS[node.function].value(np, *values)

    def _inner(self, name: str, wanted: Values) -> Values:
        function = FUNCTIONS[name]
        inverted: Values = _INVERSES.get(name, np.abs)(wanted if name == "log" else np.abs(wanted))
        if function.scaling == Scaling.POWER:
            return inverted
        if function.turning_step:  # the rows can show up to about a period for every two of them
            most = math.log(math.pi * len(self._rows.target))
            inverted = np.exp(self._random.uniform(0, most, self._count))
        elif name not in _INVERSES:
            return np.ones(self._count)
        return self._either(inverted, 1.0)

    def _draw_both(self, node: Call, wanted: Values) -> list[Any]:
        left, right = node.arguments
        if node.function == "pow":
            exponent = self.draw(right, np.ones(self._count))
            is_fixed = isinstance(right, Number) and not right.fitted
            power = (
                np.abs(wanted) if is_fixed else self._either(np.abs(wanted), self.some([0.5, 2]))
            )
            return [self.draw(left, power ** (1 / exponent)), exponent]
        # The side that can take any size waits to see the other.
        is_swapped = self._freedom(left) > self._freedom(right)
        first, second = (right, left) if is_swapped else (left, right)
        if node.function in ("*", "/"):
            known = self.draw(first, np.ones(self._count))
            quotient = wanted * known if is_swapped else known / wanted
            other = self.draw(second, wanted / known if node.function == "*" else quotient)
        else:
            known = self.draw(first, wanted)
            other = self.draw(second, self._either(known, self._either(known, wanted)))
        return [other, known] if is_swapped else [known, other]

    def _freedom(self, node: Expression) -> float:
        """Tell how readily a part can take any size: 1 for a bare constant, and 0 for a column."""
        if not isinstance(node, Call):
            return isinstance(node, Number) and self._is_open(node)
        own = list(map(self._freedom, node.arguments))
        match FUNCTIONS[node.function].scaling:
            case Scaling.SUM:
                return min(own)
            case Scaling.PRODUCT:
                return max(own)
            case Scaling.POWER:
                return own[0]
        return own[0] / 2 if node.function in _INVERSES else 0.0

    def _is_open(self, number: Number) -> bool:
        return number.fitted and number.name not in self.drawn

    def _either(self, one: Any, other: Any) -> Values:
        return np.asarray(np.where(self.some([0, 1]) > 0, one, other))
