"""Finds out whether an objective is noisy, from calls at the same point."""

import math
from collections.abc import Iterable

import msgspec
import numpy as np

from evopool_core.vector.archive import Observation
from evopool_core.vector.method import LEAST_GENERATION

# Values that differ by less than this share of their size differ only by rounding.
ROUNDING, SINGLE_ROUNDING = 1e-9, 1e-6
CANCELLATION = 1e-13  # of the objective's usual size, which is what is left of a value near 0


def differ(one: float, other: float, usual_size: float = 0.0) -> bool:
    """Tell whether two values of one point differ by more than rounding."""
    with np.errstate(over="ignore"):
        is_single = all(float(np.float32(value)) == value for value in (one, other))
    share = SINGLE_ROUNDING if is_single else ROUNDING
    return not math.isclose(one, other, rel_tol=share, abs_tol=CANCELLATION * usual_size)


class NoiseCheck(msgspec.Struct):
    is_noisy: bool = False
    is_pending: bool = False  # a good point is yet to be called again
    candidate: Observation | None = None  # which is this one, since a known call may be rounded
    calls: int = 0  # that it was chosen from

    def consider(self, asked: list[Observation]) -> None:
        if self.is_pending:
            self.calls += len(asked)
            candidates = filter(None, [self.candidate, *asked])
            self.candidate = min(candidates, key=lambda call: call.rank, default=None)

    def hasten(self) -> None:
        self.calls += LEAST_GENERATION

    def due(self, dimensions: int) -> Observation | None:
        """Give the call to repeat, once the first ones have found a good point."""
        is_due = self.is_pending and self.calls > min(dimensions, LEAST_GENERATION - 1)
        return self.candidate if is_due and self.candidate and self.candidate.is_finite else None

    def compare(self, value: float, earlier: Iterable[float], usual_size: float) -> None:
        """A call that has failed is no evidence of noise."""
        self.is_pending, finite = False, (each for each in earlier if each < math.inf)
        self.is_noisy |= value < math.inf and any(differ(e, value, usual_size) for e in finite)
