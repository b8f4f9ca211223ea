"""Turns a grid into a table: drops what is no data, then names and types the columns."""

import re
from collections.abc import Collection

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from evopool_core.errors import InputError
from evopool_core.formula.names import made_distinct
from evopool_core.tables.columns import Context, Undecided, decided, text_column, type_column
from evopool_core.tables.grid import Cells, Grid, is_text, to_arrow, to_mask
from evopool_core.tables.spelling import is_date, is_missing, unit_of
from evopool_core.tables.table import (
    NumberColumn,
    ReadOptions,
    Table,
    TableColumn,
    counted,
    fold,
    quoted,
)

MOST_FOOTER_ROWS = 20
_TOTAL = re.compile(r"(grand |sub)?totals?|sum|summe|gesamt|mean|average|std\.? ?dev\.?", re.I)


def to_table(grid: Grid, options: ReadOptions, as_text: Collection[str]) -> Table:
    """Takes the columns out of `grid` one by one, so that no table is held twice."""
    positions = _drop_empty_columns(grid)
    blank = _blank_rows(grid.columns)
    other = _repeated_headers(grid) | _footer(grid, blank)
    is_data = ~(blank | other)
    rows = int(np.count_nonzero(is_data))
    if not rows:
        raise InputError("the file has no rows of data")
    context = Context(options, lambda at: grid.locate(np.flatnonzero(is_data)[list(at)].tolist()))
    text_names = set(map(fold, as_text))
    typed: list[TableColumn | Undecided] = []
    proven = set(grid.marks)
    for name in _names(grid):
        cells = grid.columns.pop(0)
        if rows < len(cells):
            cells = cells.filter(to_arrow(is_data))
        if fold(name) in text_names:
            typed.append(text_column(name, cells, options.missing))
        else:
            column, mark = type_column(name, cells, context)
            typed.append(column)
            proven |= {mark} if mark else set()
    columns = tuple(
        decided(c, proven, grid.usual_mark, options.missing) if isinstance(c, Undecided) else c
        for c in typed
    )
    grid.notes += [_unit_note(c) for c in columns if isinstance(c, NumberColumn) and c.unit]
    places = np.flatnonzero(is_data[~other]) if blank[: _last(is_data)].any() else None
    return Table(columns, rows, grid.header is not None, tuple(grid.notes), places, positions)


def _last(mask: NDArray[np.bool_]) -> int:
    """Give the place of the last True, or -1."""
    return mask.tobytes().rfind(1)


def _unit_note(column: NumberColumn) -> str:
    if column.unit == "%":
        return f"Read the percentages in {column.name!r} as fractions: 5% is 0.05."
    return f"Read the numbers in {column.name!r} without their {column.unit!r}."


def _drop_empty_columns(grid: Grid) -> tuple[int, ...]:
    names = grid.header or [""] * len(grid.columns)
    kept = [i for i, cells in enumerate(grid.columns) if names[i] or cells.null_count < len(cells)]
    if not kept:
        raise InputError("the file has no rows of data")
    grid.columns = [grid.columns[place] for place in kept]
    grid.header = grid.header and [names[place] for place in kept]
    return tuple(kept)


def _names(grid: Grid) -> list[str]:
    if grid.header is None:
        last = len(grid.columns) - 1
        grid.notes.append(f"There is no header, so the columns are called x0 to x{last}.")
        return [f"x{place}" for place in range(last + 1)]
    written = [" ".join(name.split()) or f"unnamed_{i}" for i, name in enumerate(grid.header)]
    names = made_distinct(written)
    if renamed := [name for name, own in zip(names, written, strict=True) if name != own]:
        grid.notes.append(f"Some names repeat, so the later columns are called {quoted(renamed)}.")
    return names


def _blank_rows(columns: list[Cells]) -> NDArray[np.bool_]:
    blank = np.ones(len(columns[0]), np.bool_)
    for cells in columns:
        if blank.any():
            blank &= to_mask(cells.is_null(nan_is_null=True))
    return blank


def _repeated_headers(grid: Grid) -> NDArray[np.bool_]:
    """Files that were joined end to end have one for each part."""
    repeats = np.full(len(grid.columns[0]), grid.header is not None)
    for name, cells in zip(grid.header or [], grid.columns, strict=False):
        if not is_text(cells) or unit_of(name) is not None:
            repeats[:] = False
        if name and repeats.any():
            repeats &= to_mask(pc.ends_with(cells, name))
    if count := np.count_nonzero(repeats):
        grid.notes.append(f"Skipped {counted(int(count), 'repeat')} of the header.")
    return repeats


def _footer(grid: Grid, blank: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Find the totals and remarks under a table."""
    footer = np.zeros_like(blank)
    labels: list[str] = []
    while len(labels) < MOST_FOOTER_ROWS and (row := _last(~(blank | footer))) >= 0:
        cells = [column[row].as_py() for column in grid.columns]
        cells = [None if isinstance(cell, float) and np.isnan(cell) else cell for cell in cells]
        filled = [str(cell).strip() for cell in cells if cell is not None]
        label = filled[0]
        is_word = unit_of(label) is None and not is_date(label) and not is_missing(label)
        column = grid.columns[next(i for i, cell in enumerate(cells) if cell is not None)]
        is_remark = is_word and len(filled) == 1 < len(cells) and (" " in label or blank[row - 1])
        if not (is_remark or _TOTAL.fullmatch(label.rstrip(": "))) or not is_text(column):
            break
        if pc.sum(pc.ends_with(column, label)).as_py() > 1:  # then it is a category like others
            break
        footer[row] = True
        labels.append(label)
    if labels:
        count = counted(len(labels), "row")
        grid.notes.append(f"Skipped {count} under the table, from {quoted(labels[-1:])}.")
    return footer
