"""Which columns can be inputs, and which hold only names, dates, row numbers or gaps."""

import re
from collections.abc import Container

import numpy as np
from numpy.typing import NDArray

from evopool_core.errors import InputError, option
from evopool_core.tables.reading import Rules
from evopool_core.tables.table import (
    DateColumn,
    NumberColumn,
    TableColumn,
    TextColumn,
    UnclearColumn,
    quoted,
)

MAX_LEVELS = 20
MAX_CATEGORIES = 100  # of a column that the user calls categorical
FEWEST_ROW_NUMBERS = 5  # a shorter count may well be a measurement
SPARSE_SHARE = 0.1  # only a column with this share of gaps may go to save rows
_ID_NAME = re.compile(
    r"(?i:(.*[ _])?id|index|row|row ?n(o\.?|umber|ames)|unnamed.*|__index_level_0__|#)|.*[a-z]I[Dd]"
)
# Under these names, only a count from 0 or 1 is taken for row numbers.
_COUNT_NAME = re.compile(
    r"(?i)(.*[ _.])?(no|nr|idx|key)\.?|s[lr]?no|num(ber)?|serial"
    r"|(sample|obs(ervation)?|record|case|entry|item|line|subject|patient)s?([ _]?num(ber)?)?"
)
_DATE_NAME = re.compile(r"(?i:(?<![a-z])dat(e|um))|Date")

InputColumn = NumberColumn | TextColumn


def holds_dates(column: NumberColumn) -> bool:
    """Whether it has dates as a spreadsheet counts them, or as 20240131."""
    if not _DATE_NAME.search(column.name) or column.gaps.all():
        return False
    low, high = np.nanmin(column.values), np.nanmax(column.values)
    return bool(20_000 < low <= high < 80_000 or 19_000_000 < low <= high < 22_000_000)


def usable_inputs(
    columns: list[TableColumn], labelled: set[str], notes: list[str], *, insist: bool
) -> list[InputColumn]:
    columns = [_categories(c) if c.name in labelled else c for c in columns]
    if unclear := [column for column in columns if isinstance(column, UnclearColumn)]:
        raise InputError("\n".join(column.problem() for column in unclear[:10]))
    usable: list[InputColumn] = []
    for column in columns:
        reason = None if column.name in labelled else _unusable_because(column, insist)
        if reason and insist:
            raise InputError(f"column {column.name!r} cannot be an input: {reason}")
        if reason:
            notes.append(f"Left out {column.name!r}: {reason}.")
        elif isinstance(column, InputColumn):
            usable.append(column)
            notes += respellings(column)
    return usable


def respellings(column: InputColumn) -> list[str]:
    if isinstance(column, TextColumn) and column.respelt:
        return [f"In {column.name!r}, took {quoted(list(column.respelt))} for its usual spelling."]
    return []


def without_row_labels(
    usable: list[InputColumn],
    has_header: bool,
    rules: Rules,
    notes: list[str],
    wanted: Container[str],
) -> list[InputColumn]:
    any_count = not (has_header and rules.counts_are_inputs)
    kinds = {c.name: _kind_of_labels(c, any_count) for c in usable if c.name not in wanted}
    labels = {name: kind for name, kind in kinds.items() if kind}
    if len(labels) == len(usable):  # with nothing else to go by, a count is the input
        return usable
    for name, kind in labels.items():
        notes.append(f"Left out {name!r}: it holds {kind} ({option('columns')} keeps it).")
    return [column for column in usable if column.name not in labels]


def _categories(column: TableColumn) -> TextColumn:
    labels = column.labels()
    if len(labels.levels) > MAX_CATEGORIES:
        raise InputError(
            f"column {column.name!r} has {len(labels.levels):,} different values, and a "
            f"categorical one may have {MAX_CATEGORIES}"
        )
    return labels


def _unusable_because(column: TableColumn, insist: bool) -> str | None:
    if isinstance(column, DateColumn):
        return "it holds dates or times"
    if isinstance(column, InputColumn) and column.gaps.all():
        return "it is empty"
    if isinstance(column, TextColumn):
        # A fold of a cross-validation may have just one text of a column, or few rows of each.
        if len(column.levels) == 1 and not insist:
            return "it holds the same text throughout"
        rows = np.count_nonzero(column.codes >= 0)
        if len(column.levels) > min(MAX_LEVELS, rows - 1 if insist else rows / 2):
            return f"it holds names ({len(column.levels):,} different texts)"
    return None


def _kind_of_labels(column: InputColumn, any_count: bool) -> str | None:
    """Tell numbers that only label the rows."""
    if not isinstance(column, NumberColumn) or len(column.values) < FEWEST_ROW_NUMBERS:
        return None
    if holds_dates(column):
        return "dates"
    return "row numbers" if _numbers_the_rows(column, any_count) else None


def _numbers_the_rows(column: NumberColumn, any_count: bool) -> bool:
    values = column.values
    if _ID_NAME.fullmatch(column.name):
        return bool((values % 1 == 0).all()) and len(np.unique(values)) == len(values)
    if not (any_count or _COUNT_NAME.fullmatch(column.name)):
        return False
    return values[0] in (0, 1) and values[1] == values[0] + 1 and bool((np.diff(values) == 1).all())


def without_sparse(
    inputs: list[InputColumn], scored: NDArray[np.bool_], notes: list[str]
) -> list[InputColumn]:
    """Where a few columns would cost most of the rows, let those go instead."""
    total = np.count_nonzero(scored)
    gap_counts = [np.count_nonzero(scored[column.gaps]) for column in inputs]
    if sum(gap_counts) <= total / 2:
        return inputs
    fullest_first = sorted(range(len(inputs)), key=gap_counts.__getitem__)
    complete, kept = scored, 0
    for place in fullest_first:
        complete = complete & ~inputs[place].gaps
        if np.count_nonzero(complete) < total / 2:
            break
        kept += 1
    sparse = {p for p in fullest_first[kept:] if gap_counts[p] >= SPARSE_SHARE * total}
    if not kept or len(sparse) < len(inputs) - kept:
        return inputs
    for place in sorted(sparse):
        notes.append(
            f"Left out {inputs[place].name!r}: {gap_counts[place]:,} of its {total:,} values "
            f"are missing ({option('columns')} keeps it)."
        )
    return [column for place, column in enumerate(inputs) if place not in sparse]
