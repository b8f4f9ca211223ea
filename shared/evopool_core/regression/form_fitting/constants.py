"""Global nonlinear regression: the best values of a formula's named constants, from no start."""

import math
from collections.abc import Iterator, Mapping
from itertools import islice

import numpy as np

from evopool_core.errors import InputError
from evopool_core.formula.bounds import is_bounded
from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.expression import (
    Call,
    Expression,
    Number,
    columns_used,
    numbers_of,
    walk,
    with_numbers,
)
from evopool_core.regression import tuning
from evopool_core.regression.data.observations import Observations, Rows
from evopool_core.regression.form.form import Form, check_defined, collapsed, values_of, with_values
from evopool_core.regression.form_fitting.descent import Landscape, linear_constants
from evopool_core.regression.form_fitting.guessing import guesses
from evopool_core.regression.form_fitting.shaping import within_shapes
from evopool_core.regression.selection.refitting import Fit, refit
from evopool_core.regression.shapes import Shapes


def fit_constants(
    expression: Expression,
    rows: Rows,
    shapes: Shapes | None = None,
    effort: float = 1.0,
    *,
    is_rough: bool = False,
) -> Expression | None:
    """Give None if no values were found for which it is defined on the rows and keeps the shapes.

    A constant for each label is first fitted as one for all.
    """
    few, shared = rows.first(tuning.FORM_ROWS), pooled(expression)
    starts = [with_values(expression, values) for values in _optima(shared, few, effort)]
    if is_rough:
        return starts[0] if starts else None
    fits = [converged(start, few) for start in starts]
    if fits and shared != expression:
        fits.append(_by_label(min(fits, key=lambda fit: fit.rmse), few))
    best: list[Fit] = []
    for fit in sorted(fits, key=lambda fit: _rank(fit, few)):
        found: Expression | None = converged(_within_a_turn(fit, few), rows).expression
        if found and shapes:
            found = within_shapes(found, rows.first(tuning.SCORED_ROWS), shapes)
        if found and (final := refit(found, rows, steps=0)).rmse < math.inf:
            best.append(final)
            if not shapes:
                break
    return min(best, key=lambda fit: _rank(fit, few)).expression if best else None


def required(
    fit: Expression | None, form: Form, data: Observations, shapes: Shapes | None
) -> Expression:
    """Give a fit that has a value on every training row, or say why there is none."""
    if fit and np.isfinite(evaluate(fit, data.train.inputs)).all():
        return fit
    for part in walk(form.outline):
        used, numbers = columns_used(part), numbers_of(part)
        if used and used[0] >= 0 and not any(number.fitted for number in numbers):
            check_defined(part, data)
    wish = " and is proved to keep to the shapes" * bool(shapes)
    raise InputError(f"no constants were found with which the form is defined on every row{wish}")


def pooled(expression: Expression) -> Expression:
    return collapsed(expression, lambda name, _: Number(1.0, fitted=True, name=name))


def converged(expression: Expression, rows: Rows) -> Fit:
    return refit(expression, rows, tuning.FORM_STEPS, tolerance=tuning.FORM_TOLERANCE)


def _optima(expression: Expression, rows: Rows, effort: float) -> Iterator[Mapping[str, float]]:
    """Yield the few best local optima. Ever fewer starts get ever more steps."""
    if not (names := list(values_of(expression))):
        yield {}
        return
    drawn = guesses(expression, rows, math.ceil(effort * tuning.FORM_GUESSES))
    points = np.column_stack([drawn[name] for name in names])
    rough = Landscape(expression, rows.first(tuning.GUESSING_ROWS), names)
    linear = list(map(names.index, linear_constants(expression)))
    if rows.is_squared:  # one step then solves for them, with no digits lost to a wild guess
        points[:, linear] = 0
    points, errors = rough.descend(points, 1, linear)
    for stage, (kept, steps) in enumerate(tuning.FORM_STAGES):
        landscape = Landscape(expression, rows, names) if stage else rough
        points, errors = landscape.descend(points[: math.ceil(effort * kept)], steps)
    # A form may give one curve by several sets of values, of which users expect the positive.
    levels = np.append(0, errors[1:] > errors[:-1] * (1 + tuning.SAME_OPTIMUM)).cumsum()
    for level in range(min(tuning.FORM_OPTIMA, levels[-1] + 1)):
        if len(alike := points[(levels == level) & (errors < math.inf)]):
            yield dict(zip(names, alike[np.argmin((alike < 0).sum(axis=1))], strict=True))


def _by_label(fit: Fit, rows: Rows) -> Fit:
    """A label's optimum may be far from the others', and then one fit for all is a poor start."""
    indicators: dict[Expression, list[str]] = {}
    for node in walk(fit.expression):
        match node:
            case Call("*", (Number(name=name), indicator)) if "[" in name:
                indicators.setdefault(indicator, []).append(name)
    members = [(np.flatnonzero(evaluate(one, rows.inputs)), indicators[one]) for one in indicators]
    labels = [(rows.take(places), names) for places, names in members if len(places)]
    labels.sort(key=lambda label: -_error(fit.expression, label[0]))
    fit = converged(_afresh(fit.expression, labels[: tuning.RETRIED_LABELS]), rows)
    largest = max((own for own, _ in labels), key=lambda own: len(own.target))
    for values in islice(_optima(pooled(fit.expression), largest, tuning.LABEL_EFFORT), 1):
        start = with_values(fit.expression, values)
        if _error(start, largest) < tuning.LABEL_GAIN * _error(fit.expression, largest):
            other = converged(_afresh(start, labels[: tuning.MOST_RETRIED_LABELS]), rows)
            return other if other.rmse < (1 - tuning.SAME_OPTIMUM) * fit.rmse else fit
    return fit


def _afresh(expression: Expression, labels: list[tuple[Rows, list[str]]]) -> Expression:
    """Search for each of these labels' own constants, on its rows."""
    for own, names in labels:
        for values in islice(_optima(_only(expression, names), own, tuning.LABEL_EFFORT), 1):
            trial = with_values(expression, values)
            if _error(trial, own) < (1 - tuning.REAL_GAIN) * _error(expression, own):
                expression = trial
    return expression


@np.errstate(all="ignore")
def _error(expression: Expression, rows: Rows) -> float:
    return rows.error(evaluate(expression, rows.inputs))


def _only(expression: Expression, names: list[str]) -> Expression:
    """Write a formula for the rows of one label, with only these constants left to fit."""
    own = {name.partition("[")[0]: name for name in names}
    held = (
        n if n.name.partition("[")[0] in own else Number(n.value) for n in numbers_of(expression)
    )
    return collapsed(
        with_numbers(expression, held), lambda bare, _: Number(1.0, fitted=True, name=own[bare])
    )


def _within_a_turn(fit: Fit, rows: Rows) -> Expression:
    """A phase may have wandered by whole turns."""
    expression = fit.expression
    if any(isinstance(n, Call) and n.function in ("sin", "cos", "tan") for n in walk(expression)):
        for name, value in values_of(expression).items():
            trial = with_values(expression, {name: math.remainder(value, math.tau)})
            margin = tuning.SAME_OPTIMUM * fit.rmse + tuning.EXACT_ERROR * rows.spread
            if _error(trial, rows) <= fit.rmse + margin:
                expression = trial
    return expression


def _rank(fit: Fit, rows: Rows) -> float:
    """A pole between two rows can fit one of them, but is seldom what a form is meant to have."""
    box = list(zip(rows.inputs.min(axis=0), rows.inputs.max(axis=0), strict=True))
    return fit.rmse * (1 if is_bounded(fit.expression, box) else tuning.POLE_HANDICAP)
