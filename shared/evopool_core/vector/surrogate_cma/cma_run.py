"""One run of CMA-ES, which takes extra steps on a surrogate for as long as that ranks well."""

import math
from typing import Self

import msgspec
import numpy as np
from numpy.random import Generator

from evopool_core.vector.domain.box import Array, Box
from evopool_core.vector.method import Setting
from evopool_core.vector.surrogate_cma.boundary import BoundaryTransform
from evopool_core.vector.surrogate_cma.gaussian import Gaussian
from evopool_core.vector.surrogate_cma.surrogate import Surrogate, points_wanted

MOST_SURROGATE_STEPS = 12  # between two generations, and at most one for each evaluation
SURROGATE_DRAWS = 32  # in each of those steps
LEAST_TRUST = 0.1  # a surrogate that ranks worse gets no steps
TRUST_RATE = 0.25
SETBACK = 0.35  # what a surrogate's agreement loses when the mean has got worse

# A generation of fewer points than this is doubled where they say too little: in many dimensions,
# or in some while the surrogate is of little help.
AMPLE_COUNT, MANY_DIMENSIONS, SOME_DIMENSIONS, LITTLE_TRUST = 16, 14, 5, 0.25

RECENT_GENERATIONS = 10
FLAT = 1e-13  # values this close, as a share of their size, count as the same
HOPELESS = 100  # times the recent range of values: an earlier run this far ahead will not be caught
PATIENCE = 50  # evaluations without a gain for each dimension, on top of 30 generations


class CmaRun(msgspec.Struct, tag="descent"):
    gaussian: Gaussian
    count: int  # the least positions in a generation
    earlier_best: float = msgspec.field(name="rival")  # the best value from before this run
    positions: Array  # the latest that were evaluated, for the surrogate
    values: Array
    draws: Array  # of the generation that is out; the first is the mean itself
    best_coordinates: Array
    best: float = math.inf
    best_median: float = math.inf
    value_of_mean: float = math.inf
    predictions: Array | None = None
    trust: float = 0.5  # a running mean of how well the surrogate ranked unseen positions
    stalled_generations: int = 0
    recent_medians: list[float] = []

    @classmethod
    def around(
        cls, position: Array, step_size: float, earlier_best: float, setting: Setting, size: int = 1
    ) -> Self:
        """Its generations have at least `size` positions."""
        box, unit = setting.box, setting.generation_size
        mean, none = BoundaryTransform(box).coordinates(position), np.empty((0, box.dimensions))
        gaussian, count = Gaussian.around(mean, step_size), unit * math.ceil(size / unit)
        return cls(gaussian, count, earlier_best, none, np.empty(0), none, mean)

    def inherit_calls(self, setting: Setting, *, is_wide: bool) -> None:
        """Give the surrogate the latest feasible calls. A wide run keeps the first longest."""
        archive, wanted = setting.archive, points_wanted(setting.box.dimensions)
        rows = np.flatnonzero(archive.violations == 0)[-wanted:][:: -1 if is_wide else 1]
        self.positions, self.values = archive.positions[rows], archive.values[rows]

    def focus(self, box: Box) -> tuple[Array, float]:
        """Give the mean's position, and how far from it a draw lies along the covariance's axes."""
        position = BoundaryTransform(box).positions(self.gaussian.mean)
        return position, self.gaussian.step_size * math.sqrt(box.dimensions)

    @property
    def is_over(self) -> bool:
        patience = 30 + PATIENCE * self.draws.shape[1] / len(self.draws)
        if self.stalled_generations > (2 if self.best == math.inf else patience):
            return True
        if self.gaussian.is_degenerate:
            return True
        if len(self.recent_medians) < RECENT_GENERATIONS:
            return False
        recent_range = max(self.recent_medians) - self.best
        is_flat = recent_range <= FLAT * abs(self.best)
        return is_flat or self.best - self.earlier_best > HOPELESS * recent_range

    def propose(self, setting: Setting) -> Array:
        transform, surrogate = BoundaryTransform(setting.box), None
        if len(self.values):
            surrogate = Surrogate(self.positions, self.values, self.gaussian, transform)
            self._step_on(surrogate, transform, setting.random)
        self.draws = self.gaussian.draw(self._next_count(setting.box), setting.random)
        self.draws[0] = 0
        positions = transform.positions(self.gaussian.coordinates(self.draws, transform.outer))
        self.predictions = None if surrogate is None else surrogate(positions)
        return positions

    def propose_more(self, setting: Setting) -> Array:
        transform = BoundaryTransform(setting.box)
        draws = self.gaussian.draw(setting.count, setting.random)
        self.draws, self.predictions = np.concatenate([self.draws, draws]), None
        return transform.positions(self.gaussian.coordinates(draws, transform.outer))

    def learn(self, positions: Array, values: Array, setting: Setting) -> None:
        if (is_missing := np.isnan(values)).any():
            is_missing[0], self.predictions = False, None  # the mean keeps its place
            self.draws, positions = self.draws[~is_missing], positions[~is_missing]
            values = np.where(np.isnan(values), np.inf, values)[~is_missing]
        if self.predictions is not None:
            agreement = _agreement(self.predictions[1:], values[1:])
            merit = agreement - SETBACK * bool(values[0] > self.value_of_mean)
            self.trust += TRUST_RATE * (merit - self.trust)
        self.value_of_mean = float(values[0])
        box = BoundaryTransform(setting.box).outer
        if values.min() < self.best:
            self.best_coordinates = self.gaussian.coordinates(self.draws[values.argmin()], box)
        self._remember(positions, values)
        if self.best < values.min() == values.max():  # it has strayed where the objective fails
            self.gaussian.mean = self.best_coordinates
            self.gaussian.step_size /= 2
        else:
            self.gaussian.update(self.draws[1:], values[1:], box)

    def _next_count(self, box: Box) -> int:
        needy = SOME_DIMENSIONS if self.trust < LITTLE_TRUST else MANY_DIMENSIONS
        return self.count * (2 if self.count < AMPLE_COUNT and box.dimensions >= needy else 1)

    def _step_on(
        self, surrogate: Surrogate, transform: BoundaryTransform, random: Generator
    ) -> None:
        box, gaussian = transform.outer, self.gaussian
        steps = min(MOST_SURROGATE_STEPS, len(self.draws)) * (self.trust - LEAST_TRUST)
        for _ in range(math.floor(steps + random.random())):
            draws = gaussian.draw(max(SURROGATE_DRAWS, self.count), random)
            values = surrogate(transform.positions(gaussian.coordinates(draws, box)))
            gaussian.update(draws, values, box, shape_rate=self.trust)

    def _remember(self, positions: Array, values: Array) -> None:
        ranked = np.sort(values)
        median = float(ranked[len(ranked) // 2])
        has_gained = ranked[0] < self.best or median < self.best_median
        self.stalled_generations = 0 if has_gained else self.stalled_generations + 1
        self.best = min(self.best, float(ranked[0]))
        self.best_median = min(self.best_median, median)
        self.recent_medians = [*self.recent_medians, median][-RECENT_GENERATIONS:]
        if len(finite := ranked[np.isfinite(ranked)]):
            # A failure counts as somewhat worse than the rest, so the surrogate avoids it.
            values = np.minimum(values, finite[-1] + (finite[-1] - self.best))
            kept = points_wanted(positions.shape[1])
            self.positions = np.concatenate([self.positions, positions])[-kept:]
            self.values = np.concatenate([self.values, values])[-kept:]


def _agreement(predictions: Array, values: Array) -> float:
    """Kendall's tau, over the pairs whose values differ."""
    is_less = values[:, None] < values
    agreeing = (is_less & (predictions[:, None] < predictions)).sum()
    return float(2 * agreeing / is_less.sum() - 1) if is_less.any() else 0.0
