"""Tells a file's format by its first bytes, never by its name, and gets its cells."""

import csv
import io
import zipfile
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa

from evopool_core.errors import InputError
from evopool_core.tables.delimited import Text
from evopool_core.tables.dialect import HEAD_LINES, decode
from evopool_core.tables.grid import Cells, Grid
from evopool_core.tables.table import MAX_FILE_BYTES, ReadOptions, check_shape, fold, quoted

_ZIP, _OLD_EXCEL, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"
_COMPRESSED = (b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf")
_UNPACKS_TOO_LARGE = f"the file unpacks to more than the limit of {MAX_FILE_BYTES >> 30} GiB"


def read_grid(content: bytes, options: ReadOptions, *, keep_text: bool) -> Grid:
    """With `keep_text`, what a file has as text is not turned into numbers on the way."""
    if content.startswith((_ZIP, _OLD_EXCEL)):
        return _read_workbook(content, options, keep_text)
    if options.sheet is not None:
        raise InputError("a sheet was named, but the file is no workbook")
    if content.startswith(_COMPRESSED):
        raise InputError("the file is compressed: unpack it first")
    if content.startswith(_PARQUET):
        return _read_parquet(content)
    return Text(*decode(content, options.delimiter)).split(options, keep_text=keep_text)


def _read_workbook(content: bytes, options: ReadOptions, keep_text: bool) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if content.startswith(_ZIP):
            members = zipfile.ZipFile(io.BytesIO(content)).infolist()
            if sum(member.file_size for member in members) > MAX_FILE_BYTES:
                raise InputError(_UNPACKS_TOO_LARGE)
        sheet, notes = _choose_sheet(CalamineWorkbook.from_filelike(io.BytesIO(content)), options)
    except (CalamineError, zipfile.BadZipFile, NotImplementedError, UnicodeError) as error:
        raise InputError(
            f"the file is damaged, locked, too large or no workbook: {error}"
        ) from None
    last_row, last_column = sheet.end or (0, 0)
    check_shape(last_row + 1, last_column + 1)
    # As text, a sheet goes the same way as any other table. Python's floats print exactly.
    text, as_text = io.StringIO(), partial(_as_text, options.decimal or ".")
    csv.writer(text).writerows(map(as_text, row) for row in sheet.to_python(skip_empty_area=False))
    grid = Text(text.getvalue().encode(), ",", '"', "row").split(options, keep_text=keep_text)
    return replace(grid, notes=notes + grid.notes)


def _choose_sheet(workbook: Any, options: ReadOptions) -> tuple[Any, list[str]]:
    """Take the sheet that was named, or else the only one that could be the table."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    names = workbook.sheet_names
    if (wanted := options.sheet) is not None:
        by_name = {str(place): name for place, name in enumerate(names, 1)}
        by_name |= {fold(name): name for name in names}
        if fold(wanted) not in by_name:
            raise InputError(f"there is no sheet {wanted!r}: the sheets are {quoted(names)}")
        return workbook.get_sheet_by_name(by_name[fold(wanted)], load_merged_cells=False), []
    shown = [
        workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    filled = [sheet for sheet in shown if sheet.height]
    if not filled:
        raise InputError("the workbook is empty")
    chosen = next((sheet for sheet in filled if _is_mostly_numbers(sheet)), filled[0])
    others = [sheet.name for sheet in filled if sheet is not chosen]
    if not others:
        return chosen, []
    return chosen, [f"Read the sheet {chosen.name!r}; --sheet picks {quoted(others, 'or')}."]


def _is_mostly_numbers(sheet: Any) -> bool:
    rows = sheet.to_python(nrows=HEAD_LINES)
    return 2 * sum(sum(isinstance(cell, int | float) for cell in row) > 1 for row in rows) >= len(
        rows
    )


def _as_text(decimal: str, cell: object) -> object:
    if not isinstance(cell, float):
        return cell
    text = repr(cell).removesuffix(".0")
    if text[-4:-3] == "." and text[-3:].isdecimal():  # or 1.234 could be taken for thousands
        text += "0"
    return text.replace(".", decimal)


def _read_parquet(content: bytes) -> Grid:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(
            pa.BufferReader(content), page_checksum_verification=True
        )
        facts = file.metadata
        check_shape(facts.num_rows, facts.num_columns)
        groups = map(facts.row_group, range(facts.num_row_groups))
        if sum(group.total_byte_size for group in groups) > 2 * MAX_FILE_BYTES:
            raise InputError(_UNPACKS_TOO_LARGE)
        table = file.read()
        table.validate(full=True)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"the Parquet file is damaged: {error}") from None
    flat = [
        (n, _numbers_or_text(c)) for n, c in zip(table.column_names, table.columns, strict=True)
    ]
    other = [name for name, cells in flat if cells is None]
    return Grid(
        header=[name for name, cells in flat if cells is not None],
        columns=[cells for _, cells in flat if cells is not None],
        locate=lambda rows: [f"row {row + 1:,}" for row in rows],
        usual_mark=".",
        notes=[f"Left out {quoted(other)}: neither numbers nor text."] if other else [],
    )


def _numbers_or_text(cells: Cells) -> Cells | None:
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        return cells.cast(pa.float64(), safe=False)
    try:
        return cells.cast(pa.string())
    except pa.ArrowException:
        return None
