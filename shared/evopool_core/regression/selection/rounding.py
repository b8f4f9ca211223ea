"""Polishes a formula in float64: drops what the data do not support, and rounds what they allow."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import product

import numpy as np

from evopool_core.formula.expression import (
    LARGEST_ROUND_NUMBER,
    ROUND_DENOMINATOR,
    Call,
    Column,
    Expression,
    Number,
    call,
    distinct_numbers,
    is_round,
    leaders_of,
    numbers_of,
    walk,
    with_numbers,
)
from evopool_core.regression import tuning
from evopool_core.regression.data.observations import Rows
from evopool_core.regression.form.form import is_users
from evopool_core.regression.selection.description import Evidence
from evopool_core.regression.selection.refitting import Fit, refit, valleys
from evopool_core.regression.space import Space


def round_constants(
    expression: Expression,
    rows: Rows,
    simplify: Callable[[Expression], Expression | None],
    evidence: Evidence,
    attempts: int,
    space: Space,
    in_form: bool = False,
) -> Expression:
    """Round one number at a time, for as long as that shortens the description of the data."""

    def description(fit: Fit) -> float:
        return math.log(evidence.credible(fit.rmse)) + evidence.length(fit.expression)

    def proposed(fit: Fit) -> Iterator[Expression]:
        yield from _without_idle_numbers(fit.expression, rows) if in_form else ()
        yield from _roundings(fit, evidence, space)

    best = refit(expression, rows)
    proposals = proposed(best)
    for _ in range(attempts):
        if (proposal := next(proposals, None)) is None:
            break
        if simplified := simplify(proposal):
            fit = refit(simplified, rows)
            if description(fit) <= description(best):
                best, proposals = fit, proposed(fit)
    # The last refit may have changed a sign, or hit a round number exactly.
    rounded = simplify(best.expression) or expression
    if best.rmse <= evidence.exact:
        tidied = with_numbers(rounded, map(_tidied_number, numbers_of(rounded)))
        if refit(tidied, rows, steps=0).rmse <= evidence.exact:
            return tidied
    return rounded


def _tidied_number(number: Number) -> Number:
    if not number.fitted:
        return number
    value = _tidied(number.value)
    is_fitted = is_users(number) or not is_round(value)
    return Number(value, is_fitted, number.name if is_fitted else "")


def _tidied(value: float) -> float:
    """In an exact fit, 0.3099999999999999 is 0.31, and a multiple of pi is that to the last bit."""
    twelfths = (
        round(value / math.pi * ROUND_DENOMINATOR) if abs(value) < LARGEST_ROUND_NUMBER else 0
    )
    for tidy in (float(f"{value:.8g}"), twelfths / ROUND_DENOMINATOR * math.pi):
        if math.isclose(tidy, value, rel_tol=1e-11):
            return tidy
    return value


def _without_idle_numbers(expression: Expression, rows: Rows) -> Iterator[Expression]:
    """In `a*f(x) + c`, the hole's factor can be 1 and its offset 0, and the others follow."""
    numbers, distinct = numbers_of(expression), distinct_numbers(expression)
    leaders, values = leaders_of(numbers), np.array([number.value for number in distinct])
    places = [at for at in dict.fromkeys(leaders) if numbers[at].fitted]
    for own, moves in (valleys(expression, rows) if distinct else {}).items():
        with np.errstate(all="ignore"):
            added = values - values[own] * moves
            scaled = values * abs(values[own]) ** (-values[own] * moves / values)
        for moved in () if is_users(distinct[own]) else (added, scaled):
            if np.isfinite(moved).all():
                new = {
                    at: replace(numbers[at], value=float(v))
                    for at, v in zip(places, moved, strict=True)
                }
                new[places[own]] = Number(float(round(moved[own])))
                yield with_numbers(expression, (new.get(at, numbers[at]) for at in leaders))


def _roundings(fit: Fit, evidence: Evidence, space: Space) -> Iterator[Expression]:
    """Yield the formula with one number rounded, the most plausible first.

    Under noise only exponents are rounded, a sharp 1, and a number that may be 0. Any
    other is a measurement, and its estimate is what the user wants.
    """
    numbers, is_exact = numbers_of(fit.expression), fit.rmse <= evidence.exact
    exponents = {
        id(node.arguments[1]): _exponent_steps(node.arguments[0])
        for node in walk(fit.expression)
        if isinstance(node, Call) and node.function == "pow"
    }
    nodes = [node for node in walk(fit.expression) if isinstance(node, Number)]
    leaders = leaders_of(numbers)

    def replaced(index: int, new: Expression) -> Expression:
        pairs = zip(numbers, leaders, strict=True)
        return with_numbers(fit.expression, (new if k == index else n for n, k in pairs))

    # In a rough fit a coefficient has a dimension, and is 1 only by the chance of its units.
    sharp, options = tuning.SHARP_ERROR * (1 - evidence.roughness), []
    sharp = tuning.SHARP_PURE_ERROR if space.groups else sharp
    for index, (node, sensitivity) in enumerate(zip(nodes, fit.sensitivities, strict=True)):
        value = node.value
        if not node.fitted or is_users(node) or leaders[index] != index:
            continue
        error = max(sensitivity * evidence.credible(fit.rmse), 1e-9 * abs(value), 1e-300)
        targets = {0.0, math.copysign(1, value)}
        if (is_exact or id(node) in exponents) and abs(value) <= LARGEST_ROUND_NUMBER:
            steps = (1, 2, ROUND_DENOMINATOR) if is_exact else exponents[id(node)]
            targets |= {round(value * step) / step for step in steps}
        for target in filter(is_round, targets):
            if abs(value - target) <= tuning.PLAUSIBLE_ERRORS * error:
                is_form = is_exact or id(node) in exponents or error < sharp
                if is_form or not target:
                    options.append((abs(value - target) / error, index, target))
        is_sharp = is_exact or error < tuning.SHARP_ERROR * abs(value)
        for multiple, named in _multiples(space.pure_constants) if is_sharp else ():
            if abs(abs(value) - abs(multiple)) <= tuning.PLAUSIBLE_ERRORS * error:
                yield replaced(index, named if value * multiple > 0 else call("neg", named))
    for _, index, target in sorted(options):
        yield replaced(index, Number(target))


def _exponent_steps(base: Expression) -> tuple[int, ...]:
    """An exponent of 1/6 on the dimensionless group a**3/b is the root of a."""
    calls = [node for node in walk(base) if isinstance(node, Call)]
    if any(node.function not in ("*", "/", "pow") for node in calls):
        return 1, 2
    return 1, 2, *(round(2 * abs(n.value)) or 1 for n in numbers_of(base) if not n.fitted)


def _multiples(known: Mapping[int, float]) -> Iterator[tuple[float, Expression]]:
    """Yield the plainest ways in which the user's known constants occur, with their values."""
    for factor, power in product((1.0, 0.5, 2.0), (1.0, -1.0, 2.0, -2.0)):
        for column, value in known.items():
            raised = call("pow", Column(column), Number(power))
            yield factor * value**power, call("*", Number(factor), raised)
