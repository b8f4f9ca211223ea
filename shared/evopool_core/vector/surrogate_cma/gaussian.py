"""The normal distribution of CMA-ES, with cumulative step-size control and active updates."""

import math
from functools import cache
from typing import NamedTuple, Self

import msgspec
import numpy as np
from numpy.random import Generator

from evopool_core.vector.blas import lapack
from evopool_core.vector.domain.box import Array, Box

LEAST_INTEGER_DEVIATION = 0.25  # or an integer would stop changing
LARGEST_DEVIATION = 0.2  # in widths of the box; wider draws are scrambled by its bounds


class Rates(NamedTuple):
    weights: Array  # by rank: positive for the better half, negative for the worse
    parents: int
    selection_mass: float
    step_path: float
    step_damping: float
    shape_path: float
    rank_one: float
    rank_many: float


@cache
def rates_for(dimensions: int, count: int) -> Rates:
    """The customary rates of CMA-ES for generations of this size."""
    raw = math.log((count + 1) / 2) - np.log(np.arange(1, count + 1))
    good, bad = raw[: count // 2], raw[count // 2 :]
    mass, bad_mass = (float(half.sum() ** 2 / (half**2).sum()) for half in (good, bad))
    step_path = (mass + 2) / (dimensions + mass + 5)
    rank_one = 2 / ((dimensions + 1.3) ** 2 + mass)
    rank_many = min(1 - rank_one, 2 * (mass - 1.75 + 1 / mass) / ((dimensions + 2) ** 2 + mass))
    bad_total = min(
        1 + rank_one / rank_many,
        1 + 2 * bad_mass / (mass + 2),
        (1 - rank_one - rank_many) / (dimensions * rank_many),
    )
    return Rates(
        weights=np.concatenate([good / good.sum(), -bad_total * bad / bad.sum()]),
        parents=len(good),
        selection_mass=mass,
        step_path=step_path,
        step_damping=1 + 2 * max(0, math.sqrt((mass - 1) / (dimensions + 1)) - 1) + step_path,
        shape_path=(4 + mass / dimensions) / (dimensions + 4 + 2 * mass / dimensions),
        rank_one=rank_one,
        rank_many=rank_many,
    )


class Gaussian(msgspec.Struct):
    """The mean is in coordinates. All else is in widths of the box, times the step size."""

    mean: Array
    step_size: float
    covariance: Array
    root: Array  # the covariance's Cholesky factor, which is far cheaper than its eigenvectors
    step_path: Array
    shape_path: Array
    is_degenerate: bool = False

    @classmethod
    def around(cls, mean: Array, step_size: float) -> Self:
        identity, zeros = np.eye(len(mean)), np.zeros(len(mean))
        return cls(mean, step_size, identity, identity, zeros, zeros)

    def stretch_along(self, axes: Array) -> None:
        self.covariance = axes @ axes.T
        self._factorise()

    def deviations(self, box: Box) -> Array:
        return self.step_size * box.width * np.sqrt(self.covariance.diagonal())

    def draw(self, count: int, random: Generator) -> Array:
        """Give standard normal draws, which `coordinates` and `update` take."""
        return random.standard_normal((count, len(self.mean)))

    def coordinates(self, draws: Array, box: Box) -> Array:
        return self.mean + draws @ self.root.T * (self.step_size * box.width)

    def update(self, draws: Array, values: Array, box: Box, shape_rate: float = 1.0) -> None:
        """Move towards the best draws. A `shape_rate` below 1 slows the change of shape."""
        dimensions, ranked_draws = len(self.mean), draws[values.argsort(kind="stable")]
        rates = rates_for(dimensions, len(ranked_draws))
        mean_draw = rates.weights[: rates.parents] @ ranked_draws[: rates.parents]
        self.mean = self.coordinates(mean_draw, box)
        scaled_draw = math.sqrt(rates.selection_mass) * mean_draw
        self.step_path = _faded(self.step_path, scaled_draw, rates.step_path)
        expected_length = math.sqrt(dimensions) * (1 - 1 / (4 * dimensions))
        # Steps that add up call for a larger step size, and steps that cancel for a smaller one.
        stride = math.sqrt(self.step_path @ self.step_path) / expected_length
        self.step_size *= math.exp(min(1, rates.step_path / rates.step_damping * (stride - 1)))
        is_steady = stride < 1.4 + 2 / (dimensions + 1)
        steady_step = is_steady * self.root @ scaled_draw
        self.shape_path = _faded(self.shape_path, steady_step, rates.shape_path)
        self._reshape(ranked_draws, rates, shape_rate)
        self._keep_within_reason(box)
        self._factorise()

    def _reshape(self, ranked_draws: Array, rates: Rates, shape_rate: float) -> None:
        """Widen along the mean's path and the good draws, and narrow along the bad ones."""
        weights, bad = rates.weights.copy(), ranked_draws[rates.parents :]
        weights[rates.parents :] *= len(self.mean) / (bad * bad).sum(axis=1)
        steps = ranked_draws @ self.root.T
        rank_one, rank_many = shape_rate * rates.rank_one, shape_rate * rates.rank_many
        self.covariance = (
            (1 - rank_one - rank_many * rates.weights.sum()) * self.covariance
            + rank_one * self.shape_path[:, None] * self.shape_path
            + (steps.T * (rank_many * weights)) @ steps
        )

    def _keep_within_reason(self, box: Box) -> None:
        middle_variance = np.sort(self.covariance.diagonal())[(box.dimensions - 1) // 2]
        self.step_size = min(self.step_size, LARGEST_DEVIATION / np.sqrt(middle_variance))
        if box.grain.any():
            least = box.grain * min(LEAST_INTEGER_DEVIATION, 3 / box.dimensions)
            stretch = np.maximum(least / self.deviations(box), 1)
            self.covariance *= stretch[:, None] * stretch
        self.mean = box.clamp(self.mean)

    def _factorise(self) -> None:
        root, failure = lapack().dpotrf(self.covariance, lower=True)
        if failure or not self.step_size * root.diagonal().min() > 1e-150:
            self.is_degenerate = True
        else:
            self.root = np.ascontiguousarray(root)


def _faded(path: Array, step: Array, rate: float) -> Array:
    return (1 - rate) * path + math.sqrt(rate * (2 - rate)) * step
