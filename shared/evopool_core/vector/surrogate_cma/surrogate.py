"""A cheap stand-in for the objective near a Gaussian: kernel regression on recent values."""

import math

import numpy as np

from evopool_core.vector.blas import lapack
from evopool_core.vector.domain.box import Array
from evopool_core.vector.surrogate_cma.boundary import BoundaryTransform
from evopool_core.vector.surrogate_cma.gaussian import Gaussian

MOST_POINTS = 340  # the fit's time is cubic in them
BLOCK = 48  # rows of the kernel at a time, which stay in the processor's cache
RECENT_POINTS = 16  # their values set the unit of all values

# The prior, where a typical draw lies at distance 1 from the mean and has a value of about 1.
BUMP_HEIGHT, BUMP_WIDTH = 0.1, 2.5  # what is not quadratic
RELATIVE_NOISE = 0.05  # so that huge values cannot drown the differences between good ones
LEAST_NOISE = 0.003


def points_wanted(dimensions: int) -> int:
    """Twice as many as a quadratic has coefficients, and a few more."""
    return min(MOST_POINTS, (dimensions + 1) * (dimensions + 2) + 24)


class Surrogate:
    """A quadratic plus smooth bumps, in the Gaussian's metric. Only its ranking is of use."""

    def __init__(
        self, positions: Array, values: Array, gaussian: Gaussian, transform: BoundaryTransform
    ) -> None:
        box = transform.outer
        slopes = transform.slopes(gaussian.mean, gaussian.deviations(box))
        self._centre = transform.positions(gaussian.mean)
        self._unit = gaussian.step_size * box.width * slopes * math.sqrt(box.dimensions)
        self._whitening: Array = lapack().dtrtri(gaussian.root, lower=True)[0].T
        rows, squares = self._whitened(positions)
        ones = np.ones_like(squares)
        # Laid out so that the quadratic and the bumps each take one matrix product.
        self._for_products = np.concatenate([rows.T, ones.T])
        overlaps = -2 * (1 - 1e-12) * rows.T  # just short, so that no distance rounds below 0
        self._for_distances = np.concatenate([overlaps, squares.T + BUMP_WIDTH**2, ones.T])
        self._squares = squares.T
        excess = values - values.min()
        unit = np.sort(excess[-RECENT_POINTS:])[min(len(excess), RECENT_POINTS) // 2]
        excess = np.minimum(excess / (unit or excess.max() or 1.0), 1e50)
        kernel = np.zeros((len(rows), len(rows)))
        for first in range(0, len(rows), BLOCK):  # the solver reads only the upper triangle
            block = slice(first, first + BLOCK)
            kernel[block, first:] = self._kernel(rows[block], squares[block], first)
        diagonal = kernel.ravel()[:: len(kernel) + 1]
        diagonal += 1e-11 * diagonal + (RELATIVE_NOISE * excess) ** 2 + LEAST_NOISE**2
        _, weights, failure = lapack().dposv(kernel.T, excess, lower=True, overwrite_a=True)
        self._weights: Array = np.zeros_like(excess) if failure else weights

    def __call__(self, positions: Array) -> Array:
        return self._kernel(*self._whitened(positions)) @ self._weights

    def _whitened(self, positions: Array) -> tuple[Array, Array]:
        rows = (positions - self._centre) / self._unit @ self._whitening
        return rows, (rows * rows).sum(axis=1, keepdims=True)

    def _kernel(self, rows: Array, squares: Array, first: int = 0) -> Array:
        """Compare rows with the surrogate's own, from its `first` on."""
        extended = np.concatenate([rows, np.ones_like(squares), squares], axis=1)
        kernel = extended[:, :-1] @ self._for_products[:, first:]
        bumps = extended @ self._for_distances[:, first:]
        kernel *= kernel
        kernel += np.divide(BUMP_HEIGHT * BUMP_WIDTH**2, bumps, out=bumps)
        # The metric tends to make the objective a round bowl, so that shape is likelier.
        kernel += np.multiply(squares, self._squares[:, first:], out=bumps)
        return kernel
