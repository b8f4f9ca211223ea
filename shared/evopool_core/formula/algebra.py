"""A normal form for formulas: sums of products of powers. Equal parts merge on the way in.

Plain tuples, so that they hash and sort. A product of sums is never multiplied out.
"""

import math
from collections.abc import Iterable
from typing import Any

# A base is (COLUMN, index), (GROUP, sum) or (FUNCTION, name, a sum for each argument).
COLUMN, GROUP, FUNCTION = range(3)
Base = tuple[Any, ...]
Product = tuple[tuple[Base, float], ...]  # bases with their exponents; () is the constant term's
Sum = tuple[tuple[Product, float], ...]  # products with their coefficients

_LARGEST_EXPONENT_TO_TAKE_OUT = 30  # a larger constant factor would hide what `exp` cancels


def number(value: float) -> Sum:
    return (((), value),) if value else ()


def atom(base: Base, exponent: float = 1.0) -> Sum:
    return ((((base, exponent),), 1.0),)


def as_number(value: Sum) -> float | None:
    if not value:
        return 0.0
    return value[0][1] if len(value) == 1 and not value[0][0] else None


def is_all_minus(value: Sum) -> bool:
    return all(coefficient < 0 for _, coefficient in value)


def add(*sums: Sum) -> Sum:
    return _merged(term for terms in sums for term in terms)


def scale(value: Sum, factor: float) -> Sum:
    return _merged((product, factor * coefficient) for product, coefficient in value)


def multiply(left: Sum, right: Sum) -> Sum:
    for one, other in ((left, right), (right, left)):
        if (factor := as_number(one)) is not None:
            return scale(other, factor)
    (first, a), (second, b) = as_term(left), as_term(right)
    return from_factors(first + second, a * b)


def as_term(value: Sum) -> tuple[Product, float]:
    """Write a sum as one term. Its group gets a coefficient of 1 inside, which prints shorter."""
    if len(value) == 1:
        return value[0]
    magnitudes = [abs(coefficient) for product, coefficient in value if product]
    pivot = 1.0 if 1.0 in magnitudes else magnitudes[0]
    pivot = -pivot if is_all_minus(value) else pivot
    group = tuple((product, coefficient / pivot) for product, coefficient in value)
    return (((GROUP, group), 1.0),), pivot


def from_factors(factors: Iterable[tuple[Base, float]], coefficient: float) -> Sum:
    merged = _merged(factors)
    exponentials = [(base, power) for base, power in merged if base[:2] == (FUNCTION, "exp")]
    if len(exponentials) > 1 or (exponentials and exponentials[0][1] != 1):
        rest = from_factors((f for f in merged if f not in exponentials), coefficient)
        return multiply(rest, exp(add(*(scale(base[2], power) for base, power in exponentials))))
    if len(merged) == 1 and merged[0][0][0] == GROUP and merged[0][1] == 1:
        return scale(merged[0][0][1], coefficient)
    return ((merged, coefficient),) if coefficient else ()


def exp(value: Sum) -> Sum:
    constant = dict(value).get((), 0.0)
    if abs(constant) > _LARGEST_EXPONENT_TO_TAKE_OUT:
        constant = 0.0
    rest = add(value, number(-constant))
    return scale(atom((FUNCTION, "exp", rest)) if rest else number(1.0), math.exp(constant))


def _merged(pairs: Iterable[tuple[Any, float]]) -> tuple[tuple[Any, float], ...]:
    totals: dict[Any, float] = {}
    for key, amount in pairs:
        totals[key] = totals.get(key, 0.0) + amount
    return tuple(sorted(pair for pair in totals.items() if pair[1]))
