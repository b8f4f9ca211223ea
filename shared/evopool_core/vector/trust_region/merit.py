"""One number by which a trust region compares calls, whether or not they meet the constraints."""

import msgspec
import numpy as np

from evopool_core.vector.domain.box import Array
from evopool_core.vector.method import Setting
from evopool_core.vector.trust_region import tuning
from evopool_core.vector.trust_region.survey import Survey


class Merit(msgspec.Struct):
    """The value, plus a penalty on the distance to the constraints on outputs."""

    distances: Array | None = None  # for each unit of a constraint's slack
    penalty: float = 0.0

    def __call__(self, values: Array, slacks: Array, setting: Setting) -> Array:
        return values + self.penalty * self._violations(slacks, setting)

    def of_archive(self, setting: Setting) -> Array:
        archive, constraints = setting.archive, setting.constraints
        merits = self(archive.values, archive.slacks, setting)
        if constraints.on_parameters:  # a call that was told may break them
            merits[(archive.violations > 0) & ~constraints.allow(archive.positions)] = np.inf
        return np.where(np.isnan(merits), np.inf, merits)

    def rescale(self, survey: Survey, radius: float) -> None:
        if len(survey.slack_scales):
            self.distances = radius / survey.slack_scales
            least = tuning.PENALTY_SLOPES * (float(np.linalg.norm(survey.gradient)) / radius)
            self.penalty = max(tuning.PENALTY_DECAY * self.penalty, least) or 1.0

    def favour(self, values: Array, slacks: Array, setting: Setting) -> None:
        """As in COBYLA, make a step from the first row to the second a gain if it mends."""
        before, after = self._violations(slacks, setting)
        if before > after:
            self.penalty = max(self.penalty, 2 * (values[1] - values[0]) / (before - after))

    def _violations(self, slacks: Array, setting: Setting) -> Array:
        if self.distances is None:
            return np.zeros(len(slacks))
        is_equality = setting.constraints.on_outputs.is_equality
        return np.where(is_equality, abs(slacks), np.maximum(slacks, 0)) @ self.distances
