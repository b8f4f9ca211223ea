"""A program that `workbook` runs. It imports nothing of evopool, so that it starts at once.

It takes a workbook on standard input and its options as JSON in its one argument. It prints a line
of JSON about the sheets, and then the chosen sheet as CSV.
"""

import csv
import io
import json
import sys
from functools import partial
from typing import Any

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

SAMPLE_ROWS = 300


def main(wanted: str | None, decimal: str, most_memory: int, most_characters: int) -> None:
    if sys.platform == "linux":  # elsewhere such a limit is missing, or not kept
        import resource

        allowed = resource.getrlimit(resource.RLIMIT_DATA)[0]
        limit = most_memory if allowed < 0 else min(allowed, most_memory)
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
    sheets = _filled(workbook) if wanted is None else _named(workbook, wanted)
    sheets.sort(key=lambda sheet: not _is_mostly_numbers(sheet))
    with io.TextIOWrapper(sys.stdout.buffer, "utf-8", newline="") as out:
        print(json.dumps([workbook.sheet_names, [sheet.name for sheet in sheets]]), file=out)
        writer, as_text, written = csv.writer(out), partial(_as_text, decimal), 0
        for row in sheets[0].to_python(skip_empty_area=False) if sheets else ():
            written += writer.writerow(map(as_text, row))
            if written > most_characters:
                raise MemoryError


def _named(workbook: Any, wanted: str) -> list[Any]:
    names = workbook.sheet_names
    by_name = {str(place): name for place, name in enumerate(names, 1)}
    by_name |= {name.strip().casefold(): name for name in names}
    name = by_name.get(wanted.strip().casefold())
    return [] if name is None else [workbook.get_sheet_by_name(name, load_merged_cells=False)]


def _filled(workbook: Any) -> list[Any]:
    shown = (
        workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    )
    return [sheet for sheet in shown if sheet.height]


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
