"""The standard errors of a formula's fitted numbers."""

import math

from evopool_core.formula.expression import Call, Expression, Number, call, numbers_of
from evopool_core.regression import tuning
from evopool_core.regression.selection.refitting import refit
from evopool_core.regression.selection.scoring import Candidate, Scorer
from evopool_core.regression.selection.selected import Constant


def constants_of(chosen: Candidate, scorer: Scorer) -> tuple[Constant, ...]:
    """A coefficient that was rounded to 1 is set free again, so its doubt stays in the others."""
    numbers, freed = numbers_of(chosen.expression), _with_coefficients(chosen.expression)
    rows, evidence = len(scorer.rows.target), scorer.evidence
    # The cost grows with the square of their count, so a huge formula is measured on fewer rows.
    affordable = int(tuning.MOST_NODE_ROWS) // (1 + len(numbers)) ** 2
    measured = scorer.rows.first(max(affordable, tuning.QUICK_ROWS))
    noise = chosen.rmse * math.sqrt(len(measured.target) / rows)
    # Rows with the same inputs may share an error, and then count as one.
    if evidence.repeats >= tuning.SHARED_ERROR:
        noise *= math.sqrt(evidence.repeats)
    sensitivities = refit(freed, measured, steps=1).sensitivities
    own = (s for n, s in zip(numbers_of(freed), sensitivities, strict=True) if n is not _FREED)
    pairs = zip(numbers, own, strict=True)
    return tuple(Constant(n.value, s if s == math.inf else s * noise) for n, s in pairs if n.fitted)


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
