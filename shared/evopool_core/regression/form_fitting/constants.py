"""Global nonlinear regression: the best values of a formula's named constants, from no start."""

import math
from collections.abc import Iterator, Mapping
from itertools import combinations, islice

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
from evopool_core.formula.functions import FUNCTIONS
from evopool_core.regression import tuning
from evopool_core.regression.data.observations import Observations, Rows, Values
from evopool_core.regression.form.form import Form, check_defined, collapsed, values_of, with_values
from evopool_core.regression.form_fitting import form_tuning
from evopool_core.regression.form_fitting.descent import Landscape
from evopool_core.regression.form_fitting.guessing import guesses
from evopool_core.regression.form_fitting.shaping import within_shapes
from evopool_core.regression.selection.refitting import Fit, refit
from evopool_core.regression.shapes import Shapes

_PERIODIC = [name for name, function in FUNCTIONS.items() if function.turning_step]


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
    count = max(form_tuning.FORM_ROWS, form_tuning.ROWS_PER_VALUE * len(values_of(expression)))
    few, shared = rows.first(count), pooled(expression)
    starts = [
        with_values(expression, values)
        for values in _optima(shared, few.first(form_tuning.FORM_ROWS), effort)
    ]
    if is_rough:
        return starts[0] if starts else None
    fits = [converged(start, few) for start in starts]
    if fits and shared != expression:
        fits.append(_by_label(min(fits, key=lambda fit: _rank(fit, few)), few))
    best: list[Fit] = []
    for fit in sorted(fits, key=lambda fit: _rank(fit, few)):
        found: Expression | None = converged(_plainest(fit, few), rows).expression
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
    return refit(expression, rows, form_tuning.FORM_STEPS, tolerance=form_tuning.FORM_TOLERANCE)


def _optima(expression: Expression, rows: Rows, effort: float) -> Iterator[Mapping[str, float]]:
    """Yield the few best local optima."""
    if not (names := list(values_of(expression))):
        yield {}
        return
    drawn = guesses(expression, rows, math.ceil(effort * form_tuning.FORM_GUESSES))
    fresh = np.column_stack([drawn[name] for name in names])
    points, errors = _narrowed(expression, rows, fresh, effort)
    # An optimum may have one of two peaks right. So keep a part of it, and draw the rest.
    random = np.random.default_rng(0)
    for _ in range(int(effort * min(len(names) // 2, form_tuning.FORM_ROUNDS))):
        is_kept = random.random(fresh.shape) < random.random((len(fresh), 1))
        mixed = np.where(is_kept, points[0], random.permutation(fresh))[~is_kept.all(axis=1)]
        shuffled = rows.take(random.permutation(len(rows.target)))
        points, errors = _merged((points, errors), _narrowed(expression, shuffled, mixed, effort))
    # Two rates may trade places, and give the same curve.
    if effort >= 1 and 1 < len(names) <= form_tuning.MOST_SWAPPED:
        swapped = np.tile(points[0], (math.comb(len(names), 2), 1))
        for point, (one, other) in zip(swapped, combinations(range(len(names)), 2), strict=True):
            point[[one, other]] = point[[other, one]]
        landscape = Landscape(expression, rows)
        found = landscape.descend(landscape.projected(swapped), form_tuning.FORM_STAGES[-1][1])
        points, errors = _merged((points, errors), found)
    gaps = errors[1:] > (1 + form_tuning.SAME_OPTIMUM) * errors[:-1] + _exact(rows)
    levels = np.append(0, gaps).cumsum()
    for level in range(min(form_tuning.FORM_OPTIMA, levels[-1] + 1)):
        alike = points[(levels == level) & (errors < math.inf)]
        twins = [dict(zip(names, point, strict=True)) for point in alike[: form_tuning.MOST_TWINS]]
        twins.sort(key=lambda values: _oddness(with_values(expression, values), rows))
        yield from twins[:1] + twins[1:][-1:] * (level == 0)


def _oddness(expression: Expression, rows: Rows) -> tuple[float, ...]:
    """Of two sets of constants for one curve, prefer the one that the form was written for.

    With that, its constants and differences are positive, and the larger of two comes first.
    """
    inputs, values = rows.first(form_tuning.GUESSING_ROWS).inputs, values_of(expression).values()
    differences = (n for n in walk(expression) if isinstance(n, Call) and n.function == "-")
    negatives = sum(bool((evaluate(one, inputs) <= 0).all()) for one in differences)
    return negatives + sum(value < 0 for value in values), *(-float(f"{v:.3g}") for v in values)


def _merged(*found: tuple[Values, Values]) -> tuple[Values, Values]:
    points, errors = (np.concatenate(part) for part in zip(*found, strict=True))
    order = np.argsort(errors, kind="stable")
    return points[order], errors[order]


def _exact(rows: Rows) -> float:
    return tuning.EXACT_ERROR * rows.spread


def _narrowed(
    expression: Expression, rows: Rows, points: Values, effort: float
) -> tuple[Values, Values]:
    """Ever fewer of the starts get ever more steps."""
    rough = Landscape(expression, rows.first(form_tuning.GUESSING_ROWS))
    points, errors = rough.descend(rough.projected(points), 0)
    for stage, (kept, steps) in enumerate(form_tuning.FORM_STAGES):
        landscape = Landscape(expression, rows) if stage else rough
        points, errors = landscape.descend(points[: math.ceil(effort * kept)], steps)
    return points, errors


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
    fit = converged(_afresh(fit.expression, labels[: form_tuning.RETRIED_LABELS]), rows)
    largest = max((own for own, _ in labels), key=lambda own: len(own.target))
    for values in islice(_optima(pooled(fit.expression), largest, form_tuning.LABEL_EFFORT), 1):
        start = with_values(fit.expression, values)
        if _error(start, largest) < form_tuning.LABEL_GAIN * _error(fit.expression, largest):
            other = converged(_afresh(start, labels[: form_tuning.MOST_RETRIED_LABELS]), rows)
            return other if other.rmse < (1 - form_tuning.SAME_OPTIMUM) * fit.rmse else fit
    return fit


def _afresh(expression: Expression, labels: list[tuple[Rows, list[str]]]) -> Expression:
    """Search for each of these labels' own constants, on its rows."""
    for own, names in labels:
        for values in islice(_optima(_only(expression, names), own, form_tuning.LABEL_EFFORT), 1):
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


def _plainest(fit: Fit, rows: Rows) -> Expression:
    """A width may have come out negative, and a phase may have wandered by whole turns."""
    expression = fit.expression
    limit = (1 + form_tuning.SETTLED_GAIN) * fit.rmse + _exact(rows)
    is_periodic = any(isinstance(n, Call) and n.function in _PERIODIC for n in walk(expression))
    for name, value in values_of(expression).items():
        within_turn = math.remainder(value, math.tau) if is_periodic else value
        for plain in {abs(value), within_turn} - {value}:
            if _error(trial := with_values(expression, {name: plain}), rows) <= limit:
                expression = trial
    return expression


def _rank(fit: Fit, rows: Rows) -> float:
    """A pole between two rows can fit one of them, but is seldom what a form is meant to have."""
    box = list(zip(rows.inputs.min(axis=0), rows.inputs.max(axis=0), strict=True))
    handicap = 1 if is_bounded(fit.expression, box) else form_tuning.POLE_HANDICAP
    return float(f"{max(fit.rmse, _exact(rows)) * handicap:.7g}")  # twins tie, and keep their order
