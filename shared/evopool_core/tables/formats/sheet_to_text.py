"""A program that `workbook` runs. It imports nothing of evopool, so that it starts at once.

It takes a workbook on standard input and its options as JSON in its one argument. It prints a line
of JSON about the sheets, and then the chosen sheet as CSV.
"""

import csv
import io
import json
import re
import sys
import zipfile
from collections import Counter
from contextlib import suppress
from functools import partial, reduce
from typing import Any
from xml.etree import ElementTree

from python_calamine import (
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

SAMPLE_ROWS = 300
_FORMULA_CELL = re.compile(
    rb'<c r="([A-Z]{1,3})(\d+)"([^<>]*)>\s*<f\b[^<>]*>(?:[^<]*</f>)?\s*(?:<v>([^<]*))?'
)


def main(
    wanted: str | None,
    preferred: str | None,
    decimal: str,
    fill_merged: bool,
    find_uncalculated: bool,
    most_memory: int,
    most_characters: int,
) -> None:
    if sys.platform == "linux":  # elsewhere such a limit is missing, or not kept
        import resource

        allowed = resource.getrlimit(resource.RLIMIT_DATA)[0]
        limit = most_memory if allowed < 0 else min(allowed, most_memory)
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    content = sys.stdin.buffer.read()
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    if wanted is None:
        sheets = _named(workbook, preferred or "") or _filled(workbook)
    else:
        sheets = _named(workbook, wanted)
    sheets.sort(key=lambda sheet: not _is_mostly_numbers(sheet))
    rows = sheets[0].to_python(skip_empty_area=False) if sheets else []
    uncalculated = _uncalculated(content, sheets[0].name) if rows and find_uncalculated else []
    for row, column in uncalculated:
        with suppress(IndexError):
            rows[row][column] = ""
    if rows and fill_merged:
        _fill_merged(rows, sheets[0])
    with io.TextIOWrapper(sys.stdout.buffer, "utf-8", newline="") as out:
        counts = Counter(column for _, column in uncalculated).most_common()
        print(json.dumps([workbook.sheet_names, [s.name for s in sheets], counts]), file=out)
        writer, as_text, written = csv.writer(out), partial(_as_text, decimal), 0
        for row in rows:
            written += writer.writerow(map(as_text, row))
            if written > most_characters:
                raise MemoryError


def _named(workbook: Any, wanted: str) -> list[Any]:
    names = workbook.sheet_names
    by_name = {str(place): name for place, name in enumerate(names, 1)}
    by_name |= {name.strip().casefold(): name for name in names}
    name = by_name.get(wanted.strip().casefold())
    return [] if name is None else [_sheet(workbook, name)]


def _filled(workbook: Any) -> list[Any]:
    shown = (
        _sheet(workbook, sheet.name)
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    )
    return [sheet for sheet in shown if sheet.height]


def _sheet(workbook: Any, name: str) -> Any:
    try:
        return workbook.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return workbook.get_sheet_by_name(name, load_merged_cells=False)


def _fill_merged(rows: list[list[Any]], sheet: Any) -> None:
    """A label that spans rows holds for each. What spans columns is a title or a remark."""
    with suppress(MergedCellsNotSupported):
        for (top, left), (bottom, right) in sheet.merged_cell_ranges:
            for row in rows[top + 1 : bottom + 1] if left == right < len(rows[0]) else ():
                row[left] = rows[top][left]


def _uncalculated(content: bytes, name: str) -> list[tuple[int, int]]:
    """Find the formulas that a program wrote and none has calculated. calamine does not tell."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        (sheet,) = (sheet for sheet in book.iterfind(".//{*}sheet") if sheet.get("name") == name)
        ids = {value for key, value in sheet.items() if key.endswith("}id")}
        (path,) = (link.attrib["Target"] for link in links if link.get("Id") in ids)
        cells = archive.read(path[1:] if path.startswith("/") else f"xl/{path}")
    except (zipfile.BadZipFile, KeyError, ValueError, ElementTree.ParseError):
        return []  # it is no xlsx
    formulas = _FORMULA_CELL.findall(cells) if b"</f>" in cells else []
    # XlsxWriter stores 0 for every formula, and asks for a calculation when the file is opened.
    is_stale = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
    is_stale = is_stale and all(value == b"0" for *_, value in formulas)
    return [
        (int(row) - 1, reduce(lambda number, letter: 26 * number + letter - 64, letters, 0) - 1)
        for letters, row, attributes, value in formulas
        if is_stale or not (value or b't="str"' in attributes)
    ]


def _is_mostly_numbers(sheet: Any) -> bool:
    rows = sheet.to_python(nrows=SAMPLE_ROWS)
    numeric = [row for row in rows if sum(isinstance(cell, int | float) for cell in row) > 1]
    return 2 * len(numeric) >= len(rows)


def _as_text(decimal: str, cell: object) -> object:
    if not isinstance(cell, float):
        return cell
    text = repr(cell).removesuffix(".0")
    if text[-4:-3] == "." and text[-3:].isdecimal():  # or 1.234 could be taken for thousands
        text += "0"
    return text.replace(".", decimal)


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
