"""The one path by which a model predicts, for a file, a frame or an array."""

import math
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evopool_core.formula.evaluation import evaluate_nodes
from evopool_core.formula.expression import Expression, Number, columns_used, walk
from evopool_core.regression.data.summary import DataSummary
from evopool_core.regression.model.file import Model
from evopool_core.regression.model.inputs import (
    Values,
    formula_columns,
    lacking_message,
    read_as_fitted,
)
from evopool_core.tables import Content
from evopool_core.tables.table import ReadOptions, Table, counted, quoted

PIECE_ROWS = 2**14
MOST_THREADS = 4  # more would only queue for the interpreter
RANGE_MARGIN = 0.1  # of an input's range


@dataclass(frozen=True)
class Predictions:
    values: Values  # one for each row; NaN where there is none
    gaps: list[str]  # why some are NaN, in words for the user
    extrapolation: str | None  # a warning of inputs outside their ranges in training
    is_far: bool = False  # whether one is further out than rows like the fitted ones would be
    notes: tuple[str, ...] = ()  # on how the file was read


def predict_file(
    model: Model, content: Content, options: ReadOptions, size: int | None = None
) -> Predictions:
    data, expression = model.result.data, model.pick(size)[1]
    return predict_table(data, expression, read_as_fitted(data, expression, content, options))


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
    low, high = np.array([[v.low for v in variables], [v.high for v in variables]])[:, :, None]
    # Each piece adds its counts of rows. Lists can be appended to from any thread.
    lacking, excesses, extrapolated, undefined = [], [], [], []

    @np.errstate(all="ignore")
    def fill(starts: range) -> None:
        for start in starts:
            piece = slice(start, start + PIECE_ROWS)
            inputs, outputs = inputs_of(piece, used), values[piece]
            for variable, column in zip(variables, inputs, strict=True) if missing else ():
                if variable.level is None:
                    column[np.isin(column, missing)] = np.nan
            outputs[:] = evaluate_columns(expression, dict(zip(used, inputs, strict=True)))
            is_usual = ((inputs >= low) & (inputs <= high)).all()
            if is_usual and math.isfinite(outputs.sum()):
                continue
            is_gap, is_outside = np.isnan(inputs), (inputs < low) | (inputs > high)
            is_lacking = is_gap.any(axis=0)
            lacking.append(list(map(np.count_nonzero, is_gap)))
            lowest, highest = np.fmin.reduce(inputs, axis=1), np.fmax.reduce(inputs, axis=1)
            excesses.append(np.fmax(low[:, 0] - lowest, highest - high[:, 0]))
            extrapolated.append(int(np.count_nonzero(is_outside.any(axis=0))))
            undefined.append(int(np.count_nonzero(~np.isfinite(outputs) & ~is_lacking)))
            outputs[is_lacking | np.isinf(outputs)] = np.nan

    _in_shares(fill, range(0, rows, PIECE_ROWS), min(jobs, MOST_THREADS))
    if not lacking:
        return Predictions(values, [], None)
    counts = zip(variables, np.sum(lacking, axis=0).tolist(), strict=True)
    gaps = [lacking_message(count, v.column) for v, count in counts if count and v.level is None]
    if any(undefined):
        where = counted(sum(undefined), "row")
        gaps.append(f"No prediction (NaN) for {where} where the formula is undefined.")
    if not any(extrapolated):
        return Predictions(values, gaps, None)
    excess = np.fmax.reduce(excesses)
    names = [variables[place].column for place in np.flatnonzero(excess > 0)]
    is_far = bool((excess > RANGE_MARGIN * (high - low)[:, 0]).any())
    where = f"In {counted(sum(extrapolated), 'row')}, an input lies outside its range in training"
    return Predictions(values, gaps, f"{where}: {quoted(names)}.", is_far)


def evaluate_columns(expression: Expression, columns: Mapping[int, Any]) -> Values:
    """The columns broadcast, so a constant formula gives one number."""
    nodes = list(walk(expression))
    numbers = (np.float64(node.value) for node in nodes if isinstance(node, Number))
    return np.asarray(evaluate_nodes(nodes, columns, numbers))


def _in_shares(work: Callable[[range], None], starts: range, threads: int) -> None:
    share = math.ceil(len(starts) / threads)
    if share == len(starts):
        work(starts)
        return
    with ThreadPoolExecutor() as pool:
        list(pool.map(work, [starts[at : at + share] for at in range(0, len(starts), share)]))
