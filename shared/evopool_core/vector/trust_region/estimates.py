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

SHARP = 0.03  # in radii: from so near a call, the curvature hardly spoils a slope
SINGULAR = 1e6  # a variance that other parameters inflate so much is beyond the model's accuracy
ENTANGLED = 0.995  # the correlation of two estimates
# Standard errors in widths of the box: with the first such a correlation matters, and with the
# second the data say nothing.
LOOSE, UNLIMITED = 0.1, 100.0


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

    def replaces(self, other: Self | None, setting: Setting) -> bool:
        """The least of many estimates would be a lucky one, so one from elsewhere must be clear."""
        if other is None:
            return True
        margin = 2 * math.hypot(self.error, other.error)
        is_alike = (self.position == other.position)[setting.box.is_choice].all()
        if self.stage == other.stage and is_alike:
            return self.value < other.value + 2 * margin
        return self.value < other.value - margin


class Sensitivity(msgspec.Struct, frozen=True):
    """How the residuals change with the parameters, at the best position."""

    position: Array
    root: Array  # of JᵀJ, in widths of the box
    residuals: int
    is_sharp: bool  # very near calls have shown every direction

    @classmethod
    def at_centre(cls, region: Region, setting: Setting) -> Self | None:
        archive, position = setting.archive, region.centre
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
        lengths = np.linalg.norm(offsets, axis=1)
        near = (offsets / lengths[:, None])[(lengths > 0) & (lengths < SHARP)][
            :, setting.box.grain == 0
        ]
        spread = np.linalg.eigvalsh(near.T @ near).min(initial=1)
        # A call that moved one parameter alone, and changed nothing, shows more than a model can.
        is_in_vain = ((offsets != 0).sum(axis=1) == 1) & ~targets.any(axis=1)
        jacobian = model.gradients / region.radius * ~offsets[is_in_vain].any(axis=0)
        root = np.asarray(np.linalg.qr(jacobian, "r"))
        return cls(position, root, count, bool(spread > tuning.LEAST_SPREAD))

    @np.errstate(all="ignore")
    def errors(self, value: float, free: np.ndarray) -> tuple[Array, list[list[int]]]:
        """Give standard errors in widths of the box, and the groups that cannot be told apart.

        A group of one is a parameter that changes no residual.
        """
        root, places = self.root[:, free], np.flatnonzero(free)
        freedom, lengths = self.residuals - len(places), np.linalg.norm(root, axis=0)
        variance = value / max(freedom, 1)
        # Such a column is mostly the model's own error, and would inflate the others' variances.
        is_idle = lengths <= max(1e-7 * lengths.max(), math.sqrt(variance) / UNLIMITED)
        scaled = np.where(is_idle, 0, root / lengths)
        inverse = np.linalg.inv(scaled.T @ scaled + 1e-12 * np.eye(len(places)))
        inflations, errors = inverse.diagonal(), np.full(len(free), np.nan)
        own = np.sqrt(variance * inflations) / lengths
        # A direction that is singular but for the model's error must not blur the others.
        resolved = np.linalg.pinv(scaled.T @ scaled, 0.01 / SINGULAR, hermitian=True).diagonal()
        is_unlimited = (inflations > SINGULAR) | (own > UNLIMITED)
        limited = np.sqrt(variance * resolved) / lengths
        errors[free] = np.where(is_unlimited | (freedom <= 0), np.inf, limited)
        correlations = abs(inverse) / np.sqrt(np.outer(inflations, inflations))
        is_loose, is_singular = own > LOOSE, is_unlimited & ~is_idle
        are_tied = (correlations > ENTANGLED) & np.outer(is_loose, is_loose) & (freedom > 0)
        are_tied |= (correlations > 0.1) & np.outer(is_singular, is_singular)
        groups = {tuple(places[row].tolist()) for row in are_tied if row.sum() > 1}
        widest = [group for group in groups if not any(set(group) < set(g) for g in groups)]
        return errors, [*map(list, sorted(widest)), *([int(place)] for place in places[is_idle])]
