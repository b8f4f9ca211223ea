"""What models say of the best point: its true value under noise, and how well data fix it."""

import math
from typing import Self

import msgspec
import numpy as np

from evopool_core.vector.domain.box import Array
from evopool_core.vector.method import Setting
from evopool_core.vector.trust_region import tuning
from evopool_core.vector.trust_region.model import LocalModel
from evopool_core.vector.trust_region.region import Region

SINGULAR = 1e6  # a variance that other parameters inflate so much is beyond the model's accuracy
ENTANGLED = 0.995  # the correlation of two estimates
LOOSE = 0.1  # a standard error, in widths of the box, with which such a correlation matters


class Estimate(msgspec.Struct, frozen=True):
    """Of the true value at a position that has been called."""

    position: Array
    value: float
    error: float
    noise: float  # the deviation of one call
    stage: int  # which has found it

    @classmethod
    def at_centre(cls, region: Region, stage: int, setting: Setting) -> Self | None:
        """The region moves to the feasible call that its model likes best."""
        archive, (rows, offsets) = setting.archive, region.neighbours(setting)
        if len(rows) < 2:
            return None
        level = float(np.median(archive.values[rows[:5]]))
        targets, lengths = archive.values[rows, None] - level, np.linalg.norm(offsets, axis=1)
        smoothed = LocalModel(region, offsets, targets, is_noisy=True)(offsets)[:, 0]
        best = np.lexsort((smoothed, lengths > max(0.5, lengths.min()), archive.violations[rows]))[
            0
        ]
        if archive.violations[rows[best]] > 0:
            return None
        region.centre = archive.positions[rows[best]]
        model = LocalModel(
            region, offsets - offsets[best], targets, is_noisy=True, texture=tuning.TEXTURE
        )
        value, error = level + float(model.constants[0]), model.centre_error()
        noise = float(model.noise_deviations[0])
        is_sound = math.isfinite(value) and math.isfinite(error)
        return cls(region.centre, value, error, noise, stage) if is_sound else None

    def replaces(self, other: Self | None) -> bool:
        """The least of many estimates would be a lucky one, so another stage's must be clear."""
        if other is None:
            return True
        margin = 2 * math.hypot(self.error, other.error)
        if self.stage == other.stage:
            return self.value < other.value + 2 * margin
        return self.value < other.value - margin


class Sensitivity(msgspec.Struct, frozen=True):
    """How the residuals change with the parameters, at the best position."""

    position: Array
    root: Array  # of JᵀJ, in widths of the box
    residuals: int

    @classmethod
    def at(cls, position: Array, radius: float, setting: Setting) -> Self | None:
        archive, region = setting.archive, Region.around(position, radius)
        rows, offsets = region.neighbours(setting)
        own = np.flatnonzero((archive.positions == position).all(axis=1))
        if not len(own) or len(rows) < (~setting.box.is_choice).sum():
            return None
        targets, count = (
            archive.residuals[rows] - archive.residuals[own[0]],
            archive.residuals.shape[1],
        )
        model = LocalModel(region, offsets, targets, is_noisy=setting.is_noisy, pooled=count)
        if not np.isfinite(model.gradients).all():
            return None
        return cls(position, np.asarray(np.linalg.qr(model.gradients / radius, "r")), count)

    @np.errstate(all="ignore")
    def errors(self, value: float, free: np.ndarray) -> tuple[Array, list[list[int]]]:
        """Give standard errors in widths of the box, and the groups that cannot be told apart.

        A group of one is a parameter that changes no residual.
        """
        root, places = self.root[:, free], np.flatnonzero(free)
        lengths = np.linalg.norm(root, axis=0)
        is_idle = lengths <= 1e-7 * lengths.max()
        scaled = np.where(is_idle, 0, root / lengths)
        inverse = np.linalg.inv(scaled.T @ scaled + 1e-12 * np.eye(len(places)))
        inflations = inverse.diagonal()
        freedom = self.residuals - len(places)
        variance = value / freedom if freedom > 0 else math.inf
        errors = np.full(len(free), np.nan)
        errors[free] = np.where(
            inflations > SINGULAR, np.inf, np.sqrt(variance * inflations) / lengths
        )
        correlations = abs(inverse) / np.sqrt(np.outer(inflations, inflations))
        is_loose, is_singular = errors[free] > LOOSE, (inflations > SINGULAR) & ~is_idle
        are_tied = (correlations > ENTANGLED) & np.outer(is_loose, is_loose) & (freedom > 0)
        are_tied |= (correlations > 0.1) & np.outer(is_singular, is_singular)
        groups = {tuple(places[row].tolist()) for row in are_tied if row.sum() > 1}
        widest = [group for group in groups if not any(set(group) < set(g) for g in groups)]
        return errors, [*map(list, sorted(widest)), *([int(place)] for place in places[is_idle])]
