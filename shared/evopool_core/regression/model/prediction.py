"""A model's predictions for a table, with the columns understood as they were in the fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evopool_core.errors import InputError
from evopool_core.formula.evaluation import evaluate_nodes
from evopool_core.formula.expression import Expression, Number, columns_used, walk
from evopool_core.regression.data.summary import DataSummary, Input
from evopool_core.regression.model.file import Model
from evopool_core.tables import Content, read_table
from evopool_core.tables.table import (
    NumberColumn,
    ReadOptions,
    Table,
    TableColumn,
    TextColumn,
    UnclearColumn,
    counted,
    fold,
    fold_level,
    quoted,
)

Values = NDArray[np.float64]


@dataclass(frozen=True)
class Predictions:
    values: Values  # one for each row; NaN where there is none
    gaps: list[str]  # why some are NaN, in words for the user
    notes: list[str]


def predict_file(
    model: Model, content: Content, options: ReadOptions, size: int | None = None
) -> Predictions:
    data, expression = model.result.data, model.pick(size)[1]
    options = options.model_copy(update={"missing": (*data.missing, *options.missing)})
    return predict_table(data, expression, read_table(content, options, as_text=data.levels))


def predict_table(data: DataSummary, expression: Expression, table: Table) -> Predictions:
    """Only the formula's own columns are needed, and every row keeps its place."""
    columns, gaps = formula_columns(data, expression, table)
    lacking, outside = np.zeros((2, table.rows), np.bool_)
    for place, column in columns.items():
        lacking |= np.isnan(column)
        outside |= (column < data.inputs[place].low) | (column > data.inputs[place].high)
    values = np.full(table.rows, evaluate_columns(expression, columns))
    if undefined := np.count_nonzero(~np.isfinite(values) & ~lacking):
        gaps.append(undefined_message(int(undefined)))
    values[lacking | np.isinf(values)] = np.nan
    notes = list(table.notes)
    if count := int(np.count_nonzero(outside)):
        notes.append(f"In {counted(count, 'row')}, an input lies outside its range in training.")
    if table.places is not None:
        spread = np.full(table.places[-1] + 1, np.nan)
        spread[table.places] = values
        gaps.append(f"No prediction (NaN) for {counted(len(spread) - len(values), 'empty row')}.")
        values = spread
    return Predictions(values, list(dict.fromkeys(gaps)), notes)


def formula_columns(
    data: DataSummary, expression: Expression, table: Table
) -> tuple[dict[int, Values], list[str]]:
    """Give the formula's inputs by their places, and the reasons for any NaN in them."""
    _check_header(data, table)
    gaps: list[str] = []
    return {i: _values(data.inputs[i], data, table, gaps) for i in columns_used(expression)}, gaps


def evaluate_columns(expression: Expression, columns: Mapping[int, Any]) -> Values:
    """The columns broadcast, so a constant formula gives one number."""
    nodes = list(walk(expression))
    numbers = (np.float64(node.value) for node in nodes if isinstance(node, Number))
    return np.asarray(evaluate_nodes(nodes, columns, numbers))


def undefined_message(rows: int) -> str:
    return f"No prediction (NaN) for {counted(rows, 'row')} where the formula is undefined."


def _check_header(data: DataSummary, table: Table) -> None:
    """Without names, columns go by their places, which must then be beyond doubt."""
    if table.has_header:
        return
    if data.unnamed_columns is None:
        raise InputError("the file has no header, and this model finds its columns by their names")
    width, columns = data.unnamed_columns, {variable.column for variable in data.inputs}
    inputs_lead = columns == {f"x{place}" for place in range(len(columns))}
    if not (len(columns) if inputs_lead else width) <= len(table.columns) <= width:
        raise InputError(
            f"the file has no header and {counted(len(table.columns), 'column')}, but the model "
            f"was fitted on {width}. Give it those columns, or a header such as x1,x2"
        )


def _values(variable: Input, data: DataSummary, table: Table, gaps: list[str]) -> Values:
    column = _column(variable.column, data, table)
    if isinstance(column, UnclearColumn):
        raise InputError(column.problem())
    if variable.level is None and isinstance(column, NumberColumn):
        if "" != column.unit != variable.unit != "":
            raise InputError(
                f"column {column.name!r} is in {column.unit!r}, but the model was fitted on "
                f"{variable.unit!r}"
            )
        values, missing = column.values, np.isnan(column.values)
    elif variable.level is not None and isinstance(column, TextColumn):
        values = _indicator(column, variable.level, data.levels[variable.column], gaps)
        missing = column.codes < 0
    else:
        wanted = "numbers" if variable.level is None else "text"
        raise InputError(f"column {column.name!r} must hold {wanted}, as it did in the fit")
    if count := int(np.count_nonzero(missing)):
        gaps.append(f"No prediction (NaN) for {counted(count, 'row')} without {column.name!r}.")
    return values


def _column(name: str, data: DataSummary, table: Table) -> TableColumn:
    # Letter case is forgiven, but never so that t stands in for T when the fit had both.
    others = {data.target, *(variable.column for variable in data.inputs)} - {name}
    if name not in table.index and any(fold(other) == fold(name) for other in others):
        raise InputError(f"the formula needs the column {name!r}, in just this spelling")
    try:
        return table.find(name)
    except InputError as error:
        raise InputError(f"the formula needs {name!r}, but {error}") from None


def _indicator(column: TextColumn, level: str, known: tuple[str, ...], gaps: list[str]) -> Values:
    by_folded = {fold_level(text): text for text in known}
    forgiving = by_folded if len(by_folded) == len(known) else {}
    meant = [text if text in known else forgiving.get(fold_level(text)) for text in column.levels]
    if unknown := [text for text, m in zip(column.levels, meant, strict=True) if m is None]:
        gaps.append(
            f"No prediction (NaN) where {column.name!r} is {quoted(unknown, 'or', most=5)}, "
            "which the fit never saw."
        )
    by_code = np.array([np.nan if text is None else text == level for text in [*meant, None]])
    return by_code[column.codes]
