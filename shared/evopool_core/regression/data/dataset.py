"""From a table and the user's options to the numbers that a search is given."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from evopool_core.formula.names import formula_names
from evopool_core.pool.checkpoint import Checkpoint
from evopool_core.regression.data.advice import advice
from evopool_core.regression.data.classes import small_classes
from evopool_core.regression.data.columns import Selection, select
from evopool_core.regression.data.inputs import InputColumn
from evopool_core.regression.data.observations import Observations, Rows, Values
from evopool_core.regression.data.splitting import (
    FEWEST_ROWS_TO_SPLIT,
    SplitOptions,
    clock_of,
    hold_back,
)
from evopool_core.regression.data.summary import DataSummary, Input
from evopool_core.tables import Content, read_table
from evopool_core.tables.reading import RULES, VERSION_1_RULES, Rules
from evopool_core.tables.table import (
    NumberColumn,
    Table,
    TextColumn,
    counted,
)

Indices = NDArray[np.intp]


class TableOptions(SplitOptions):
    """How a table becomes training and test rows."""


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

    def copy_to(self, out: NDArray[np.float64], rows: Indices) -> None:
        if isinstance(self.column, NumberColumn):
            self.column.values.take(rows, out=out, mode="clip")  # in this mode it needs no buffer
        else:
            is_level = np.array([text == self.level for text in self.column.levels])
            out[:] = is_level[self.column.codes[rows]]


def rules_for(earlier: Checkpoint | None) -> Rules:
    return VERSION_1_RULES if earlier and earlier.first_version == 1 else RULES


def read_dataset(content: Content, options: TableOptions, rules: Rules = RULES) -> Dataset:
    """Read a user's file. The same bytes and options always give the same dataset."""
    return make_dataset(read_table(content, options, rules), options, rules)


def make_dataset(
    table: Table, options: TableOptions, rules: Rules = RULES, block: Values | None = None
) -> Dataset:
    """If the inputs are the columns of one `block`, rows that are all fitted need no copy."""
    chosen = select(table, options, rules)
    notes = [*filter(None, [rules.note]), *table.notes, *chosen.notes]
    clock = clock_of(table, options, rules)
    split, is_test = hold_back(chosen, clock, options, rules, notes)
    notes += advice(table, chosen, options.form)
    levels = {c.name: _levels(c, chosen.rows) for c in chosen.inputs if isinstance(c, TextColumn)}
    variables = [v for column in chosen.inputs for v in _variables(column, levels.get(column.name))]
    labels = [variable.label for variable in variables]
    names = tuple(formula_names(labels, spell_out=rules.spell_out_signs_in_names))
    is_whole = len(chosen.rows) == table.rows and split == "none" and not levels
    train_rows, test_rows, digest = _gather(
        names, variables, chosen, is_test, block if is_whole else None
    )
    if split == "none" and len(chosen.rows) < FEWEST_ROWS_TO_SPLIT:
        train_rows = _distinct(train_rows, notes)
    weighing = chosen.weights.name if chosen.weights else "repeats"
    targets = tuple(column.name for column in (chosen.target, *chosen.further))
    used = {*targets, *(column.name for column in chosen.inputs)}
    is_numbered = chosen.classes and isinstance(table.find(targets[0]), NumberColumn)
    summary = DataSummary(
        hash=digest,
        target=chosen.target.name,
        targets=targets if chosen.further else (),
        classes=chosen.classes,
        class_type="number" if is_numbered else "text",
        small_classes=small_classes(chosen.classes, chosen.target.values[chosen.rows], is_test),
        weights=None if train_rows.weights is None else weighing,
        inputs=tuple(map(partial(_described, table), variables, names, train_rows.inputs.T)),
        other_columns=tuple(name for name in table.names if name not in used),
        levels=levels,
        categorical=tuple(name for name in levels if isinstance(table.find(name), NumberColumn)),
        group=chosen.group,
        rows=table.rows,
        train_rows=len(train_rows.target),
        test_rows=len(test_rows.target),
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
    test = test_rows if is_test.any() else None
    times = clock.times[train_rows.places] if clock else None
    return Dataset(Observations(names, train_rows, test, summary, times), summary)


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


def _gather(
    names: tuple[str, ...],
    variables: list[Variable],
    chosen: Selection,
    is_test: NDArray[np.bool_],
    block: Values | None,
) -> tuple[Rows, Rows, str]:
    """Give the training rows, the test rows and their hash."""
    digest = hashlib.sha256(json.dumps([names, int(np.count_nonzero(~is_test))]).encode())
    digest.update(json.dumps(chosen.classes).encode() if chosen.classes else b"")
    parts = []
    with ThreadPoolExecutor(1) as hasher:  # it takes in each column while the next is copied
        for part in (~is_test, is_test):
            rows = chosen.rows if part.all() else chosen.rows[part]
            inputs = (
                block
                if block is not None and len(rows)
                else np.empty((len(rows), len(variables)), order="F")
            )
            for variable, column in zip(variables, inputs.T, strict=True):
                if inputs is not block:
                    variable.copy_to(column, rows)
                hasher.submit(digest.update, column.data)
            target = chosen.target.values
            target = np.ascontiguousarray(target) if inputs is block else target[rows]
            weights = chosen.weights.values[rows] if chosen.weights else None
            groups = None if chosen.groups is None else chosen.groups[part]
            others = [column.values[rows] for column in chosen.further]
            further = np.column_stack(others) if others else None
            for values in (target, weights, groups, further):
                hasher.submit(digest.update, b"" if values is None else values.data)
            parts.append(Rows(inputs, target, weights, groups, rows.astype(np.int32), further))
    return parts[0], parts[1], digest.hexdigest()


def _distinct(rows: Rows, notes: list[str]) -> Rows:
    """Sort a small table, and turn its repeated rows into weights.

    scikit-learn wants a weight of 2 to act as a repeated row, in any order. For a random search
    that holds only if both give it the very same numbers.
    """
    parts = rows.inputs, rows.target, rows.further, rows.groups
    table = np.column_stack([part for part in parts if part is not None])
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
