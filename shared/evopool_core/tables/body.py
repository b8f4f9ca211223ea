"""Turns a grid into a table: drops what is no data, then names and types the columns."""

import re
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from evopool_core.errors import InputError
from evopool_core.formula.names import made_distinct
from evopool_core.tables.columns import Context, Undecided, decided, text_column, type_column
from evopool_core.tables.grid import Cells, Grid, is_text, matches, to_arrow, to_mask
from evopool_core.tables.reading import Reading
from evopool_core.tables.spelling import Mark, is_date, is_missing, unit_of
from evopool_core.tables.table import (
    NumberColumn,
    Table,
    TableColumn,
    UnclearColumn,
    counted,
    fold,
    quoted,
)
from evopool_core.tables.totals import find_totals

MOST_FOOTER_ROWS = 20
MOST_UNCALCULATED_TOTALS = 2  # so few formulas may have left the table as its footer
RECALCULATE = (
    "the workbook has formulas without their values: open it in a spreadsheet program, "
    "recalculate it and save it"
)
_TOTAL = re.compile(r"(grand |sub)?totals?|sum|summe|gesamt|mean|average|std\.? ?dev\.?", re.I)


def to_table(grid: Grid, reading: Reading) -> Table:
    positions = _drop_empty_columns(grid)
    blank, is_data = _blank_rows(grid.columns), ~_repeated_headers(grid)
    footer, labels = _footer(grid, blank)
    if not reading.fitted:
        is_data &= ~(blank | footer)
        if labels:
            count = counted(len(labels), "row")
            grid.notes.append(f"Skipped {count} under the table, from {quoted(labels[-1:])}.")
    names, rows = _names(grid), _keep(grid, is_data)
    columns, decimal = _typed(grid, names, rows, reading, labels if reading.fitted else [])
    may_skip = reading.rules.skip_totals_anywhere and not reading.fitted
    if may_skip and (totals := _totals(grid, columns)).any():
        first = grid.locate([int(rows[totals.argmax()])])[0]
        count = counted(int(np.count_nonzero(totals)), "row")
        grid.notes.append(f"Skipped {count} of totals or averages, from {first}.")
        rows = rows[_keep(grid, ~totals)]
        columns, decimal = _typed(grid, names, rows, reading, [])
    columns = [_checked(c, grid, at) for c, at in zip(columns, positions, strict=True)]
    grid.notes += [_unit_note(c) for c in columns if isinstance(c, NumberColumn) and c.unit]
    has_header, notes = grid.header is not None, tuple(grid.notes)
    table = Table(tuple(columns), len(rows), has_header, notes, positions, grid.separator, decimal)
    return replace(table, sheets=grid.sheets, sheet=grid.sheet)


def _keep(grid: Grid, mask: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Drop the other rows, a column at a time, so that the table is not held twice."""
    if not mask.any():
        raise InputError(RECALCULATE if grid.uncalculated else "the file has no rows of data")
    for place in range(0 if mask.all() else len(grid.columns)):
        grid.columns[place] = grid.columns[place].filter(to_arrow(mask))
    return np.flatnonzero(mask)


def _typed(
    grid: Grid, names: list[str], rows: NDArray[np.intp], reading: Reading, labels: list[str]
) -> tuple[list[TableColumn], Mark | None]:
    """Give the columns and their decimal mark. Among numbers, the footer's `labels` are gaps."""
    given, levels = reading.options, reading.fitted.levels if reading.fitted else {}
    options = given.model_copy(update={"missing": (*given.missing, *labels)})
    locate = grid.locate
    context = Context(options, reading.rules, lambda at: locate(rows[list(at)].tolist()))
    typed: list[TableColumn | Undecided] = []
    proven = set(grid.marks)
    for name, cells in zip(names, grid.columns, strict=True):
        if (known := levels.get(fold(name))) is not None:
            typed.append(text_column(name, cells, given.missing, na_is_value="NA" in known))
        else:
            column, mark = type_column(name, cells, context)
            typed.append(column)
            proven |= {mark} if mark else set()
    if not proven and (remembered := reading.remembered_decimal(grid.separator)):
        proven = {remembered}
    columns = [
        decided(c, proven, grid.usual_mark, options.missing) if isinstance(c, Undecided) else c
        for c in typed
    ]
    return columns, options.decimal or (min(proven) if len(proven) == 1 else None)


def _totals(grid: Grid, columns: list[TableColumn]) -> NDArray[np.bool_]:
    numbers = [column.values for column in columns if isinstance(column, NumberColumn)]
    pairs = zip(grid.columns, columns, strict=True)
    labels = [cells for cells, c in pairs if is_text(cells) and not isinstance(c, NumberColumn)]
    return find_totals(labels, numbers) if numbers else np.zeros(len(grid.columns[0]), np.bool_)


def _checked(column: TableColumn, grid: Grid, position: int) -> TableColumn:
    """Add what the file says of the column besides its cells."""
    if not isinstance(column, NumberColumn):
        return column
    uncalculated = grid.uncalculated.get(position, 0)
    if uncalculated > MOST_UNCALCULATED_TOTALS or (uncalculated and column.gaps.any()):
        problem = f"in column {column.name!r}, {RECALCULATE}"
        return UnclearColumn(column.name, lambda: problem, column.labels)
    return replace(column, stated_unit=grid.units.get(position, ""))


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
            repeats &= matches(cells, rf"^\W*{re.escape(name)}$")
    if count := np.count_nonzero(repeats):
        grid.notes.append(f"Skipped {counted(int(count), 'repeat')} of the header.")
    return repeats


def _footer(grid: Grid, blank: NDArray[np.bool_]) -> tuple[NDArray[np.bool_], list[str]]:
    """Find the totals and remarks under a table, and their labels from the bottom up."""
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
    return footer, labels
