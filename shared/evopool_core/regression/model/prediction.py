"""The one path by which a model predicts, for a file, a frame or an array."""

import math
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from evopool_core.formula.evaluation import evaluate_columns
from evopool_core.formula.expression import Expression, columns_used
from evopool_core.regression.data.summary import DataSummary, Input
from evopool_core.regression.model.inputs import (
    Values,
    formula_columns,
    lacking_message,
)
from evopool_core.tables.table import Table, counted, quoted

PIECE_ROWS = 2**15
MOST_THREADS = 4  # more would only queue for the interpreter
RANGE_MARGIN = 0.1  # of an input's range


@dataclass(frozen=True)
class Predictions:
    values: Values  # one for each row; NaN where there is none
    gaps: list[str]  # why some are NaN, in words for the user
    extrapolation: str | None  # a warning of inputs outside their ranges in training
    is_far: bool = False  # whether one is further out than rows like the fitted ones would be
    notes: tuple[str, ...] = ()  # on how the file was read


def predict_table(data: DataSummary, expression: Expression, table: Table) -> Predictions:
    """Only the formula's own columns are needed, and every row keeps its place."""
    columns, gaps = formula_columns(data, expression, table)

    def inputs_of(rows: slice, used: list[int]) -> Values:
        pieces = [columns[place][rows] for place in used]
        return np.array(pieces).reshape(len(used), len(range(table.rows)[rows]))

    found = predict_rows(data, expression, table.rows, inputs_of)
    return replace(found, gaps=gaps + found.gaps, notes=table.notes)


def predict_rows(
    data: DataSummary,
    expression: Expression,
    rows: int,
    inputs_of: Callable[[slice, list[int]], Values],
    jobs: int = 1,
) -> Predictions:
    """`inputs_of` copies some rows of the inputs at some places, as `[input, row]`.

    Many rows are checked and evaluated piece by piece, while each is in the cache, on threads.
    """
    values, used = np.empty(rows), columns_used(expression)
    variables, missing = [data.inputs[place] for place in used], data.missing_numbers
    troubles: list[_Trouble] = []  # a list can be appended to from any thread

    def fill(starts: range) -> None:
        for start in starts:
            piece = slice(start, start + PIECE_ROWS)
            inputs, outputs = inputs_of(piece, used), values[piece]
            for variable, column in zip(variables, inputs, strict=True) if missing else ():
                if variable.level is None:
                    column[np.isin(column, missing)] = np.nan
            outputs[:] = evaluate_columns(expression, dict(zip(used, inputs, strict=True)))
            lows, highs = inputs.min(axis=1).tolist(), inputs.max(axis=1).tolist()
            unusual = [
                (variable, inputs[at])
                for at, variable in enumerate(variables)
                if not variable.low <= lows[at] <= highs[at] <= variable.high
            ]
            if unusual or not np.isfinite(outputs).all():
                troubles.append(_mark_gaps(outputs, unusual))

    _in_shares(fill, range(0, rows, PIECE_ROWS), min(jobs, MOST_THREADS))
    return _explained(values, troubles) if troubles else Predictions(values, [], None)


class _Trouble(NamedTuple):
    """What was amiss in one piece of the rows."""

    lacking: Counter[str]  # rows, by column
    undefined: int
    extrapolated: int
    is_far: dict[str, bool]  # of each column that left its range


def _mark_gaps(outputs: Values, columns: list[tuple[Input, Values]]) -> _Trouble:
    is_lacking, is_outside = np.zeros((2, len(outputs)), np.bool_)
    lacking, is_far = Counter[str](), {}
    for variable, column in columns:
        is_lacking |= (is_gap := np.isnan(column))
        if variable.level is None:  # an indicator's gaps have been explained
            lacking[variable.column] = int(np.count_nonzero(is_gap))
        low, high, margin = (
            variable.low,
            variable.high,
            RANGE_MARGIN * (variable.high - variable.low),
        )
        if len(beyond := np.flatnonzero((column < low) | (column > high))):
            is_outside[beyond], found = True, column[beyond]
            is_far[variable.column] = bool(
                found.min() < low - margin or found.max() > high + margin
            )
    is_undefined = ~np.isfinite(outputs) & ~is_lacking
    outputs[is_lacking | is_undefined] = np.nan
    undefined, extrapolated = (int(np.count_nonzero(m)) for m in (is_undefined, is_outside))
    return _Trouble(lacking, undefined, extrapolated, is_far)


def _explained(values: Values, troubles: list[_Trouble]) -> Predictions:
    lacking = sum((trouble.lacking for trouble in troubles), Counter[str]())
    gaps = [lacking_message(count, column) for column, count in sorted(lacking.items())]
    if rows := sum(trouble.undefined for trouble in troubles):
        gaps.append(
            f"No prediction (NaN) for {counted(rows, 'row')} where the formula is undefined."
        )
    if not (rows := sum(trouble.extrapolated for trouble in troubles)):
        return Predictions(values, gaps, None)
    names = quoted(sorted({column for trouble in troubles for column in trouble.is_far}))
    warning = f"In {counted(rows, 'row')}, an input lies outside its range in training: {names}."
    return Predictions(values, gaps, warning, any(any(t.is_far.values()) for t in troubles))


def _in_shares(work: Callable[[range], None], starts: range, threads: int) -> None:
    share = math.ceil(len(starts) / threads)
    if share == len(starts):
        work(starts)
        return
    with ThreadPoolExecutor() as pool:
        list(pool.map(work, [starts[at : at + share] for at in range(0, len(starts), share)]))
