"""Least squares in float64 on the numbers of a printed formula, from a start that is close."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evopool_core.formula.expression import (
    Call,
    Column,
    Expression,
    Number,
    leaders_of,
    numbers_of,
    walk,
    with_numbers,
)
from evopool_core.formula.functions import FUNCTIONS
from evopool_core.regression import tuning
from evopool_core.regression.data.observations import Rows, Values

LEAST_DAMPING = 1e-13
IDLE_INFLATION = 0.01 / LEAST_DAMPING  # of a variance: only the damping keeps it from infinity


@dataclass(frozen=True)
class Fit:
    expression: Expression
    rmse: float
    # Each number's standard error for an RMSE of 1: 0 if it is fixed, infinite if it is left open.
    sensitivities: list[float]


def with_free_numbers(expression: Expression) -> Expression:
    """A user's guess is often round. Only a round exponent or a 1 is taken as part of the form."""
    match expression:
        case Number(value) if abs(value) != 1:
            return Number(value, fitted=True)
        case Call("pow", (base, Number() as exponent)):
            return Call("pow", (with_free_numbers(base), exponent))
        case Call(function, arguments):
            return Call(function, tuple(map(with_free_numbers, arguments)))
    return expression


@np.errstate(all="ignore")
def refit(
    expression: Expression,
    rows: Rows,
    steps: int = tuning.CAREFUL_FIT_STEPS,
    tolerance: float = 1e-4,
) -> Fit:
    """Fitted numbers of one name move as one."""
    given, tape = numbers_of(expression), _Tape(expression, rows)
    numbers, free = np.array([number.value for number in given]), tape.free
    sensitivities = np.zeros(len(numbers))
    rmse, damping, moved = tape.error(numbers), LEAST_DAMPING, True
    for _ in range(steps if len(free) and rmse < math.inf else 0):
        if moved:
            residuals, jacobian = tape.linearised()
            lengths = np.abs(jacobian).max(axis=1).clip(1e-300)
            jacobian /= lengths[:, None]
            # einsum, because BLAS rounds differently with another number of threads.
            normal = np.einsum("ir,jr->ij", jacobian, jacobian)
            gradient = np.einsum("ir,r->i", jacobian, residuals)
        inverse = np.linalg.inv(normal + np.diag(damping * normal.diagonal() + 1e-30))
        if moved:
            sensitivities[free] = np.sqrt(np.abs(inverse.diagonal())) / lengths
        trial = numbers.copy()
        trial[free] += np.einsum("ij,j->i", inverse, gradient) / lengths
        trial_rmse = tape.error(trial)
        has_settled = abs(trial_rmse - rmse) <= tolerance * rmse
        if moved := trial_rmse < rmse:
            numbers, rmse = trial, trial_rmse
        if has_settled:
            break
        damping = max(damping / 100, LEAST_DAMPING) if moved else max(100 * damping, 1e-7)
    spare_rows = max(len(rows.target) - len(free), 1)
    sensitivities[free] *= math.sqrt(len(rows.target) / spare_rows)
    sensitivities[np.isnan(sensitivities)] = np.inf
    pairs = zip(numbers[tape.leaders].tolist(), given, strict=True)
    fitted = with_numbers(expression, (Number(value, n.fitted, n.name) for value, n in pairs))
    return Fit(fitted, rmse, sensitivities[tape.leaders].tolist())


@np.errstate(all="ignore")
def slopes_of(expression: Expression, rows: Rows) -> Values:
    """Give the slopes of the predictions as `[number, row]`, for the `distinct_numbers`."""
    tape = _Tape(expression, Rows(rows.inputs, rows.target))
    tape.error(np.array([number.value for number in numbers_of(expression)]))
    return tape.linearised()[1]


@np.errstate(all="ignore")
def valleys(expression: Expression, rows: Rows) -> dict[int, Values]:
    """Find the `distinct_numbers` for which others can make up, as `a` can for `b` in `a*b*x`.

    Give each one's place, and how far all of them move for each unit that it does.
    """
    slopes = rows.weighted(slopes_of(expression, rows))
    lengths = np.abs(slopes).max(axis=1).clip(1e-300)
    normal = np.einsum("ir,jr->ij", slopes / lengths[:, None], slopes / lengths[:, None])
    sizes = normal.diagonal().clip(1)
    inverse = np.linalg.inv(normal + np.diag(LEAST_DAMPING * sizes))
    idle = np.flatnonzero(~(np.abs(inverse.diagonal()) * sizes < IDLE_INFLATION)).tolist()
    return {at: inverse[at] / inverse[at, at] * lengths[at] / lengths for at in idle}


class _Tape:
    """Remembers each node's value in the latest pass, for a reverse sweep."""

    def __init__(self, expression: Expression, rows: Rows) -> None:
        self._nodes, self._rows = list(walk(expression)), rows
        self._values: list[Any] = []
        self._operands: list[list[int]] = []
        numbers = [node for node in self._nodes if isinstance(node, Number)]
        self.leaders = np.array(leaders_of(numbers), np.intp)
        self.free = np.unique(self.leaders[[number.fitted for number in numbers]])
        stack: list[int] = []
        for index, node in enumerate(self._nodes):
            arity = len(node.arguments) if isinstance(node, Call) else 0
            self._operands.append(stack[len(stack) - arity :])
            stack[len(stack) - arity :] = [index]

    def error(self, numbers: NDArray[np.float64]) -> float:
        remaining, values = iter(numbers[self.leaders]), self._values
        values.clear()
        for node, operands in zip(self._nodes, self._operands, strict=True):
            if isinstance(node, Call):
                values.append(FUNCTIONS[node.function].value(np, *(values[i] for i in operands)))
            elif isinstance(node, Column):
                values.append(self._rows.inputs[:, node.index])
            else:
                values.append(next(remaining))
        return self._rows.error(values[-1])

    def linearised(self) -> tuple[Values, Values]:
        """Give the residuals, and a row of slopes for each free number: 0 where there is none."""
        values = self._values
        residuals, factors = self._rows.linearised(values[-1])
        adjoints = {len(self._nodes) - 1: factors}
        for index in reversed(range(len(self._nodes))):
            if isinstance(node := self._nodes[index], Call):
                operands, adjoint = self._operands[index], adjoints.pop(index)
                arguments = (values[operand] for operand in operands)
                slopes = FUNCTIONS[node.function].slopes(np, *arguments, values[index])
                adjoints.update(
                    (i, adjoint * slope) for i, slope in zip(operands, slopes, strict=True)
                )
        places = [index for index, node in enumerate(self._nodes) if isinstance(node, Number)]
        for number in np.flatnonzero(self.leaders != np.arange(len(places))):
            leader = places[self.leaders[number]]
            adjoints[leader] = adjoints[leader] + adjoints[places[number]]
        jacobian = np.array([adjoints[places[number]] for number in self.free])
        jacobian[~np.isfinite(jacobian)] = 0
        return residuals, jacobian
