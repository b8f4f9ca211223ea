"""Finds the rows that sum up or average other rows, wherever in a table they stand."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evopool_core.tables.grid import Cells, matches

_SUM = r"\b(?:sub-?)?tota+l|summe|gesamt|\b(?:sum|suma|somme|all|overall)\b|[合总總小][计計]"
_MEAN = r"\b(?:mean|average|avg|mittelwert|durchschnitt|moyenne)\b"
LABELLED_TOLERANCE, UNLABELLED_TOLERANCE = 0.01, 0.001  # relative; totals are often rounded
LEAST_LEAD = 3  # of an unlabelled total over any row. In a doubling series, the last leads by 2.

Mask = NDArray[np.bool_]
Values = NDArray[np.float64]


@np.errstate(all="ignore")
def find_totals(labels: Sequence[Cells], numbers: Sequence[Values]) -> Mask:
    """A word such as "total" may be a category too, so the numbers must bear it out."""
    is_sum, is_mean, totals = np.zeros((3, len(numbers[0])), np.bool_)
    for cells in labels:
        if matches(cells, f"(?i){_SUM}|{_MEAN}").any():
            is_sum |= matches(cells, f"(?i){_SUM}")
            is_mean |= matches(cells, f"(?i){_MEAN}")
    if len(rows := np.flatnonzero(is_sum | is_mean)):
        agrees = _agree_with_a_block(rows, is_mean[rows], numbers)
        runs = np.cumsum(np.diff(rows, prepend=-2) > 1)  # a total of subtotals stands beside one
        for kind in (is_mean[rows], ~is_mean[rows]):
            borne_out = kind & np.isin(runs, runs[kind & agrees])
            if 2 * np.count_nonzero(borne_out) >= np.count_nonzero(kind):
                totals[rows[borne_out]] = True
    for end, others in ((0, slice(1, None)), (-1, slice(-1))):
        leading = [c for c in numbers if _leads(c[end], c[others], totals[others])]
        sums = [np.nansum(column[others][~totals[others]]) for column in leading]
        equal = np.isclose([column[end] for column in leading], sums, UNLABELLED_TOLERANCE, 0)
        # A labelled total may be stale, or of more rows than the file has.
        if leading and (is_sum[end] or np.count_nonzero(equal) >= max(2, len(numbers) / 2)):
            totals[end] = True
    return totals


def _agree_with_a_block(rows: NDArray[np.intp], is_mean: Mask, numbers: Sequence[Values]) -> Mask:
    """Compare each row with the rows above it and below it, up to the next such row, and all."""
    agreeing = np.zeros((3, len(rows)), np.intp)
    filled = np.zeros(len(rows), np.intp)

    def block_sums(values: Values) -> Values:
        running = np.cumsum(values)
        between = np.diff(running[rows], prepend=0, append=running[-1])
        return np.array([between[:-1], between[1:], np.full(len(rows), running[-1])])

    for column in numbers:
        counts = ~np.isnan(column)
        counts[rows] = False
        sums = block_sums(np.where(counts, column, 0))
        expected = sums / np.where(is_mean, block_sums(counts.astype(np.float64)), 1)
        agreeing += np.isclose(column[rows], expected, LABELLED_TOLERANCE, 0) & (sums != 0)
        filled += ~np.isnan(column[rows])
    # Any row may be near a mean, or repeat its one neighbour, in some of its columns.
    is_ordinary = np.ones(len(numbers[0]))
    is_ordinary[rows] = 0
    is_weak = is_mean | (block_sums(is_ordinary) < 2)
    return np.asarray((agreeing > np.where(is_weak, filled * 2 / 3, 0)).any(axis=0))


def _leads(value: float, others: Values, ignored: Mask) -> bool:
    """The first few rows settle most tables, without a pass over all."""
    return len(others) > LEAST_LEAD and not any(
        (~(LEAST_LEAD * np.abs(np.nan_to_num(others[:rows])) < abs(value)) & ~ignored[:rows]).any()
        for rows in (100, len(others))
    )
