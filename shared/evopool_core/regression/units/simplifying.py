"""Shortens a formula that was found over dimensionless groups, and keeps it consistent."""

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import product as product_of

import numpy as np

from evopool_core.formula import algebra
from evopool_core.formula.algebra import COLUMN, FUNCTION, GROUP, Base, Product, Sum, from_factors
from evopool_core.formula.bounds import Box
from evopool_core.formula.expression import Call, Expression, Number, call, is_round, rebuilt
from evopool_core.formula.simplifying import Simplifier
from evopool_core.regression.units.dimensions import ALIKE, Powers, dimension_of, is_pure

DIVISION = 0.01  # in nodes: of two forms of one size, that with fewer divisions reads better


class GroupSimplifier(Simplifier):
    """A fitted exponent stays on a whole group, where no refit can change a dimension."""

    def __init__(self, box: Box, dimensions: Powers, groups: Sequence[Product]) -> None:
        super().__init__(box)
        self._dimensions, self._groups = dimensions, groups

    def simplify(self, expression: Expression) -> Expression | None:
        simplified = super().simplify(expression)
        return simplified and rebuilt(simplified, self._with_fixed_exponent)

    def _with_fixed_exponent(self, node: Expression) -> Expression:
        match node:
            case Call("pow", (base, Number(exponent, fitted=True))):
                if not is_pure(dimension_of(base, self._dimensions)):
                    return call("pow", base, Number(exponent))
        return node

    def _normal_form(self, expression: Expression) -> Sum:
        return self._tidied(super()._normal_form(expression))

    def _power(self, value: Sum, exponent: float) -> Sum:
        if is_round(exponent) or not value or not is_pure(self._dimension(value[0][0])):
            return super()._power(value, exponent)
        product, coefficient = self._as_positive_term(value, False)
        tied = tuple(factor for factor in product if not is_pure(self._dimension((factor,))))
        powers = [(base, power * exponent) for base, power in product if (base, power) not in tied]
        if tied:  # written in one way, so that powers of the same group merge
            unit = math.copysign(min(abs(power) for _, power in tied), tied[0][1])
            unit = unit if all((power / unit).is_integer() for _, power in tied) else 1.0
            powers.append((_group(_raised(tied, 1 / unit)), unit * exponent))
        return from_factors(powers, math.pow(coefficient, exponent))

    def _dimension(self, product: Product) -> Powers:
        total = np.zeros(self._dimensions.shape[1])
        for base, power in product:
            if base[0] == COLUMN:
                total += power * self._dimensions[base[1]]
            elif base[-1] and (base[0] == GROUP or base[1] in ALIKE):
                total += power * self._dimension(base[-1][0][0])
        return total

    def _tidied(self, value: Sum) -> Sum:
        return algebra.add(*(self._tidied_term(*term) for term in value))

    def _tidied_term(self, product: Product, coefficient: float) -> Sum:
        """The search could have used other groups. Go to the shortest form, a step at a time."""
        term = self._with_tidied_factors(((product, coefficient),))
        while len(term) == 1:
            best = min(self._other_forms(*term[0]), key=_size, default=term)
            if not _is_shorter(best, term):
                return term
            if not _is_shorter(best := self._with_tidied_factors(best), term):
                return term
            term = best
        return self._tidied(term)

    def _with_tidied_factors(self, value: Sum) -> Sum:
        return algebra.add(*(from_factors(map(self._tidied_factor, own), c) for own, c in value))

    def _tidied_factor(self, factor: tuple[Base, float]) -> tuple[Base, float]:
        base, power = factor
        if is_round(whole := round(power * 12) / 12) and math.isclose(power, whole, abs_tol=1e-12):
            power = whole  # thirds and halves do not add up exactly
        if base[0] == FUNCTION:
            return (*base[:2], *map(self._tidied, base[2:])), power
        if base[0] == GROUP and power < 0 and _is_fitted_power(base, power):
            return _group(_raised(base[1][0][0], -1)), -power
        return (GROUP, self._tidied(base[1])) if base[0] == GROUP else base, power

    def _other_forms(self, product: Product, coefficient: float) -> Iterator[Sum]:
        def replaced(old: Product, *new: Sum) -> Sum:
            rest = from_factors((*product, *_raised(old, -1)), coefficient)
            return reduce(algebra.multiply, new, rest)

        fitted = [factor for factor in product if _is_fitted_power(*factor)]
        for base, power in fitted:
            own = base[1][0][0]
            for step in (1, -1):  # a whole power of the group joins the other columns
                yield replaced(((base, step),), from_factors(_raised(own, step), 1.0))
            others = [other[1][0][0] for other, _ in fitted if other != base]
            if any(abs(exponent) > 1 for _, exponent in own):
                others += [
                    group for group in self._groups if dict(group).keys() <= dict(own).keys()
                ]
            for other, step in product_of(others, (1, -1, 2, -2)):  # or another group leaves it
                left = from_factors((*own, *_raised(other, -step)), 1.0)
                parts = self._power(left, power), self._power(((other, 1.0),), step * power)
                yield replaced(((base, power),), *parts)
        for base, power in product:
            if base[0] == GROUP and len(base[1]) > 1 and is_round(power):
                for part in self._parts_to_take_out(base[1], power, _columns(product)):
                    terms = (from_factors((*own, *_raised(part, -1)), c) for own, c in base[1])
                    outer = from_factors(_raised(part, power), 1.0)
                    yield replaced(((base, power),), outer, self._power(algebra.add(*terms), power))

    def _parts_to_take_out(self, inner: Sum, power: float, outer: Product) -> Iterator[Product]:
        """Yield each term's columns, those that all terms share, and the inverse of the outer."""
        terms = [_columns(product) for product, _ in inner]
        shared = {base: min(dict(t).get(base, 0.0) for t in terms) for t in terms for base, _ in t}
        for part in dict.fromkeys([*terms, tuple(shared.items()), _raised(outer, -1 / power)]):
            is_real = (self._sign(base) > 0 or power % 1 == own % 2 == 0 for base, own in part)
            if part and (all(is_real) or power % 1 == 0 == sum(own % 1 for _, own in part)):
                yield part


def _is_fitted_power(base: Base, power: float) -> bool:
    """Tell a group of columns with a fitted exponent."""
    is_product = base[0] == GROUP and len(base[1]) == 1 and base[1][0][1] == 1
    return is_product and not is_round(power) and _columns(base[1][0][0]) == base[1][0][0]


def _group(product: Product) -> Base:
    return GROUP, ((product, 1.0),)


def _raised(product: Product, exponent: float) -> Product:
    return tuple((base, power * exponent) for base, power in product)


def _columns(product: Product) -> Product:
    return tuple(factor for factor in product if factor[0][0] == COLUMN)


def _is_shorter(one: Sum, other: Sum) -> bool:
    return _size(one) < _size(other) - DIVISION / 2


def _size(value: Sum) -> float:
    """Count about the nodes that it is written with, without writing it."""
    total = -1.0
    for product, coefficient in value:
        total += 2 * (abs(coefficient) != 1 or all(power < 0 for _, power in product))
        for base, power in product:
            total += 1 + {1: 0, 0.5: 1}.get(abs(power), 2) + DIVISION * (power < 0)
            if _is_fitted_power(base, power):  # it is turned over at will
                total += int(_size(base[1])) - DIVISION * (power < 0)
            elif base[0] == GROUP:
                total += _size(base[1])
            else:
                total += 1 + sum(map(_size, base[2:]))
    return total
