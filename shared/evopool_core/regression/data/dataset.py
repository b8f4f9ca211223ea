"""From a table and the user's options to the numbers that a search is given."""

import hashlib
import json
import re
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from evopool_core.errors import InputError, option
from evopool_core.formula.names import formula_names
from evopool_core.pool.checkpoint import Checkpoint
from evopool_core.regression.data.columns import InputColumn, Selection, holds_dates, select
from evopool_core.regression.data.observations import Observations, Rows
from evopool_core.regression.data.summary import DataSummary, Input
from evopool_core.tables import Content, read_table
from evopool_core.tables.reading import RULES, VERSION_1_RULES, Rules
from evopool_core.tables.table import (
    DateColumn,
    NumberColumn,
    ReadOptions,
    Table,
    TextColumn,
    TimeOrder,
    counted,
    quoted,
    time_order,
)

DEFAULT_TEST_SIZE = 0.25
FEWEST_ROWS_TO_SPLIT = 50
_TIME_NAME = re.compile(r"time|date|datum|epoch|^ts$", re.IGNORECASE)
_SMALLEST_TIMESTAMP = 1e8  # Unix time since 1973

Split = Literal["random", "last", "none"]
Indices = NDArray[np.intp]


class TableOptions(ReadOptions):
    """How a table becomes training and test rows."""

    target: str | None = Field(None, description="The column to predict; by default the last.")
    columns: tuple[str, ...] | None = Field(None, min_length=1, description="The only inputs.")
    drop: tuple[str, ...] = Field((), description="Columns to leave out.")
    weights: str | None = Field(None, description="A column that multiplies each squared error.")
    test_size: float | None = Field(
        None, ge=0, lt=1, description="The share held back: 0.25, or none below 50 rows."
    )
    split: Literal["random", "last"] | None = Field(
        None, description="By default random, but the last rows of a table in time order."
    )
    split_seed: int = Field(0, ge=0, lt=2**64)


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

    def values(self, rows: Indices) -> NDArray[np.float64]:
        if isinstance(self.column, NumberColumn):
            return self.column.values[rows]
        is_level = np.array([text == self.level for text in self.column.levels] + [np.nan])
        return is_level[self.column.codes[rows]]  # the code of a gap, -1, picks the NaN


def rules_for(earlier: Checkpoint | None) -> Rules:
    return VERSION_1_RULES if earlier and earlier.first_version == 1 else RULES


def read_dataset(content: Content, options: TableOptions, rules: Rules = RULES) -> Dataset:
    """Read a user's file. The same bytes and options always give the same dataset."""
    return make_dataset(read_table(content, options, rules), options, rules)


def make_dataset(table: Table, options: TableOptions, rules: Rules = RULES) -> Dataset:
    chosen = select(table, options.target, options.columns, options.drop, options.weights, rules)
    notes = [*filter(None, [rules.note]), *table.notes, *chosen.notes]
    split, train, test = _split(table, chosen.rows, options, notes)
    levels = {c.name: _levels(c, chosen.rows) for c in chosen.inputs if isinstance(c, TextColumn)}
    variables = [v for column in chosen.inputs for v in _variables(column, levels.get(column.name))]
    labels = [variable.label for variable in variables]
    names = tuple(formula_names(labels, spell_out=rules.spell_out_signs_in_names))
    train_rows, test_rows = (_gather(variables, chosen, rows) for rows in (train, test))
    digest = _hash(names, train_rows, test_rows)
    if split == "none" and len(train) < FEWEST_ROWS_TO_SPLIT:
        train_rows = _distinct(train_rows, notes)
    weighing = chosen.weights.name if chosen.weights else "repeats"
    observations = Observations(names, train_rows, test_rows if len(test) else None)
    summary = DataSummary(
        hash=digest,
        target=chosen.target.name,
        weights=None if train_rows.weights is None else weighing,
        inputs=tuple(map(partial(_described, table), variables, names, train_rows.inputs.T)),
        levels=levels,
        rows=table.rows,
        train_rows=len(train_rows.target),
        test_rows=len(test),
        split=split,
        split_seed=options.split_seed,
        missing=options.missing,
        sheet=options.sheet,
        delimiter=options.delimiter,
        separator=table.separator,
        decimal=table.decimal,
        unnamed_columns=None if table.has_header else len(table.columns),
        notes=tuple(notes),
    )
    return Dataset(observations, summary)


def _described(table: Table, variable: Variable, name: str, values: NDArray[np.float64]) -> Input:
    column = variable.column
    return Input(
        name=name,
        column=column.name,
        position=table.position(column.name),
        level=variable.level,
        unit=column.unit if isinstance(column, NumberColumn) else "",
        stated_unit=column.stated_unit if isinstance(column, NumberColumn) else "",
        low=values.min(),
        high=values.max(),
    )


def _hash(names: tuple[str, ...], train: Rows, test: Rows) -> str:
    digest = hashlib.sha256(json.dumps([names, len(train.target)]).encode())
    for rows in (train, test):
        digest.update(rows.inputs.T.data)
        digest.update(rows.target.data)
        digest.update(b"" if rows.weights is None else rows.weights.data)
    return digest.hexdigest()


def _gather(variables: list[Variable], chosen: Selection, rows: Indices) -> Rows:
    inputs = np.empty((len(rows), len(variables)), order="F")
    for place, variable in enumerate(variables):
        inputs[:, place] = variable.values(rows)
    weights = chosen.weights.values[rows] if chosen.weights else None
    return Rows(inputs, chosen.target.values[rows], weights, places=rows.astype(np.int32))


def _distinct(rows: Rows, notes: list[str]) -> Rows:
    """Sort a small table, and turn its repeated rows into weights.

    scikit-learn wants a weight of 2 to act as a repeated row, in any order. For a random search
    that holds only if both give it the very same numbers.
    """
    table = np.column_stack([rows.inputs, rows.target])
    distinct, firsts, merged = np.unique(table, axis=0, return_index=True, return_inverse=True)
    if len(distinct) < 2:
        return rows
    if repeats := len(table) - len(distinct):
        notes.append(f"Counted {counted(repeats, 'repeated row')} as extra weight.")
    weights = np.bincount(merged.ravel(), rows.weights).astype(np.float64)
    return replace(rows.take(firsts), weights=weights if (weights != 1).any() else None)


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
        raise InputError(
            f"{option('test_size', share)} leaves fewer than 2 of {len(rows)} rows to fit"
        )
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
            is_clock = holds_dates(column) or (stamps > _SMALLEST_TIMESTAMP).all()
            if is_clock and (order := time_order(stamps)):
                return column.name, order
    return "", None
