"""The folds of the training rows. What a test split keeps together, they do too."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from evopool_core.errors import InputError, option
from evopool_core.regression.data.classes import stratified
from evopool_core.regression.data.observations import Observations, Rows
from evopool_core.regression.data.splitting import (
    FEWEST_ROWS_TO_SPLIT,
    Codes,
    inseparable_units,
    latest_rows,
)
from evopool_core.regression.validation import tuning
from evopool_core.tables.table import counted

MOST_FOLD_CELLS = 10**8  # each fold has its own copy of the rows

Indices = NDArray[np.intp]


def default_folds(data: Observations) -> int | None:
    """A table that is too small for a test split gets folds instead, if it can be split at all."""
    rows = len(data.train.target)
    if data.test or not tuning.FEWEST_ROWS_FOR_FOLDS <= rows < FEWEST_ROWS_TO_SPLIT:
        return None
    for folds in range(tuning.DEFAULT_FOLDS, tuning.FEWEST_DEFAULT_FOLDS - 1, -1):
        with suppress(InputError):
            return len(split_into_folds(data, folds))
    return None


def split_into_folds(data: Observations, folds: int) -> list[Observations]:
    """Give the rows that each fold fits, with those that it leaves out as its test rows."""
    rows = data.train
    if folds * rows.inputs.size > MOST_FOLD_CELLS:
        raise InputError(
            f"{option('folds', folds)} times this table's {rows.inputs.size:,} numbers is over "
            f"{MOST_FOLD_CELLS:,}: use fewer folds, rows or columns"
        )
    units = _units(rows)
    pairs = _forward(data, units, folds) or _random(data, units, folds)
    return [
        replace(data, train=rows.take(fitted), test=rows.take(left_out), times=None)
        for fitted, left_out in pairs
    ]


def _units(rows: Rows) -> Codes:
    places = np.arange(len(rows.target))
    units = inseparable_units(list(rows.inputs.T), places, rows.groups, [])
    return places if units is None else np.unique(units, return_inverse=True)[1]


def _forward(data: Observations, units: Codes, folds: int) -> list[tuple[Indices, Indices]]:
    """Each fold predicts a stretch of time from the rows before it. Give none if that fails."""
    if data.times is None:
        return []
    pairs: list[tuple[Indices, Indices]] = []
    earlier = np.arange(len(units))
    held = max(round(tuning.FORECAST_SHARE * len(units) / folds), 1)
    while len(pairs) < folds and held < len(earlier) - 1:
        is_late = latest_rows(data.times[earlier], units[earlier], held, data.train.groups is None)
        if is_late is None:
            break
        pairs.append((earlier[~is_late], earlier[is_late]))
        earlier = earlier[~is_late]
    # As in a test split, groups that run side by side are held back whole instead.
    if len(pairs) < folds and data.train.groups is None:
        raise InputError(f"the rows are in time order, with too few times for {folds} folds")
    return pairs[::-1] if len(pairs) == folds else []


def _random(data: Observations, units: Codes, folds: int) -> list[tuple[Indices, Indices]]:
    count = int(units.max()) + 1
    order = np.random.default_rng(data.summary.split_seed if data.summary else 0).permutation(count)
    if data.classes:
        order = stratified(order, units, data.train.target)
    labels = (order * folds // count)[units]
    if count < folds or len(units) - np.bincount(labels).max() < 2:
        kind = "row" if count == len(units) else "group"
        raise InputError(f"{option('folds', folds)} is too many for {counted(count, kind)}")
    return [(np.flatnonzero(labels != k), np.flatnonzero(labels == k)) for k in range(folds)]
