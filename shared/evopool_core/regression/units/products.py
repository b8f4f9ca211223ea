"""Products of powers of some columns: the dimensionless ones, and those of a wanted dimension."""

import math
from fractions import Fraction

import numpy as np

from evopool_core.formula import algebra
from evopool_core.formula.bounds import Box
from evopool_core.formula.expression import Expression, Number, numbers_of, with_numbers
from evopool_core.formula.writing import write
from evopool_core.regression import tuning
from evopool_core.regression.units.dimensions import Powers, bases, powers_giving

Product = tuple[tuple[int, float], ...]  # columns with their powers
UNSAFE = 1000  # outweighs any size: a product that divides by zero, or loses a sign


class Products:
    """Any complete set of groups would do, but a law is short only in the right ones."""

    def __init__(self, dimensions: Powers, ranges: Box) -> None:
        self._dimensions, self.ranges, self._bases = dimensions, ranges, bases(dimensions)
        sets = [self._complete_set(basis) for basis in self._bases]
        # Each column outside a basis, with its group. All other groups are products of these.
        self.complete = min(sets, key=lambda groups: sum(map(self.cost, groups.values())))
        first = list(self.complete.values())
        others = self._by_cost({one for groups in sets for one in groups.values()} - set(first))
        others += [tuple((c, -p) for c, p in one) for one in first + others if len(one) > 1]
        others = [one for one in others if self.cost(one) < UNSAFE and self.varies(one)]
        self.offered = first + others[: max(tuning.OFFERED_GROUPS - len(first), 0)]

    def giving(self, wanted: Powers) -> list[Product]:
        """List the products of this dimension, which must be within reach, from the shortest."""
        powers = (powers_giving(wanted[None], self._dimensions, basis)[0] for basis in self._bases)
        return self._by_cost(set(map(_product, powers)))

    def varies(self, product: Product) -> bool:
        return any(self.ranges[column][0] < self.ranges[column][1] for column, _ in product)

    def cost(self, product: Product) -> float:
        """Count about its nodes. Of two that are alike, the one that divides less is first."""
        cost = 0.0
        for column, power in product:
            low, high = self.ranges[column]
            is_unsafe = (power < 0 and low <= 0 <= high) or (power % 1 and low < 0)
            cost += 2 + (abs(power) != 1) + 0.25 * abs(power) + 0.125 * (power < 0)
            cost += UNSAFE * bool(is_unsafe)
        return cost

    def written(self, product: Product) -> Expression:
        factors = []
        for column, power in product:
            base: algebra.Base = algebra.COLUMN, column
            if power % 1 and self.ranges[column][0] < 0:
                base = algebra.FUNCTION, "abs", algebra.atom(base)
            factors.append((base, power))
        written = write(algebra.from_factors(factors, 1.0))
        return with_numbers(written, (Number(power.value) for power in numbers_of(written)))

    def _by_cost(self, products: set[Product]) -> list[Product]:
        return sorted(products, key=lambda product: (self.cost(product), product))

    def _complete_set(self, basis: list[int]) -> dict[int, Product]:
        powers = -powers_giving(self._dimensions, self._dimensions, basis)
        return {
            column: self._usual_form((*_product(own), (column, 1.0)))
            for column, own in enumerate(powers)
            if column not in basis
        }

    def _usual_form(self, product: Product) -> Product:
        """Make its powers whole, but never so that a column of both signs is squared."""
        powers = {c: Fraction(power).limit_denominator(1000) for c, power in sorted(product)}
        signed = [p for c, p in powers.items() if self.ranges[c][0] < 0 < self.ranges[c][1]]
        above, below = zip(*(p.as_integer_ratio() for p in signed or powers.values()), strict=True)
        unit = Fraction(math.gcd(*above), math.lcm(*below))
        forms = (tuple((c, float(sign * p / unit)) for c, p in powers.items()) for sign in (1, -1))
        return min(forms, key=lambda form: (self.cost(form), -form[0][1]))


def _product(powers: Powers) -> Product:
    return tuple((column, powers[column].item()) for column in np.flatnonzero(powers).tolist())
