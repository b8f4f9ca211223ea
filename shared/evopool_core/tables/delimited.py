"""Splits a text file into cells."""

import csv
import io
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import charset_normalizer
import pyarrow as pa
import pyarrow.csv

from evopool_core.errors import InputError
from evopool_core.tables.grid import Grid
from evopool_core.tables.header import find_layout
from evopool_core.tables.spelling import MISSING, Mark
from evopool_core.tables.table import ReadOptions, check_shape, counted, quoted

HEAD_LINES = 300  # the header must be among these
HEAD_BYTES = 2**20
DIALECT_CHARACTERS = 6000
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_ONE_COLUMN = "\x1f"  # a delimiter that no file has
_NAMED_DELIMITERS = {"tab": "\t", "space": " ", "": _ONE_COLUMN}
_USUAL_MARK: dict[str, Mark] = {";": ","}


def read_text(content: bytes, options: ReadOptions) -> Grid:
    text = _as_utf8(content)
    delimiter, quote = _dialect(text)
    delimiter = options.delimiter or delimiter
    delimiter = _NAMED_DELIMITERS.get(delimiter, delimiter)
    return split(_squeezed(text) if delimiter == " " else text, delimiter, quote, options, "line")


def split(text: bytes, delimiter: str, quote: str, options: ReadOptions, unit: str) -> Grid:
    """Split UTF-8 text. Messages call its lines `unit`."""
    records = partial(_records, delimiter=delimiter, quote=quote)
    lines = _head(text)
    try:
        head = list(records(b"".join(lines)))
        check_shape(0, max((len(cells) for _, cells in head), default=0))
        layout = find_layout([cells for _, cells in head], options.missing)
    except csv.Error as error:
        raise InputError(f"the file is no table: {error}") from None
    lines_above = head[layout.start - 1][0] if layout.start else 0
    start = sum(map(len, lines[:lines_above]))
    check_shape(text.count(b"\n") or text.count(b"\r"), layout.width)
    has_blank_rows = layout.width == 1  # with one column, an empty line is a missing value
    remarks: list[str] = []
    misfits: list[Any] = []

    def on_other_width(row: Any) -> str:
        cells = [c.strip() for _, record in records(row.text.encode()) for c in record if c.strip()]
        is_remark = (
            not cells or cells[0].startswith("#") or (len(cells) == 1 and _is_prose(cells[0]))
        )
        if is_remark:
            remarks.extend([" ".join(cells)] if cells else [])
            return "skip"
        misfits.append(row)
        return "error"

    def line_numbers(rows: Sequence[int], *, of_any_width: bool = False) -> list[str]:
        numbers = (
            number
            for number, cells in records(text)
            if number > lines_above
            and (len(cells) == layout.width or (of_any_width if cells else has_blank_rows))
        )
        found = list(islice(numbers, max(rows) + 1))
        return [f"{unit} {found[min(row, len(found) - 1)]:,}" for row in rows]

    names = [str(place) for place in range(layout.width)]
    if start == len(text):
        raise InputError("the file has no rows of data")
    try:
        cells = pyarrow.csv.read_csv(
            pa.py_buffer(text)[start:],
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=4 * 2**20),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                quote_char=quote,
                newlines_in_values=quote.encode() in text,
                ignore_empty_lines=not has_blank_rows,
                invalid_row_handler=on_other_width,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[*MISSING, *options.missing],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid as error:
        if not misfits:
            raise InputError(
                f"the file is damaged, perhaps by an unclosed quote: {error}"
            ) from None
        row = misfits[0]
        raise InputError(
            f"{line_numbers([row.number - 1], of_any_width=True)[0]} has "
            f"{counted(row.actual_columns, 'cell')}, but the table has {layout.width} columns: "
            f"{quoted([row.text])}"
        ) from None
    notes = list(layout.notes)
    if remarks:
        notes.append(
            f"Skipped {counted(len(remarks), 'line')} of text, from {quoted(remarks[:1])}."
        )
    return Grid(layout.header, cells.columns, line_numbers, _USUAL_MARK.get(delimiter, "."), notes)


def _as_utf8(content: bytes) -> bytes:
    # With a threshold of 1 no table is too unlike prose to count as text.
    text = charset_normalizer.from_bytes(
        content, cp_isolation=_ENCODINGS, threshold=1.0, preemptive_behaviour=False
    ).best()
    if text is not None:
        content = content if text.encoding == "utf_8" else str(text).encode()
    if text is None or b"\0" in content:
        raise InputError("the file is damaged, or is not text, a workbook or Parquet")
    return content.removeprefix(b"\xef\xbb\xbf")


def _head(text: bytes) -> list[bytes]:
    lines = text[:HEAD_BYTES].splitlines(keepends=True)
    if len(text) > HEAD_BYTES and len(lines) > 1:
        lines.pop()  # it was cut off
    return lines[:HEAD_LINES]


def _dialect(text: bytes) -> tuple[str, str]:
    import clevercsv

    lines = _squeezed(b"".join(_head(text)), blanks=b" ").decode(errors="ignore").splitlines()
    sample: list[str] = []
    size = 0
    for line in reversed(lines):  # from the bottom, away from any title
        if line and not line.startswith("#") and (size < DIALECT_CHARACTERS or len(sample) < 3):
            sample.append(line[:DIALECT_CHARACTERS])
            size += len(line)
    dialect = clevercsv.Detector().detect("\n".join(reversed(sample)), delimiters=list(",;\t| "))
    if dialect is None:
        return ",", '"'
    return dialect.delimiter or "", "'" if dialect.quotechar == "'" else '"'


def _squeezed(text: bytes, blanks: bytes = b" \t") -> bytes:
    """Make each run of blanks one space, and take it off the ends of lines."""
    text = text.translate(bytes.maketrans(blanks, b" " * len(blanks)))
    while b"  " in text:
        text = text.replace(b"  ", b" ")
    for end in (b"\n", b"\r"):
        text = text.replace(b" " + end, end).replace(end + b" ", end)
    return text.strip(b" ")


def _records(text: bytes, delimiter: str, quote: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with the number of the line on which it ends."""
    lines = io.TextIOWrapper(io.BytesIO(text), "utf-8", errors="replace", newline="")
    reader = csv.reader(lines, delimiter=delimiter, quotechar=quote)
    return ((reader.line_num, cells) for cells in reader)


def _is_prose(cell: str) -> bool:
    """Whether a lone cell is a remark, and not a row that was cut short or split otherwise."""
    return sum(map(str.isalpha, cell)) >= sum(map(str.isdigit, cell))
