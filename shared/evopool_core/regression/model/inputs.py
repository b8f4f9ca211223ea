"""A formula's inputs from a new table, with the columns understood as they were in the fit."""

from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from evopool_core.errors import InputError
from evopool_core.formula.expression import Expression, columns_used
from evopool_core.regression.data.summary import DataSummary, Input
from evopool_core.tables import Content, read_table
from evopool_core.tables.reading import FittedTable, Rules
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


def read_as_fitted(
    data: DataSummary, expression: Expression, content: Content, options: ReadOptions
) -> Table:
    """What the `options` and the file itself leave open is settled as it was in the fit."""
    fitted = FittedTable(
        units={fold(variable.column): variable.stated_unit for variable in data.inputs},
        levels={fold(c): texts for c, texts in data.levels.items() if c not in data.categorical},
        sheet=data.sheet,
        separator=data.separator,
        decimal=data.decimal,
    )

    # The model knows its columns of labels, and one of version 1 may have read 2-year as -2.
    rules = Rules(hyphenated_words_are_labels=False)

    def read(delimiter: str | None) -> Table:
        settled = {"missing": (*data.missing, *options.missing), "delimiter": delimiter}
        table = read_table(content, options.model_copy(update=settled), rules, fitted)
        _check_header(data, table)
        for variable in (data.inputs[place] for place in columns_used(expression)):
            column = _column(variable.column, data, table)
            if variable.level is None and isinstance(column, NumberColumn):
                _check_unit(variable, column)
        return table

    if data.delimiter and not options.delimiter:
        with suppress(InputError):  # then this file has another delimiter
            return read(data.delimiter)
    return read(options.delimiter)


def formula_columns(
    data: DataSummary, expression: Expression, table: Table
) -> tuple[dict[int, Values], list[str]]:
    """Give the formula's inputs by their places, and the reasons for any NaN in its indicators."""
    gaps: list[str] = []
    columns = {i: _values(data.inputs[i], data, table, gaps) for i in columns_used(expression)}
    return columns, list(dict.fromkeys(gaps))


def lacking_message(rows: int, column: str) -> str:
    return f"No prediction (NaN) for {counted(rows, 'row')} without {column!r}."


def _check_unit(variable: Input, column: NumberColumn) -> None:
    then, now = variable.unit or variable.stated_unit, column.unit or column.stated_unit
    if then and now and not _is_same_unit(then, now):
        raise InputError(
            f"column {column.name!r} is in {now!r}, but the model was fitted on {then!r}"
        )
    # 20% is read as 0.2. A bare number may be either, and only the training range can tell.
    is_outside = (column.values < variable.low) | (column.values > variable.high)
    if (variable.unit == "%") != (column.unit == "%") and ((then and now) or is_outside.any()):
        lacks, has = ("lacks", "had") if variable.unit == "%" else ("has", "lacked")
        raise InputError(
            f"column {column.name!r} {lacks} the '%' that it {has} in the fit, and 20% is read as "
            "0.2: write its numbers as they were written then"
        )


def _is_same_unit(one: str, other: str) -> bool:
    """Letter case tells mN from MN, but not Days from days."""
    is_word = one.isalpha() and len(one) > 3
    return fold(one) == fold(other) and (is_word or one[0].isupper() == other[0].isupper())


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
    if variable.level is None and isinstance(column, NumberColumn):
        return column.values
    if variable.column in data.categorical:
        column = column.labels()
    if variable.level is None or not isinstance(column, TextColumn):
        wanted = "numbers" if variable.level is None else "text"
        raise InputError(f"column {column.name!r} must hold {wanted}, as it did in the fit")
    if count := int(np.count_nonzero(column.codes < 0)):
        gaps.append(lacking_message(count, column.name))
    return _indicator(column, variable.level, data.levels[variable.column], gaps)


def _column(name: str, data: DataSummary, table: Table) -> TableColumn:
    # Letter case is forgiven, but never so that t stands in for T when the fit had both.
    others = {data.target, *(variable.column for variable in data.inputs)} - {name}
    if name not in table.index and any(fold(other) == fold(name) for other in others):
        raise InputError(f"the formula needs the column {name!r}, in just this spelling")
    try:
        column = table.find(name)
    except InputError as error:
        raise InputError(f"the formula needs {name!r}, but {error}") from None
    if isinstance(column, UnclearColumn):
        raise InputError(column.problem())
    return column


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
