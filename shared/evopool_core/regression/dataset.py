"""From a table and the user's options to the numbers that a search is given."""

import hashlib
import re
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, ValidationError

from evopool_core.errors import InputError
from evopool_core.formula.names import formula_names
from evopool_core.regression.observations import Observations, Rows
from evopool_core.regression.request import first_problem
from evopool_core.regression.selection import InputColumn, select
from evopool_core.regression.summary import DataSummary, Input
from evopool_core.tables import read_table
from evopool_core.tables.table import (
    DateColumn,
    NumberColumn,
    ReadOptions,
    Table,
    TextColumn,
    TimeOrder,
    quoted,
    time_order,
)

DEFAULT_TEST_SIZE = 0.25
FEWEST_ROWS_TO_SPLIT = 50
_TIME_NAME = re.compile(r"time|date|epoch|^ts$", re.IGNORECASE)
_SMALLEST_TIMESTAMP = 1e7  # below both 19700101 and any Unix time since then

Split = Literal["random", "last", "none"]
Indices = NDArray[np.intp]


class TableOptions(ReadOptions):
    """How a table becomes training and test rows."""

    target: str | None = Field(None, description="The column to predict; by default the last.")
    columns: tuple[str, ...] | None = Field(None, min_length=1, description="The only inputs.")
    drop: tuple[str, ...] = Field((), description="Columns to leave out.")
    test_size: float | None = Field(
        None, ge=0, lt=1, description="The share held back: 0.25, or none below 50 rows."
    )
    split: Literal["random", "last"] | None = Field(
        None, description="By default random, but the last rows of a table in time order."
    )
    split_seed: int = Field(0, ge=0, lt=2**64)

    @classmethod
    def checked(cls, **fields: Any) -> Self:
        """Build the options, or raise `InputError` with one message that names the cause."""
        try:
            return cls(**fields)
        except ValidationError as error:
            raise InputError(first_problem(error)) from None


@dataclass(frozen=True)
class Dataset:
    observations: Observations
    summary: DataSummary


@dataclass(frozen=True)
class Variable:
    """A column of numbers, or the indicator of one text in a column."""

    column: InputColumn
    level: str | None = None

    @property
    def label(self) -> str:
        return self.column.name if self.level is None else f"{self.column.name} {self.level}"

    def values(self, rows: Indices | slice) -> NDArray[np.float64]:
        if isinstance(self.column, NumberColumn):
            return self.column.values[rows]
        is_level = np.array([text == self.level for text in self.column.levels] + [np.nan])
        return is_level[self.column.codes[rows]]  # the code of a gap, -1, picks the NaN


def read_dataset(content: bytes, options: TableOptions) -> Dataset:
    """Read a user's file. The same bytes and options always give the same dataset."""
    return make_dataset(read_table(content, options), options)


def make_dataset(table: Table, options: TableOptions) -> Dataset:
    chosen = select(table, options.target, options.columns, options.drop)
    notes = [*table.notes, *chosen.notes]
    split, train, test = _split(table, chosen.rows, options, notes)
    levels = {c.name: _levels(c, chosen.rows) for c in chosen.inputs if isinstance(c, TextColumn)}
    variables = [v for column in chosen.inputs for v in _variables(column, levels.get(column.name))]
    return assemble(
        variables,
        chosen.target,
        train,
        test,
        levels=levels,
        rows=table.rows,
        split=split,
        split_seed=options.split_seed,
        missing=options.missing,
        decimal=options.decimal,
        unnamed_columns=None if table.has_header else len(table.columns),
        notes=notes,
    )


def assemble(
    variables: list[Variable], target: NumberColumn, train: Indices, test: Indices, **facts: Any
) -> Dataset:
    """Gather the rows, and sum them up along with the other `facts` of a `DataSummary`."""
    names = formula_names([variable.label for variable in variables])
    train_rows, test_rows = (_gather(variables, target, rows) for rows in (train, test))
    digest = hashlib.sha256(repr((names, len(train))).encode())
    for rows in (train_rows, test_rows):
        digest.update(rows.inputs.T.data)
        digest.update(rows.target.data)
    ranges = zip(train_rows.inputs.min(axis=0), train_rows.inputs.max(axis=0), strict=True)
    inputs = tuple(
        Input(name=name, column=variable.column.name, level=variable.level, low=low, high=high)
        for name, variable, (low, high) in zip(names, variables, ranges, strict=True)
    )
    summary = DataSummary(
        hash=digest.hexdigest(),
        target=target.name,
        inputs=inputs,
        train_rows=len(train),
        test_rows=len(test),
        **facts,
    )
    return Dataset(
        Observations(tuple(names), train_rows, test_rows if len(test) else None), summary
    )


def _gather(variables: list[Variable], target: NumberColumn, rows: Indices) -> Rows:
    inputs = np.empty((len(rows), len(variables)), order="F")
    for place, variable in enumerate(variables):
        inputs[:, place] = variable.values(rows)
    return Rows(inputs, target.values[rows])


def _levels(column: TextColumn, rows: Indices) -> tuple[str, ...]:
    return tuple(sorted(column.levels[code] for code in np.unique(column.codes[rows])))


def _variables(column: InputColumn, levels: tuple[str, ...] | None) -> list[Variable]:
    if levels is None:
        return [Variable(column)]
    # Of two texts, one indicator says it all.
    return [Variable(column, level) for level in (levels[1:] if len(levels) == 2 else levels)]


def _split(
    table: Table, rows: Indices, options: TableOptions, notes: list[str]
) -> tuple[Split, Indices, Indices]:
    share = options.test_size
    if share is None:
        share = DEFAULT_TEST_SIZE if len(rows) >= FEWEST_ROWS_TO_SPLIT else 0
    if share == 0:
        return "none", rows, rows[:0]
    held = max(1, round(share * len(rows)))
    if len(rows) - held < 2:
        raise InputError(f"a test size of {share} leaves fewer than 2 of {len(rows)} rows to fit")
    clock, order = _time_order(table)
    split: Split = options.split or ("last" if order else "random")
    if split == "random":
        rows = np.random.default_rng(options.split_seed).permutation(rows)
    elif order:
        notes.append(f"{quoted([clock])} shows time order, so the latest rows are held back.")
        rows = rows if order == "rising" else rows[::-1]
    return split, np.sort(rows[:-held]), np.sort(rows[-held:])


def _time_order(table: Table) -> tuple[str, TimeOrder | None]:
    for column in table.columns:
        if isinstance(column, DateColumn) and column.order:
            return column.name, column.order
        if isinstance(column, NumberColumn) and _TIME_NAME.search(column.name):
            stamps = column.values[~np.isnan(column.values)]
            if (stamps > _SMALLEST_TIMESTAMP).all() and (order := time_order(stamps)):
                return column.name, order
    return "", None
