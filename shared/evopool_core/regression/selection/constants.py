"""The standard errors of a formula's fitted numbers."""

import math

import numpy as np

from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.expression import (
    Call,
    Expression,
    Number,
    call,
    distinct_numbers,
    leaders_of,
    numbers_of,
)
from evopool_core.regression import tuning
from evopool_core.regression.data.loss_rows import LossRows
from evopool_core.regression.data.observations import Rows, Values, typical_magnitude
from evopool_core.regression.selection.refitting import refit, slopes_of
from evopool_core.regression.selection.scoring import Candidate, Scorer
from evopool_core.regression.selection.selected import Constant


def constants_of(chosen: Candidate, scorer: Scorer, is_form: bool = False) -> tuple[Constant, ...]:
    """A coefficient that was rounded to 1 is set free again, so its doubt stays in the others."""
    numbers = numbers_of(chosen.expression)
    freed = chosen.expression if is_form else _with_coefficients(chosen.expression)
    rows, evidence = len(scorer.rows.target), scorer.evidence
    # The cost grows with the square of their count, so a huge formula is measured on fewer rows.
    affordable = int(tuning.MOST_NODE_ROWS) // (1 + len(numbers)) ** 2
    measured = scorer.rows.first(max(affordable, tuning.QUICK_ROWS))
    noise = chosen.rmse * math.sqrt(len(measured.target) / rows)
    # Rows with the same inputs may share an error, and then count as one.
    if evidence.repeats >= tuning.SHARED_ERROR:
        noise *= math.sqrt(evidence.repeats)
    pairs = zip(distinct_numbers(freed), standard_errors(freed, measured, noise), strict=True)
    shrinkage = 1.0 if measured.is_squared else math.sqrt(len(measured.target) / rows)
    return tuple(Constant(n.value, error * shrinkage) for n, error in pairs if n is not _FREED)


def standard_errors(expression: Expression, rows: Rows, noise: float) -> list[float]:
    """Give one for each of the `distinct_numbers`. Under a typed loss, `noise` plays no part."""
    if not distinct_numbers(expression):
        return []
    if isinstance(rows, LossRows):
        values = evaluate(expression, rows.inputs)
        return list(_sandwich_errors(rows, values, slopes_of(expression, rows)).tolist())
    numbers, own = numbers_of(expression), refit(expression, rows, steps=1).sensitivities
    places = (at for at in dict.fromkeys(leaders_of(numbers)) if numbers[at].fitted)
    return [own[at] if own[at] == math.inf else own[at] * noise for at in places]


@np.errstate(all="ignore")
def _sandwich_errors(rows: LossRows, values: Values, slopes: Values) -> Values:
    """Give Huber's standard errors, from the predictions' `slopes[constant, row]`.

    A loss with a kink has no curvature, so that is taken over a band around each prediction, as
    Powell does. The band is narrower on rows where the loss is steeper.
    """
    losses, pulls = rows.deviances(values)
    typical = typical_magnitude(rows.target - values)
    if not typical:
        return np.zeros(len(slopes))
    steepness = np.fmax(*(rows.deviances(rows.target + side * typical)[0] for side in (-1, 1)))
    sizes = (np.median(steepness) / steepness) ** (1 / rows.deviance.power)
    sizes = np.where(np.isfinite(sizes) & (sizes > 0), sizes, 1)
    band = sizes * typical_magnitude((rows.target - values) / sizes) * len(values) ** -0.2
    above, below = (rows.deviances(values + side * band)[1] for side in (1, -1))
    curvature, pulls = (
        rows.weighted(rows.weighted(np.nan_to_num(part, posinf=0, neginf=0)))
        for part in ((above - below) / (2 * band), pulls * (losses != 0))
    )
    lengths = np.abs(slopes).max(axis=1).clip(1e-300)
    slopes = slopes / lengths[:, None]
    bread = np.einsum("ir,jr->ij", slopes * curvature, slopes)
    bread += np.diag(1e-13 * np.abs(bread.diagonal()) + 1e-300)
    moves = np.einsum("ij,jr->ir", np.linalg.inv(bread), slopes * pulls)
    spare = max(len(values) - len(slopes), 1) / len(values)
    errors: Values = np.sqrt(np.square(moves).sum(axis=1) / spare) / lengths
    return np.where(np.isnan(errors), np.inf, errors)


_FREED = Number(1.0, fitted=True)


def _with_coefficients(expression: Expression) -> Expression:
    """Give each term of a sum that has no fitted number a coefficient."""
    terms = []
    while isinstance(expression, Call) and expression.function in ("+", "-"):
        terms.append((expression.function, expression.arguments[1]))
        expression = expression.arguments[0]
    total = _weighted(expression)
    for sign, term in reversed(terms):
        total = call(sign, total, _weighted(term))
    return total


def _weighted(term: Expression) -> Expression:
    return term if any(n.fitted for n in numbers_of(term)) else call("*", _FREED, term)
