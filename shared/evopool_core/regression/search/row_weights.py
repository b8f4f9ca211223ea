"""The weights that a loss gives the sample's rows for a stage of the search."""

from typing import Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from evopool_core.regression.loss import LossName

# A byte holds a factor to a quarter of an octave, which costs a fit 1% of its precision. 0 is 0.
_FACTORS = np.append(0, 2.0 ** (np.arange(1, 256) / 4 - 12))


class RowWeights(msgspec.Struct, frozen=True):
    stage: int = 0  # errors compare only within one stage
    loss: LossName = "squared"
    codes: bytes = b""  # one for each row; none if the rows count alike

    def followed_by(self, loss: LossName, factors: NDArray[np.float64] | None) -> Self:
        codes = b""
        if factors is not None:
            nearest = np.searchsorted(_FACTORS[1:-1] * 2 ** (1 / 8), factors) + 1
            codes = np.where(factors > 0, nearest, 0).astype(np.uint8).tobytes()
        return type(self)(self.stage + 1, loss, codes)


def factors_of(codes: bytes, rows: int) -> NDArray[np.float64]:
    """Give what multiplies the residuals of the first so many rows."""
    return _FACTORS[np.frombuffer(codes[:rows], np.uint8)] if codes else np.ones(rows)
