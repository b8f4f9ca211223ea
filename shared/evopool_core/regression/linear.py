"""The linear model that every result stands beside."""

import numpy as np
from numpy.typing import NDArray

from evopool_core.regression.observations import Rows
from evopool_core.regression.sample import root_mean_square, spread

CHUNK_CELLS = 2**18
_RIDGE = 1e-10  # only so that duplicate columns, or more columns than rows, have a solution


class LinearModel:
    def __init__(self, rows: Rows) -> None:
        self._centre, self._mean = rows.inputs.mean(axis=0), rows.target.mean()
        scales = np.array([spread(column) or np.inf for column in rows.inputs.T])
        inputs, target = (rows.inputs - self._centre) / scales, rows.target - self._mean
        if inputs.shape[0] >= inputs.shape[1]:
            self._slopes = _solve(inputs.T @ inputs, inputs.T @ target) / scales
        else:
            self._slopes = inputs.T @ _solve(inputs @ inputs.T, target) / scales

    def rmse(self, rows: Rows) -> float:
        residuals = rows.target - self._mean
        step = max(CHUNK_CELLS // len(self._slopes), 1)
        for start in range(0, len(residuals), step):
            chunk = slice(start, start + step)
            residuals[chunk] -= (rows.inputs[chunk] - self._centre) @ self._slopes
        return root_mean_square(residuals)


def _solve(gram: NDArray[np.float64], given: NDArray[np.float64]) -> NDArray[np.floating]:
    ridge = _RIDGE * max(gram.diagonal().max(), 1)
    return np.linalg.solve(gram + ridge * np.eye(len(gram)), given)
