"""The numbers that a search is given."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Rows:
    """Finite float64 numbers in the user's units: `inputs[row, column]` and `target[row]`."""

    inputs: NDArray[np.float64]
    target: NDArray[np.float64]


@dataclass(frozen=True)
class Observations:
    """At least two training rows. Test rows play no part in the search or the choice."""

    names: tuple[str, ...]  # the columns' distinct identifiers, as formulas print them
    train: Rows
    test: Rows | None = None
