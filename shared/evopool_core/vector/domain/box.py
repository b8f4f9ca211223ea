"""The real numbers in which a method searches."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Box:
    low: Array
    high: Array
    grain: Array  # 1 where positions are rounded to integers, else 0
    is_choice: NDArray[np.bool_]  # such integers have no order

    @cached_property
    def width(self) -> Array:
        return self.high - self.low

    @property
    def dimensions(self) -> int:
        return len(self.low)

    def draw(self, count: int, random: Generator) -> Array:
        return random.uniform(self.low, self.high, (count, self.dimensions))

    def clamp(self, positions: Array) -> Array:
        return np.minimum(np.maximum(positions, self.low), self.high)

    def snap(self, positions: Array) -> Array:
        """Give the nearest positions that can be evaluated."""
        inside = self.clamp(positions)
        if self.grain.any():
            integers = np.rint(inside).clip(self.low + self.grain / 2, self.high - self.grain / 2)
            return np.where(self.grain > 0, integers, inside)
        return inside

    def closest_pairs(self, some: Array, others: Array) -> dict[int, int]:
        """Pair rows off until one side has none left. Roots of distances keep equal rows paired."""
        from scipy.optimize import linear_sum_assignment
        from scipy.spatial.distance import cdist

        distances = cdist(*((rows - self.low) / self.width for rows in (some, others)))
        pairs = linear_sum_assignment(np.sqrt(distances))
        return dict(zip(*(places.tolist() for places in pairs), strict=True))

    def reflect(self, positions: Array) -> Array:
        """Mirror what lies outside in the bound that it crossed, and clamp what still does."""
        inside = self.clamp(positions)
        return self.clamp(inside + (inside - positions))
