"""Linear models: the one that every result stands beside, and short ones to choose from."""

from collections.abc import Iterator
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from evopool_core.formula.expression import Column, Expression, Number, call
from evopool_core.regression.data.observations import Rows, spread

CHUNK_CELLS = 2**18
MOST_STEPWISE_TERMS = 12
_RIDGE = 1e-10  # only so that duplicate columns, or more columns than rows, have a solution


class LinearModel:
    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._centre, self._mean = rows.mean(rows.inputs.T), float(rows.mean(rows.target))
        self._scales = np.array([spread(column) or np.inf for column in rows.inputs.T])
        columns, target = self._standardised()
        if len(columns) <= len(target):
            self._slopes = _solve(columns @ columns.T, columns @ target) / self._scales
        else:
            self._slopes = columns @ _solve(columns.T @ columns, target) / self._scales

    def rmse(self, rows: Rows) -> float:
        residuals = rows.target - self._mean
        step = max(CHUNK_CELLS // len(self._slopes), 1)
        for start in range(0, len(residuals), step):
            chunk = slice(start, start + step)
            residuals[chunk] -= (rows.inputs[chunk] - self._centre) @ self._slopes
        return rows.rmse(residuals)

    def stepwise(self) -> Iterator[Expression]:
        """Yield models of 1, 2, ... columns, each adding the column that helps most.

        These can become the result, so the sums use einsum: BLAS rounds by its number of threads.
        """
        columns, target = self._standardised()
        novel, used = columns.copy(), []
        for _ in range(min(MOST_STEPWISE_TERMS, len(target) - 2)):
            lengths = np.einsum("cr,cr->c", novel, novel)
            lengths[lengths < 1e-8 * len(target)] = np.inf
            best = int(np.argmax(np.abs(np.einsum("cr,r->c", novel, target)) / np.sqrt(lengths)))
            if lengths[best] == np.inf:
                return
            novel -= np.outer(np.einsum("cr,r->c", novel, novel[best]) / lengths[best], novel[best])
            used.append(best)
            gram = np.einsum("ar,br->ab", columns[used], columns[used])
            slopes = _solve(gram, np.einsum("cr,r->c", columns[used], target)) / self._scales[used]
            offset: Expression = Number.of(self._mean - float((slopes * self._centre[used]).sum()))
            terms = (call("*", Number.of(s), Column(c)) for s, c in zip(slopes, used, strict=True))
            yield reduce(lambda total, term: call("+", total, term), terms, offset)

    def _standardised(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        rows = self._rows
        columns = ((rows.inputs - self._centre) / self._scales).T
        return rows.weighted(columns), rows.weighted(rows.target - self._mean)


def _solve(gram: NDArray[np.float64], given: NDArray[np.float64]) -> NDArray[np.floating]:
    ridge = _RIDGE * max(gram.diagonal().max(), 1)
    return np.linalg.solve(gram + ridge * np.eye(len(gram)), given)
