"""Linear least squares: the model that every result stands beside, and stepwise ones."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from evopool_core.regression import tuning
from evopool_core.regression.data.observations import Rows, spread

Line = tuple[float, dict[int, float]]  # an offset, and the slopes by column
CHUNK_CELLS = 2**18
_RIDGE = 1e-10  # only so that duplicate columns, or more columns than rows, have a solution


class LinearModel:
    def __init__(self, rows: Rows) -> None:
        self.centre, self.mean = rows.mean(rows.inputs.T), float(rows.mean(rows.target))
        self.scales = np.array([spread(column) or np.inf for column in rows.inputs.T])
        self._rows = rows

    def standardised(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        rows = self._rows
        columns = ((rows.inputs - self.centre) / self.scales).T
        return rows.weighted(columns), rows.weighted(rows.target - self.mean)

    def errors(self, *tables: Rows | None) -> list[tuple[float | None, ...]]:
        """Give the RMSE on each table, and then the typical percent on each."""
        errors = (self._errors(rows) if rows else (None, None) for rows in tables)
        return list(zip(*errors, strict=True))

    def residuals(self, rows: Rows) -> NDArray[np.float64]:
        residuals, slopes = rows.target - self.mean, self._slopes
        step = max(CHUNK_CELLS // len(slopes), 1)
        for start in range(0, len(residuals), step):
            chunk = slice(start, start + step)
            residuals[chunk] -= (rows.inputs[chunk] - self.centre) @ slopes
        return residuals

    @cached_property
    def _slopes(self) -> NDArray[np.floating]:
        """Fit all columns."""
        columns, target = self.standardised()
        if len(columns) <= len(target):
            slopes = _solve(columns @ columns.T, columns @ target)
        else:
            slopes = columns @ _solve(columns.T @ columns, target)
        return np.asarray(slopes / self.scales)

    def _errors(self, rows: Rows) -> tuple[float, float]:
        residuals = self.residuals(rows)
        return rows.rmse(residuals), rows.percent(residuals)


def stepwise(rows: Rows, most_terms: int = tuning.MOST_LINEAR_TERMS) -> Iterator[Line]:
    """Yield models of 1, 2, ... columns, each adding the column that helps most, while one does.

    These can become the result, so the sums use einsum: BLAS rounds by its number of threads.
    """
    model = LinearModel(rows)
    novel, residuals = model.standardised()
    unit = np.abs(residuals).max() or 1.0
    novel, residuals = np.ascontiguousarray(novel), residuals / unit
    least = 1e-8 * np.einsum("cr,cr->c", novel, novel)
    # Gram-Schmidt: `recipes[c]` writes what is left of column c in the columns that are used.
    recipes, slopes = np.zeros((len(novel), most_terms)), np.zeros(most_terms)
    used: list[int] = []
    for step in range(min(most_terms, len(residuals) - 2)):
        lengths = np.einsum("cr,cr->c", novel, novel)
        lengths[lengths <= least] = np.inf
        gains = np.einsum("cr,r->c", novel, residuals) / lengths
        best = int(np.argmax(gains**2 * np.where(gains, lengths, 0)))
        if not gains[best] or (step and gains[best] ** 2 * lengths[best] < np.mean(residuals**2)):
            return
        used.append(best)
        recipes[best, step] = 1
        slopes += gains[best] * recipes[best]
        residuals = residuals - gains[best] * novel[best]
        overlaps = np.einsum("cr,r->c", novel, novel[best]) / lengths[best]
        novel -= np.outer(overlaps, novel[best])
        recipes -= np.outer(overlaps, recipes[best])
        own = unit * slopes[: step + 1] / model.scales[used]
        offset = model.mean - float((own * model.centre[used]).sum())
        yield offset, dict(zip(used, own.tolist(), strict=True))


def _solve(gram: NDArray[np.float64], given: NDArray[np.float64]) -> NDArray[np.floating]:
    ridge = _RIDGE * max(gram.diagonal().max(), 1)
    return np.linalg.solve(gram + ridge * np.eye(len(gram)), given)
