"""Keeps what models say of the best point up to date, whichever stage is at work."""

import msgspec

from evopool_core.vector.domain.box import Array
from evopool_core.vector.method import Setting
from evopool_core.vector.trust_region.estimates import Estimate, Sensitivity
from evopool_core.vector.trust_region.region import Region

JACOBIAN_RADIUS = 1e-3  # in widths of the box


class Assessment(msgspec.Struct):
    estimate: Estimate | None = None  # with noise
    region: Region | None = None  # of this stage's last estimate
    sensitivity: Sensitivity | None = None  # with residuals

    def estimate_in(self, region: Region, stage: int, setting: Setting) -> None:
        """The region is kept, and changed."""
        if last := self.region:
            region.roughness = last.roughness
            region.noise = last.noise * (last.radius / region.radius) ** 4
        estimate, self.region = Estimate.at_centre(region, stage, setting), region
        if estimate and estimate.replaces(self.estimate):
            self.estimate = estimate

    def note_sensitivity(self, centre: Array | None, setting: Setting) -> None:
        """Only a trust region whose `centre` is at a known best point tells more of its slopes."""
        assert setting.best
        position, radius, known = setting.best.position, JACOBIAN_RADIUS, self.sensitivity
        if self.estimate and self.region:
            position, radius = self.estimate.position, self.region.radius

        def is_near(other: Array) -> bool:
            return bool(abs((other - position) / setting.box.width).max() < radius)

        if not (known and is_near(known.position)) or (centre is not None and is_near(centre)):
            self.sensitivity = Sensitivity.at(position, radius, setting) or known
