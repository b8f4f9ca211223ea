"""Rows that score a formula by a typed loss."""

import math
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar

import numpy as np
from msgspec import structs

from evopool_core.errors import InputError, option
from evopool_core.formula.definitions import differentiate
from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.expression import Expression
from evopool_core.kernel.typed.steps import loss_step
from evopool_core.regression.data.observations import Observations, Rows, Values
from evopool_core.regression.typed_loss import Deviance, TypedLoss

PROBED_ROWS, ZOOMS, ZOOM_POINTS = 4096, 6, 17
NUDGE = 1e-12  # of the target's spread: a loss such as p - y*log(p) has no value at y = p = 0
HIT = 1e-6
FLOAT32_RANGE = 1e30


@dataclass(frozen=True, kw_only=True)
class LossRows(Rows):
    """An error is in the target's units: that of the best constant is the target's spread."""

    deviance: Deviance
    constant: float
    constant_error: float
    is_squared: ClassVar[bool] = False

    @np.errstate(all="ignore")
    def error(self, values: Values) -> float:
        if self._is_hit(values):
            return super().error(values)
        mean = abs(float(self.mean(self.deviances_at(self.target, values))))
        return self.constant_error * mean ** (1 / self.deviance.power) if mean < np.inf else np.inf

    @np.errstate(all="ignore")
    def linearised(self, values: Values) -> tuple[Values, Values]:
        if self._is_hit(values):
            return super().linearised(values)
        losses, slopes = self.deviances(values)
        usual, power = np.abs(self.mean(losses))[..., None] + 1e-300, self.deviance.power
        residuals, factors = loss_step(np, self.target - values, losses, -slopes, usual)
        # With this, a step promises its gain in the square of `error`.
        scale = self.constant_error * math.sqrt(2 / power) * usual ** (1 / power - 0.5)
        return self.weighted(scale * residuals), self.weighted(scale * factors)

    @np.errstate(all="ignore")
    def error_factors(self, reduced: Values, scale: Values) -> Values:
        """This is exact if the loss grows as a power of the target's unit, as a quantile's does."""
        nearby = reduced + (np.abs(reduced) + np.median(np.abs(reduced))) / 10
        ratios = self.deviances_at(scale * reduced, scale * nearby) / self.deviances_at(
            reduced, nearby
        )
        usual = np.abs(scale) ** self.deviance.power
        return np.sqrt(np.where((ratios > 0) & (ratios < np.inf), ratios, usual))

    def deviances_at(self, target: Values, values: Values) -> Values:
        return np.asarray(differentiate(np, self.deviance.expression, (target, values))[0])

    def _is_hit(self, values: Values) -> bool:
        """So near an exact fit, a loss has only rounding errors, and least squares take over."""
        sizes = np.abs(self.target).clip(HIT * self.constant_error, self.constant_error)
        return bool((np.abs(values - self.target) <= HIT * sizes).all())

    def deviances(self, values: Any) -> tuple[Values, Values]:
        """Give each row's, and its slope in the prediction."""
        losses, slopes = differentiate(np, self.deviance.expression, (self.target, values), (1,))
        return losses, np.broadcast_to(slopes[1], losses.shape)

    @np.errstate(all="ignore")
    def loss(self, values: Values) -> float:
        mean = float(self.mean(self.deviance.loss.values(self.target, values)))
        return mean if math.isfinite(mean) else math.inf

    @property
    def best_constant(self) -> float:
        return self.constant


@np.errstate(all="ignore")
def under_loss(
    data: Observations, sample: Rows, loss: TypedLoss, defined: tuple[str, ...]
) -> tuple[Observations, Rows]:
    """Give the same rows, scored by this loss. Refuse a loss that no formula could minimise."""
    spread, few = sample.spread or abs(sample.target[0]) or 1.0, sample.first(PROBED_ROWS)
    least = loss.values(data.train.target, data.train.target)
    deviance = Deviance(loss.text, defined, None if (least == 0).all() else NUDGE * spread)
    _check(loss, data.train, few, spread)

    def mean_at(predicted: Any) -> Any:
        return few.mean(differentiate(np, deviance.expression, (few.target, predicted))[0])

    tried = np.quantile(few.target, np.linspace(0, 1, ZOOM_POINTS))
    for _ in range(ZOOMS):
        best = int(np.argmin(np.nan_to_num(mean_at(tried[:, None]), nan=np.inf)))
        constant, ends = float(tried[best]), tried[max(best - 1, 0) : best + 2]
        tried = np.union1d(np.linspace(ends[0], ends[-1], ZOOM_POINTS - 1), constant)
    unit = float(mean_at(constant)) if few.spread else 1.0
    if not 1 / FLOAT32_RANGE < unit < FLOAT32_RANGE:
        raise InputError(
            f"{option('loss', loss.text)} comes to {unit:.3g} for the best constant, which leaves "
            "no fit to find: rescale the target, or mend the loss"
        )
    nearer, further = (mean_at(few.target + k * (constant - few.target)) for k in (1 / 8, 1 / 4))
    power = np.round(4 * np.log2(further / nearer)) / 4 if nearer > 0 else 1.0
    deviance = structs.replace(deviance, unit=unit, power=float(np.clip(power, 1, 4)))

    def scored(rows: Rows) -> Rows:
        own = {field.name: getattr(rows, field.name) for field in fields(Rows)}
        return LossRows(**own, deviance=deviance, constant=constant, constant_error=spread)

    both = replace(data, train=scored(data.train), test=data.test and scored(data.test))
    return both, scored(sample)


def loss_sentence(loss: TypedLoss, chosen: Expression, data: Observations) -> str:
    if loss.quantile is None:
        return f"The mean of {' '.join(loss.text.split())} was minimised."
    scored = data.test or data.train
    share = np.average(scored.target <= evaluate(chosen, scored.inputs), weights=scored.weights)
    return (
        f"It aims at the {loss.quantile:g} quantile, and {share:.0%} of the "
        f"{'held-back' if data.test else 'fitted'} rows lie at or below it."
    )


def _check(loss: TypedLoss, train: Rows, few: Rows, spread: float) -> None:
    name = option("loss", loss.text)
    is_defined = np.isfinite(loss.values(train.target, train.target + NUDGE * spread))
    if not is_defined.all():
        raise InputError(f"{name} is undefined where y is {train.target[is_defined.argmin()]:g}")
    target, shares = few.target, np.array([[-1], [-0.1], [0.1], [1]])
    least = loss.values(target, target + NUDGE * spread)
    others = target + shares * spread
    gains = least - loss.values(target, others)
    if (is_lower := gains > 1e-3 * np.nanmedian(np.abs(gains)) + 1e-9 * np.abs(least)).any():
        probe, row = np.argwhere(is_lower)[0]
        raise InputError(
            f"a loss must be least where p equals y, but for y = {target[row]:.4g}, {name} is "
            f"lower at p = {others[probe, row]:.4g}"
        )
