"""What the models say around a region's centre, and the positions that they suggest."""

import numpy as np

from evopool_core.vector.domain.box import Array
from evopool_core.vector.domain.repair import slacks_and_slopes
from evopool_core.vector.method import Setting
from evopool_core.vector.trust_region import tuning
from evopool_core.vector.trust_region.model import LocalModel
from evopool_core.vector.trust_region.region import MOST_POINTS, Region
from evopool_core.vector.trust_region.subproblem import (
    Limits,
    bounded_step,
    constrained_step,
)


class Survey:
    """Its outputs are the value or the residuals, and then the slacks of the constraints."""

    def __init__(self, region: Region, centre_row: int, setting: Setting) -> None:
        self._region, self._setting, archive = region, setting, setting.archive
        self._has_residuals = bool(archive.residuals.size)
        own = archive.residuals if self._has_residuals else archive.values[:, None]
        self._own_count, outputs = own.shape[1], np.column_stack([own, archive.slacks])
        self.rows, self.offsets = region.neighbours(setting)
        is_large = setting.is_noisy and len(self.rows) >= MOST_POINTS
        self._model = LocalModel(
            region,
            self.offsets,
            (outputs[self.rows] - outputs[centre_row]).clip(-1e300, 1e300),
            is_noisy=setting.is_noisy,
            pooled=self._own_count,
            keeps_prior=is_large and setting.batch == 1 and archive.count % tuning.PRIOR_CALLS > 0,
        )
        self._observed = outputs[centre_row]
        self._at_centre = self._observed + self._model.constants
        self._jacobian = self._model.gradients[: self._own_count]
        mix, residuals = np.zeros(outputs.shape[1]), self._at_centre[: self._own_count]
        mix[: self._own_count] = 2 * residuals if self._has_residuals else 1
        self.gradient: Array = mix @ self._model.gradients
        self.hessian = self._model.hessian(mix)
        self.noise = float(np.linalg.norm(mix * self._model.noise_deviations)) * setting.is_noisy
        if self._has_residuals:
            self._bending = self.hessian
            self.hessian = 2 * self._jacobian.T @ self._jacobian
        self.slack_scales = np.linalg.norm(self._model.gradients[self._own_count :], axis=1)
        self.slack_scales[self.slack_scales == 0] = 1

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.hessian).all() and np.isfinite(self._model.gradients).all())

    def predict(self, offsets: Array) -> tuple[Array, Array]:
        """Give the values and the slacks."""
        outputs = self._observed + self._model(offsets)
        own = outputs[:, : self._own_count]
        values = (own * own).sum(axis=1) if self._has_residuals else own[:, 0]
        return values, outputs[:, self._own_count :]

    def best_position(self, reach: float) -> Array:
        """Minimise the model within so many radii. Integers are rounded, and the rest follows."""
        region, box = self._region, self._setting.box
        inset = box.grain / 2
        low, high = (
            (end - region.centre) / box.width for end in (box.low + inset, box.high - inset)
        )
        limits = Limits(reach * region.radius * region.axes, low, high)
        limits = limits.holding(box.is_choice, np.zeros_like(low))
        position = region.positions(reach * self._step(limits, reach), self._setting)
        if (is_integer := box.grain > 0).any():
            limits = limits.holding(is_integer, (box.snap(position) - region.centre) / box.width)
            rest = region.positions(reach * self._step(limits, reach), self._setting)
            position = np.where(is_integer, position, rest)
        # Rounding must not leave it a hair from a bound, where the next step would not be held.
        hair = 1e-9 * np.minimum(abs(position - region.centre), box.width)
        for end in (box.low, box.high):
            position = np.where(abs(position - end) <= hair, end, position)
        return self._setting.repaired(position)

    def _step(self, limits: Limits, reach: float) -> Array:
        gradient, hessian = reach * self.gradient, reach**2 * self.hessian
        if self._setting.constraints:
            return self._constrained_step(gradient, hessian, limits, reach)
        steps = [bounded_step(gradient, hessian, limits)]
        if not self._has_residuals:
            return steps[0]
        # The model chooses among Gauss-Newton's step, its corrections and Newton's.
        for _ in range(tuning.CORRECTIONS):
            offset = reach * steps[-1]
            bent = self._observed + self._model(offset[None])[0] - self._jacobian @ offset
            steps.append(bounded_step(2 * reach * bent @ self._jacobian, hessian, limits))
        steps.append(bounded_step(gradient, hessian + reach**2 * self._bending, limits))
        values = self.predict(reach * np.array(steps))[0]
        return steps[int(np.nan_to_num(values, nan=np.inf).argmin())]

    def _constrained_step(
        self, gradient: Array, hessian: Array, limits: Limits, reach: float
    ) -> Array:
        region, setting, first = self._region, self._setting, self._own_count
        groups = setting.constraints.on_outputs, setting.constraints.on_parameters
        count, dimensions, scales = len(groups[0]), len(gradient), reach * self.slack_scales
        levels = self._at_centre[first:] / scales + tuning.MARGIN * ~groups[0].is_equality
        slopes = reach * self._model.gradients[first:] / scales[:, None]
        mixes = np.eye(count, first + count, first) * reach**2 / scales[:, None]
        bends = np.reshape(list(map(self._model.hessian, mixes)), (count, dimensions, dimensions))
        lengths = np.linalg.norm(
            slacks_and_slopes(region.centre, setting.constraints)[1] @ limits.moves, axis=1
        )
        lengths[lengths == 0] = 1

        def constraints(step: Array) -> tuple[Array, Array]:
            bent = bends @ step
            modelled = levels + (slopes + bent / 2) @ step, slopes + bent
            if not groups[1]:
                return modelled
            position = region.positions(reach * step, setting)
            slacks, exact = slacks_and_slopes(position, setting.constraints)
            exact = exact @ limits.moves / lengths[:, None]
            return np.append(modelled[0], slacks / lengths), np.vstack([modelled[1], exact])

        is_equality = np.append(groups[0].is_equality, groups[1].is_equality)
        return constrained_step(gradient, hessian, limits, constraints, is_equality)
