"""Writes the normal form of `algebra` as a short expression."""

from functools import reduce

from evopool_core.formula.algebra import COLUMN, GROUP, Base, Product, Sum
from evopool_core.formula.expression import Column, Expression, Number, call


def write(value: Sum) -> Expression:
    """The constant comes last, unless it spares a leading minus."""
    terms = sorted(value, key=lambda term: not term[0])
    if not terms:
        return Number(0.0)
    first = next((term for term in terms if term[1] > 0), terms[0])
    terms.remove(first)
    total = _term(*first)
    for product, coefficient in terms:
        total = call("+" if coefficient > 0 else "-", total, _term(product, abs(coefficient)))
    return total


def _term(product: Product, coefficient: float) -> Expression:
    above, below = _factors(product)
    if coefficient == -1 and above:
        above[0] = call("neg", above[0])
    elif coefficient != 1 or not above:
        above.insert(0, Number.of(coefficient))
    return _quotient(above, below)


def _factors(product: Product) -> tuple[list[Expression], list[Expression]]:
    """Factors with the same fractional exponent, which are never negative, share it."""
    above: list[Expression] = []
    below: list[Expression] = []
    shared: dict[float, tuple[list[Expression], list[Expression]]] = {}
    for base, exponent in product:
        if exponent.is_integer():
            (above if exponent > 0 else below).append(_raised(_base(base), abs(exponent)))
        else:
            shared.setdefault(abs(exponent), ([], []))[exponent < 0].append(_base(base))
    for exponent, (upper, lower) in shared.items():
        if upper:
            above.append(_raised(_quotient(upper, lower), exponent))
        else:
            below.append(_raised(_quotient(lower, []), exponent))
    return above, below


def _quotient(above: list[Expression], below: list[Expression]) -> Expression:
    def product(factors: list[Expression]) -> Expression:
        return reduce(lambda left, right: call("*", left, right), factors)

    return call("/", product(above), product(below)) if below else product(above)


def _raised(base: Expression, exponent: float) -> Expression:
    if exponent == 1:
        return base
    return call("sqrt", base) if exponent == 0.5 else call("pow", base, Number.of(exponent))


def _base(base: Base) -> Expression:
    if base[0] == COLUMN:
        return Column(base[1])
    return write(base[1]) if base[0] == GROUP else call(base[1], *map(write, base[2:]))
