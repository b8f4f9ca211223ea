"""The ellipsoid within which a model is trusted."""

import math
from typing import Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from evopool_core.vector.domain.box import Array
from evopool_core.vector.domain.repair import slacks_and_slopes
from evopool_core.vector.method import Setting
from evopool_core.vector.trust_region import tuning
from evopool_core.vector.trust_region.subproblem import subspace

MOST_POINTS = 150  # of a model, whose time is cubic in them
TOO_NEAR = 1e-3  # in radii: the difference from such a call is mostly rounding


def points_wanted(setting: Setting) -> int:
    """Tell how many calls a model is fitted to."""
    dimensions = setting.box.dimensions
    ample = MOST_POINTS if setting.is_noisy else math.comb(dimensions + 2, 2) + tuning.SPARE_POINTS
    return max(min(ample, MOST_POINTS), 2 * dimensions + 2)


class Region(msgspec.Struct):
    """An ellipsoid, and what has been learnt of the function in it."""

    centre: Array
    radius: float
    axes: Array  # columns, in widths of the box for each radius
    curvature: Array  # the last model's Hessian, along the axes
    roughness: float = 0.01  # the remainder's variance at one radius, over a quadratic term's
    noise: float = 0.01  # and the noise's

    @classmethod
    def around(cls, centre: Array, radius: float) -> Self:
        return cls(centre, radius, np.eye(len(centre)), np.zeros((len(centre), len(centre))))

    def resize(self, factor: float) -> None:
        self.radius *= factor
        self.noise = min(max(self.noise / factor**4, 1e-14), 1e6)

    def follow(self, last: Self | None) -> None:
        """Start from what the model of an earlier region has learnt of roughness and noise."""
        if last:
            self.roughness = last.roughness
            self.noise = last.noise * (last.radius / self.radius) ** 4

    def reshape(self, hessian: Array, noise: float, setting: Setting) -> None:
        """Stretch a little towards the shape of a model's contours, at the same volume."""
        free = self.free_directions(setting)
        curvatures, directions = np.linalg.eigh(free.T @ hessian @ free)
        self.curvature = hessian / (abs(hessian).max() or 1.0)
        if not (largest := abs(curvatures).max(initial=0)) > 0:
            return
        logs, directions = np.log(abs(curvatures) + 1e-6 * largest + noise), free @ directions
        rate = tuning.SHAPE_RATE * math.sqrt(setting.batch) / (len(logs) / 2) ** 0.5
        stretches = np.exp(min(rate, tuning.FASTEST_SHAPE_RATE) / 2 * (logs.mean() - logs))
        change = np.eye(len(free)) + (directions * (stretches - 1)) @ directions.T
        axes = self.axes @ change
        if np.linalg.cond(axes, "fro") < tuning.MOST_STRETCH * len(axes):
            self.axes, self.curvature = axes, change @ self.curvature @ change

    def offsets(self, positions: Array, setting: Setting) -> Array:
        """Express positions in radii along the axes."""
        scaled = (positions - self.centre) / setting.box.width / self.radius
        return np.asarray(np.linalg.solve(self.axes, scaled.T).T)

    def positions(self, offsets: Array, setting: Setting) -> Array:
        return self.centre + offsets @ self.axes.T * self.radius * setting.box.width

    def neighbours(self, setting: Setting) -> tuple[NDArray[np.intp], Array]:
        """Give the archive's rows that a model is fitted to, and their offsets."""
        archive, box = setting.archive, setting.box
        offsets = self.offsets(archive.positions, setting)
        distances = np.linalg.norm(offsets, axis=1)
        is_useful = np.isfinite(archive.values) & (distances < 1e12)
        is_useful &= (archive.positions == self.centre)[:, box.is_choice].all(axis=1)
        if not setting.is_noisy:
            is_useful &= distances > TOO_NEAR
        rows = np.flatnonzero(is_useful)
        rows = rows[distances[rows].argsort(kind="stable")[: points_wanted(setting)]]
        return rows, offsets[rows]

    def free_directions(self, setting: Setting) -> Array:
        """Give a basis of the offsets that equalities, choices and coarse integers leave open."""
        is_equality = setting.constraints.on_parameters.is_equality
        normals = self.axes[setting.box.is_choice | self.is_coarse(setting)]
        if is_equality.any():
            slopes = slacks_and_slopes(self.centre, setting.constraints)[1][is_equality]
            normals = np.vstack([normals, slopes @ self.axes])
        return subspace(normals, np.zeros(len(normals)))[1]

    def is_coarse(self, setting: Setting) -> NDArray[np.bool_]:
        """Tell for which integers the region has become too small to reach the next value."""
        reach = self.radius * np.linalg.norm(self.axes, axis=1) * setting.box.width
        return np.asarray(reach < 0.7 * setting.box.grain)
