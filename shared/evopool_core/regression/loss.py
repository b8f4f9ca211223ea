"""The losses. Each is a model of the noise, and is minimised by reweighted least squares."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

LossName = Literal["squared", "relative", "robust", "poisson"]


@dataclass(frozen=True)
class Loss:
    """A row's deviance is its squared residual over the squared size of its noise."""

    name: LossName
    # That size, but for a common factor, from the true values and a floor on their magnitudes.
    noise_size: Callable[[Any, Any], Any]
    finding: str  # says that the data have such noise; {percent} is the common factor
    minimised: str
    sets_aside: bool = False  # whether a few rows may be wild, and then count for nothing

    @property
    def is_uniform(self) -> bool:
        return self.noise_size is _uniform


def _uniform(values: Any, floor: Any) -> Any:
    return np.ones_like(values + floor)


SQUARED = Loss("squared", _uniform, "No uneven noise stands out", "squared errors")
ROBUST = Loss("robust", _uniform, "Most rows have even noise", "their squared errors", True)
RELATIVE = Loss(
    "relative", np.hypot, "The noise is about {percent}% of the value", "relative errors"
)
POISSON = Loss(
    "poisson",
    lambda values, floor: np.sqrt(np.hypot(values, floor)),
    "The noise grows as the root of the value, as it does in counts",
    "Poisson deviances",
)
LOSSES: dict[str, Loss] = {loss.name: loss for loss in (SQUARED, RELATIVE, ROBUST, POISSON)}
