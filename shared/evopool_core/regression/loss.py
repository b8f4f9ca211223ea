"""The losses. Each is a model of the noise, and is minimised by reweighted least squares."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

LossName = Literal["squared", "relative", "robust", "poisson"]


@dataclass(frozen=True)
class Loss:
    """Its functions also take a floor: a magnitude below which the noise shrinks no further."""

    name: LossName
    noise_size: Callable[[Any, Any], Any]  # at the true values, but for a common factor
    # Of measured and predicted values: twice the integral of (measured - t)/noise_size(t)**2.
    deviance: Callable[[Any, Any, Any], Any]
    finding: str  # says that the data have such noise; {percent} is the common factor
    minimised: str
    sets_aside: bool = False  # whether a few rows may be wild, and then count for nothing

    @property
    def is_uniform(self) -> bool:
        return self.noise_size is _uniform

    @np.errstate(all="ignore")
    def misses(self, measured: Any, predicted: Any, floor: Any) -> Any:
        """Give the roots of the deviances. A small one is the residual over the noise's size."""
        plain = np.abs(measured - predicted) / self.noise_size(predicted, floor)
        if self.is_uniform:
            return plain
        is_small = np.abs(measured - predicted) < 1e-4 * np.hypot(predicted, floor)
        return np.where(is_small, plain, np.sqrt(self.deviance(measured, predicted, floor)))


def _uniform(values: Any, floor: Any) -> Any:
    return np.ones_like(values + floor)


def _squared_deviance(measured: Any, predicted: Any, floor: Any) -> Any:
    return (measured - predicted) ** 2


def _relative_deviance(measured: Any, predicted: Any, floor: Any) -> Any:
    y, p = measured / floor, predicted / floor
    return 2 * (y * np.arctan2(y - p, 1 + y * p) - np.log(np.hypot(y, 1) / np.hypot(p, 1)))


def _poisson_deviance(measured: Any, predicted: Any, floor: Any) -> Any:
    y, p = measured / floor, predicted / floor
    return 2 * floor * (y * (np.arcsinh(y) - np.arcsinh(p)) - np.hypot(y, 1) + np.hypot(p, 1))


SQUARED = Loss(
    "squared", _uniform, _squared_deviance, "No uneven noise stands out", "squared errors"
)
ROBUST = Loss(
    "robust", _uniform, _squared_deviance, "Most rows have even noise", "their squared errors", True
)
RELATIVE = Loss(
    "relative",
    np.hypot,
    _relative_deviance,
    "The noise is about {percent}% of the value",
    "relative errors",
)
POISSON = Loss(
    "poisson",
    lambda values, floor: np.sqrt(np.hypot(values, floor)),
    _poisson_deviance,
    "The noise grows as the root of the value, as it does in counts",
    "Poisson deviances",
)
LOSSES: dict[str, Loss] = {loss.name: loss for loss in (SQUARED, RELATIVE, ROBUST, POISSON)}
