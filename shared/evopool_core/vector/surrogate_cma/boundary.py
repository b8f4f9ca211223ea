"""Maps unbounded coordinates into the box, so that an optimum on a bound is a smooth minimum.

Inside the box a coordinate is the position itself. Within a margin of a bound it follows a
parabola whose vertex is the bound, and beyond that it is mirrored. Clamping would leave plateaus
outside the box, where CMA-ES gets stuck, and a penalty a kink that the surrogate cannot fit.
"""

from dataclasses import replace

import numpy as np

from evopool_core.vector.domain.box import Array, Box

MARGIN = 0.05  # of the box's width


class BoundaryTransform:
    def __init__(self, box: Box) -> None:
        self._box = box
        self._margin = MARGIN * box.width * (box.grain == 0)
        self._inner = replace(box, low=box.low + self._margin, high=box.high - self._margin)
        self.outer = replace(box, low=box.low - self._margin, high=box.high + self._margin)

    def positions(self, coordinates: Array) -> Array:
        box, inner, outer = self._box, self._inner, self.outer
        mirrored = outer.reflect(coordinates)
        rise, fall = mirrored - outer.low, outer.high - mirrored
        near_low = box.low + rise / (4 * self._margin) * rise
        near_high = box.high - fall / (4 * self._margin) * fall
        upper = np.where(mirrored > inner.high, near_high, mirrored)
        return box.snap(np.where(mirrored < inner.low, near_low, upper))

    def coordinates(self, position: Array) -> Array:
        box, inner, root = self._box, self._inner, 2 * np.sqrt(self._margin)
        near_low = self.outer.low + root * np.sqrt(position - box.low)
        near_high = self.outer.high - root * np.sqrt(box.high - position)
        upper = np.where(position > inner.high, near_high, position)
        return np.where(position < inner.low, near_low, upper)

    def slopes(self, mean: Array, deviations: Array) -> Array:
        """Tell how far positions move, for a unit change of coordinates around `mean`."""
        to_vertex = np.minimum(mean - self.outer.low, self.outer.high - mean)
        slopes: Array = np.hypot(to_vertex, deviations) / (2 * self._margin)
        return np.minimum(slopes, 1)
