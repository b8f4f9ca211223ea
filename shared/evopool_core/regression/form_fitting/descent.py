"""Levenberg-Marquardt on a formula's named constants, from many starts at once."""

from collections.abc import Container, Sequence
from typing import Any

import numpy as np

from evopool_core.formula.definitions import differentiate
from evopool_core.formula.expression import Call, Column, Expression, Number, rebuilt, walk
from evopool_core.formula.functions import expanded
from evopool_core.regression.data.observations import Rows, Values
from evopool_core.regression.form.form import values_of
from evopool_core.regression.form_fitting import form_tuning

FIRST_DAMPING, LEAST_DAMPING = 1e-2, 1e-12
LONGEST_STEP = 30  # in e-folds


class Landscape:
    """The error as a function of the constants. Many points come as `[point, constant]`."""

    def __init__(self, expression: Expression, rows: Rows) -> None:
        names = list(values_of(expression))
        self._linear = list(map(names.index, linear_constants(expression)))
        self._rows, self._first = rows, rows.inputs.shape[1]
        self.is_squared = rows.is_squared
        places = {name: Column(self._first + place) for place, name in enumerate(names)}
        self._expression = rebuilt(
            expanded(expression), lambda n: places.get(n.name, n) if isinstance(n, Number) else n
        )

    @np.errstate(all="ignore")
    def errors(self, points: Values) -> Values:
        values = self.values(points, self._rows.inputs)[0]
        errors = np.array([self._rows.error(row) for row in values])
        return np.where(np.isnan(errors), np.inf, errors)

    def linearised(self, points: Values, moving: Sequence[int]) -> tuple[Values, Values]:
        """Give the residuals as `[point, row]`, and their slopes as `[point, constant, row]`."""
        values, slopes = self.values(points, self._rows.inputs, moving)
        residuals, factors = self._rows.linearised(values)
        return residuals, slopes * np.broadcast_to(factors, values.shape)[:, None]

    def values(self, points: Values, inputs: Values, moving: Sequence[int] = ()) -> tuple[Any, Any]:
        columns = [*inputs.T, *points.T[:, :, None]]
        wanted = [self._first + place for place in moving]
        values, found = differentiate(np, self._expression, columns, wanted)
        slopes = np.zeros((len(points), len(wanted), len(inputs)))
        for place, column in enumerate(wanted):
            slopes[:, place] = found.get(column, 0)
        return np.broadcast_to(values, (len(points), len(inputs))), slopes

    @np.errstate(all="ignore")
    def projected(self, points: Values) -> Values:
        """Solve for the linear constants, if the error is a sum of squares."""
        if not (self._linear and self.is_squared):
            return points
        points = points.copy()
        points[:, self._linear] = 0  # a wild value would leave no digits for the right one
        damping = np.full(len(points), LEAST_DAMPING)
        points[:, self._linear] = _steps(*self.linearised(points, self._linear), damping)
        return points

    @np.errstate(all="ignore")
    def descend(self, points: Values, steps: int) -> tuple[Values, Values]:
        """Give the points and their errors, the best first.

        Every other point multiplies its constants, where the rest add to them. That crosses
        orders of magnitude in one step, but never changes a sign.
        """
        points, errors = points.copy(), self.errors(points)
        damping, moving = np.full(len(points), FIRST_DAMPING), range(points.shape[1])
        for step in range(steps if moving else 0):
            live = np.flatnonzero((errors < np.inf) & (damping < 1 / LEAST_DAMPING))
            if not len(live):
                break
            own = points[live]
            moves = _steps(*self.linearised(own, moving), damping[live])
            scaled = own * np.exp((moves / own).clip(-LONGEST_STEP, LONGEST_STEP))
            multiplies = (live + step // form_tuning.STEPS_OF_A_KIND) % 2 == 1
            trial = self.projected(np.where(multiplies[:, None], scaled, own + moves))
            found = self.errors(trial)
            is_gain = (found < errors[live]) & np.isfinite(trial).all(axis=1)
            has_settled = np.abs(found - errors[live]) <= form_tuning.SETTLED_GAIN * errors[live]
            points[live[is_gain]], errors[live[is_gain]] = trial[is_gain], found[is_gain]
            damping[live] = (damping[live] * np.where(is_gain, 0.2, 8)).clip(LEAST_DAMPING)
            damping[live[has_settled]] = np.inf
        order = np.argsort(errors, kind="stable")
        return points[order], errors[order]


def _steps(residuals: Values, slopes: Values, damping: Values) -> Values:
    slopes, residuals = (np.where(np.isfinite(part), part, 0) for part in (slopes, residuals))
    lengths = np.abs(slopes).max(axis=2).clip(1e-300)
    slopes /= lengths[:, :, None]
    normal = np.einsum("pir,pjr->pij", slopes, slopes)  # BLAS rounds by its number of threads
    diagonal = np.einsum("pii->pi", normal)
    diagonal += damping[:, None] * diagonal + 1e-30
    gradient = np.einsum("pir,pr->pi", slopes, residuals)
    moves: Values = np.linalg.solve(normal, gradient[:, :, None])[:, :, 0] / lengths
    return moves


def linear_constants(expression: Expression) -> list[str]:
    """Give constants in all of which together the formula is linear."""
    found: list[str] = []
    for name in values_of(expression):
        if _degree(expression, [*found, name]) <= 1:
            found.append(name)
    return found


def _degree(expression: Expression, names: Container[str]) -> int:
    degrees: list[int] = []
    for node in walk(expanded(expression)):
        if not isinstance(node, Call):
            degrees.append(isinstance(node, Number) and node.name in names)
            continue
        own = degrees[-len(node.arguments) :]
        linear = {"+": max(own), "-": max(own), "neg": own[0], "*": sum(own)}
        linear["/"] = own[0] + 2 * own[-1]
        degrees[-len(own) :] = [linear.get(node.function, 2 * sum(own))]
    return degrees[0]
