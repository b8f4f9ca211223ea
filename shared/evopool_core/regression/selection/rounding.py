"""Polishes a formula in float64: drops what the data do not support, and rounds what they allow."""

import math
from collections.abc import Callable, Iterator

from evopool_core.formula.expression import (
    LARGEST_ROUND_NUMBER,
    ROUND_DENOMINATOR,
    Call,
    Expression,
    Number,
    is_round,
    numbers_of,
    size,
    walk,
    with_numbers,
)
from evopool_core.regression.data.observations import Rows
from evopool_core.regression.selection.complexity import Precision
from evopool_core.regression.selection.refitting import Fit, refit

PLAUSIBLE_ERRORS = 3  # a number is worth rounding if it moves by at most so many standard errors
SHARP_ERROR = 0.01  # a number known so well is not near 1 by chance
REFIT_STEPS = 8


def shrink(
    expression: Expression,
    rows: Rows,
    simplify: Callable[[Expression], Expression | None],
    precision: Precision,
    length: Callable[[Expression], float],
    attempts: int,
) -> Expression:
    """Round one number at a time, for as long as that shortens the description of the data."""

    def description(fit: Fit) -> float:
        return math.log(precision.credible(fit.rmse)) + length(fit.expression)

    best = refit(expression, rows, REFIT_STEPS)
    proposals = _roundings(best, precision)
    for _ in range(attempts):
        proposal, must_shorten = next(proposals, (None, False))
        if proposal is None:
            break
        simplified = simplify(proposal)
        if simplified and not (must_shorten and size(simplified) >= size(best.expression)):
            fit = refit(simplified, rows, REFIT_STEPS)
            if description(fit) < description(best):
                best, proposals = fit, _roundings(fit, precision)
    # The last refit may have changed a sign, or hit a round number exactly.
    shrunk = simplify(best.expression) or expression
    if best.rmse <= precision.exact:
        tidied = with_numbers(shrunk, (Number.of(_tidied(n.value)) for n in numbers_of(shrunk)))
        if refit(tidied, rows, steps=0).rmse <= precision.exact:
            return tidied
    return shrunk


def _tidied(value: float) -> float:
    """In an exact fit, 0.3099999999999999 is 0.31, and a multiple of pi is that to the last bit."""
    twelfths = (
        round(value / math.pi * ROUND_DENOMINATOR) if abs(value) < LARGEST_ROUND_NUMBER else 0
    )
    for tidy in (float(f"{value:.8g}"), twelfths / ROUND_DENOMINATOR * math.pi):
        if math.isclose(tidy, value, rel_tol=1e-11):
            return tidy
    return value


def _roundings(fit: Fit, precision: Precision) -> Iterator[tuple[Expression, bool]]:
    """Yield the formula with one number rounded, the most plausible first, and if it must shorten.

    Under noise only exponents are rounded, a sharp 1, and numbers that then vanish from the
    formula: any other is a measurement, and its estimate is what the user wants.
    """
    numbers, is_exact = numbers_of(fit.expression), fit.rmse <= precision.exact
    exponents = {
        id(node.arguments[1])
        for node in walk(fit.expression)
        if isinstance(node, Call) and node.function == "pow"
    }
    nodes = [node for node in walk(fit.expression) if isinstance(node, Number)]
    options = []
    for index, (node, sensitivity) in enumerate(zip(nodes, fit.sensitivities, strict=True)):
        value = node.value
        if not node.fitted:
            continue
        error = max(sensitivity * precision.credible(fit.rmse), 1e-9 * abs(value), 1e-300)
        targets = {0.0, math.copysign(1, value)}
        if (is_exact or id(node) in exponents) and abs(value) <= LARGEST_ROUND_NUMBER:
            steps = (1, 2, ROUND_DENOMINATOR) if is_exact else (1, 2)
            targets |= {round(value * step) / step for step in steps}
        for target in filter(is_round, targets):
            if abs(value - target) <= PLAUSIBLE_ERRORS * error:
                may_stay = is_exact or id(node) in exponents or error < SHARP_ERROR * abs(target)
                options.append((abs(value - target) / error, index, target, not may_stay))
    for _, index, target, must_shorten in sorted(options):
        rounded = with_numbers(
            fit.expression, [*numbers[:index], Number(target), *numbers[index + 1 :]]
        )
        yield rounded, must_shorten
