"""What an analyst would try first. These formulas compete with the search's, and can seed it."""

import math
from collections.abc import Iterator
from functools import cached_property, reduce

import numpy as np

from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.expression import Column, Expression, Number, call, columns_used, sum_of
from evopool_core.formula.functions import FunctionSet
from evopool_core.formula.simplifying import Simplifier
from evopool_core.regression import complexity, tuning
from evopool_core.regression.data.loss_rows import LossRows
from evopool_core.regression.data.observations import Observations, Rows
from evopool_core.regression.selection.linear import Line, stepwise
from evopool_core.regression.selection.refitting import refit
from evopool_core.regression.space import Space


class Proposals:
    def __init__(
        self, sample: Rows, functions: FunctionSet, simplifier: Simplifier, space: Space
    ) -> None:
        self._count = max(tuning.PROPOSAL_CELLS // sample.inputs.shape[1], tuning.QUICK_ROWS // 4)
        self._sample, self._simplifier, self._space = sample, simplifier, space
        self._has_powers = "pow" in functions.names

    def simplest(self, rows: Rows) -> Expression:
        """Give the mean or, with units, the best multiple of their scale."""
        reduced = self._space.rows(rows)
        # A typed loss knows the best constant only of the whole target, so least squares stand in.
        is_reduced = isinstance(rows, LossRows) and reduced.target is not rows.target
        factor = _number(float(reduced.mean(reduced.target))) if is_reduced else mean_of(reduced)
        formula = self._space.formula(factor)
        formula = self._simplifier.simplify(formula) or formula
        if rows.is_squared or not (is_reduced or columns_used(formula)):
            return formula
        return refit(formula, rows, tuning.LOSS_STEPS, tuning.LOSS_TOLERANCE).expression

    @cached_property
    def first_guesses(self) -> list[Expression]:
        """Formulas that can show the noise even where a search by squared errors is misled."""
        rows = self._space.rows(self._sample.first(min(self._count, tuning.NOISE_ROWS)))
        laws = list(power_laws(rows)) if self._has_powers else []
        return self._simplified([*laws[-1:], *resistant_line(rows)])

    def baselines(self, rows: Rows) -> list[Expression]:
        """Give linear models and power laws of ever more columns, under the rows' weights."""
        few, short = self._space.rows(rows.first(self._count)), tuning.SHORT_LINEAR_TERMS
        lines = list(linear_models(few))
        laws = power_laws(few) if self._has_powers else ()
        found = [*lines[:short], *lines[short:][::-4], *laws]
        if not rows.is_squared:
            found = [refit(one, few).expression for one in found]
        return self._simplified(found)

    def _simplified(self, formulas: list[Expression]) -> list[Expression]:
        found = map(self._space.formula, formulas)
        return list(filter(None, map(self._simplifier.simplify, found)))


def mean_of(rows: Rows) -> Expression:
    return _number(rows.best_constant)


def linear_models(rows: Rows) -> Iterator[Expression]:
    for offset, slopes in stepwise(rows):
        terms = (call("*", Number.of(slope), Column(column)) for column, slope in slopes.items())
        yield reduce(lambda total, term: call("+", total, term), terms, _number(offset))


def linear_losses(sample: Rows, data: Observations) -> tuple[float | None, ...]:
    """Fit a linear model under a typed loss. Give its loss on the training and the test rows."""
    columns = sample.inputs.shape[1]

    def widened(line: Expression) -> Expression:
        """A column may move a quantile, and not the mean."""
        unused = sorted({*range(min(columns, tuning.MOST_LINEAR_TERMS))} - {*columns_used(line)})
        return sum_of([line, *(call("*", Number(0.0, True), Column(c)) for c in unused)])

    few = sample.first(max(tuning.PROPOSAL_CELLS // columns, tuning.QUICK_ROWS))
    lines = [mean_of(few), *list(linear_models(few))[-1:]]
    fits = (refit(widened(line), few, tuning.LOSS_STEPS, tuning.LOSS_TOLERANCE) for line in lines)
    fit = min(fits, key=lambda one: one.rmse)
    line, parts = fit.expression, (data.train, data.test)
    return tuple(rows.loss(evaluate(line, rows.inputs)) if rows else None for rows in parts)


def resistant_line(rows: Rows) -> Iterator[Expression]:
    """Yield a linear model that no row far out in an input or in the target has pulled."""
    table = np.column_stack([rows.inputs, rows.target])
    distances = np.abs(table - np.median(table, axis=0))
    usual = np.quantile(distances, 1 - 2 * tuning.MOST_WILD_SHARE, axis=0)
    is_central = ((distances <= tuning.CENTRAL * usual) | (usual == 0)).all(axis=1)
    if len(table) > is_central.sum() > len(table) / 2:
        yield from list(linear_models(rows.reweighted(is_central * 1.0)))[-1:]


def power_laws(rows: Rows) -> Iterator[Expression]:
    """Yield products of powers of 1, 2, ... positive columns, by least squares on logarithms."""
    sign, positive = np.sign(rows.target[0]), np.flatnonzero(rows.inputs.min(axis=0) > 0)
    if len(positive) and (sign * rows.target).min() > 0:
        logarithms = Rows(np.log(rows.inputs[:, positive]), np.log(sign * rows.target))
        lines: list[Line] = list(stepwise(logarithms, tuning.MOST_POWERS))
        for offset, slopes in (line for line in lines if abs(line[0]) < 700):
            powers = (
                call("pow", Column(int(positive[c])), Number.of(s)) for c, s in slopes.items()
            )
            factor = _number(sign * math.exp(offset))
            yield reduce(lambda product, power: call("*", product, power), powers, factor)


@np.errstate(all="ignore")
def with_cycle(expression: Expression, rows: Rows) -> Iterator[Expression]:
    """Yield the formula plus a sine, if its residuals have a clear period in some column.

    No search by small steps finds a frequency, since a wrong one fits no better than none.
    """
    residuals = rows.target - evaluate(expression, rows.inputs)
    residuals -= residuals.mean()
    count, total = len(residuals), np.square(residuals).sum()
    strongest, bins = tuning.LEAST_CYCLE_SHARE + 4 * math.log(count) / count, 16 * count
    cycle = None
    for column, values in enumerate(rows.inputs.T[: tuning.MOST_PERIODIC_COLUMNS]):
        width = 4 * np.ptp(values)  # the padding gives four frequencies for each further period
        least = 4 * complexity.LEAST_PERIODS
        most = 4 * len(np.unique(values)) // complexity.VALUES_PER_PERIOD
        if most > least:
            places = np.rint((values - values.min()) / width * bins).astype(int)
            spectrum = np.abs(np.fft.rfft(np.bincount(places, residuals, bins))[least:most])
            if (share := 2 * spectrum.max() ** 2 / count / total) > strongest:
                strongest, cycle = share, (column, math.tau * (least + spectrum.argmax()) / width)
    if cycle:
        column, frequency = cycle
        centred = rows.inputs[:, column] - (centre := rows.inputs[:, column].mean())
        wave = 2 * np.mean(residuals * np.exp(-1j * frequency * centred))
        shift = centre - (np.angle(wave) + math.pi / 2) / frequency
        angle = call("*", _number(frequency), call("-", Column(column), _number(shift)))
        yield call("+", expression, call("*", _number(abs(wave)), call("sin", angle)))


def _number(value: float) -> Expression:
    return Number.of(float(value))
