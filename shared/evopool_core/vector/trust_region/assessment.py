"""Keeps what models say of the best point up to date, whichever stage is at work."""

import math

import msgspec
import numpy as np

from evopool_core.vector.domain.box import Array
from evopool_core.vector.method import LEAST_GENERATION, Setting
from evopool_core.vector.trust_region.estimates import Estimate, Sensitivity
from evopool_core.vector.trust_region.region import Region

JACOBIAN_RADIUS, DIFFERENCE = 1e-3, 1e-5  # in widths of the box
SAME_FIT = 0.99  # of a sum of squares: a smaller gain changes nothing that the data say


class Assessment(msgspec.Struct):
    estimate: Estimate | None = None  # with noise
    calls: int = 0  # that had been made at the last estimate
    region: Region | None = None  # of this stage's last estimate
    sensitivity: Sensitivity | None = None  # with residuals
    measured_value: float = math.inf  # the sum of squares then, if it is sharp
    slope_region: Region | None = None  # of the last sensitivity, with noise

    def is_due(self, setting: Setting) -> bool:
        """With noise the models are large, and one more call among many hardly changes them."""
        new = setting.archive.count - self.calls
        return not setting.is_noisy or new >= min(self.calls // 16, LEAST_GENERATION)

    def estimate_in(self, region: Region, stage: int, setting: Setting) -> None:
        """The region is kept, and changed."""
        region.follow(self.region)
        self.calls = setting.archive.count
        estimate, self.region = Estimate.at_centre(region, stage, setting), region
        if estimate and estimate.replaces(self.estimate, setting):
            self.estimate = estimate

    def note_sensitivity(self, centre: Array | None, setting: Setting) -> None:
        """Only a trust region whose `centre` is at a known best point tells more of its slopes."""
        assert setting.best
        (position, value), radius, known = setting.best, JACOBIAN_RADIUS, self.sensitivity
        if self.estimate and self.region:
            position, radius = self.estimate.position, self.region.radius

        def is_near(other: Array) -> bool:
            return bool(abs((other - position) / setting.box.width).max() < radius)

        holds = known and (is_near(known.position) or value > SAME_FIT * self.measured_value)
        is_taught = centre is not None and is_near(centre) and not (known and known.is_sharp)
        if setting.is_noisy or is_taught or not holds:
            region = Region.around(position, radius)
            if setting.is_noisy:
                region.follow(self.slope_region)
                self.slope_region = region
            self.sensitivity = Sensitivity.at_centre(region, setting) or known
            is_sharp = self.sensitivity and self.sensitivity.is_sharp
            self.measured_value = value if is_sharp else math.inf

    def stencil(self, centre: Array, setting: Setting) -> Array:
        """Give calls that measure the slopes at `centre`, if it is the best point and needs them.

        Steps leave out the directions in which nothing is gained, which the errors depend on most.
        """
        box, best, known = setting.box, setting.best, self.sensitivity
        is_best = best is not None and (best.position == centre).all()
        if setting.is_noisy or not (is_best and known) or known.is_sharp:
            return np.empty((0, box.dimensions))
        inwards = np.where(centre - box.low < box.width / 2, 1, -1)
        moves = np.diag(inwards * np.maximum(DIFFERENCE * box.width, box.grain))
        return np.asarray(centre + moves[~box.is_choice])
