"""Splits a text file into cells."""

import codecs
import csv
import io
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import charset_normalizer
import pyarrow as pa
import pyarrow.csv

from evopool_core.errors import InputError
from evopool_core.tables.grid import Cells, Grid, matches
from evopool_core.tables.header import find_layout
from evopool_core.tables.spelling import MISSING, Mark, unit_of
from evopool_core.tables.table import ReadOptions, check_shape, counted, quoted

HEAD_LINES = 300  # the header must be among these
HEAD_BYTES = 2**20
DIALECT_CHARACTERS = 6000
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]  # the first that fits is taken
_ONE_COLUMN = "\x1f"  # a delimiter that no file has
_NAMED_DELIMITERS = {"tab": "\t", "space": " ", "": _ONE_COLUMN}
_UNCLOSED_QUOTE = "there is an unclosed quote"


def read_text(content: bytes, options: ReadOptions) -> Grid:
    text = _as_utf8(content)
    delimiter, quote = _dialect(text)
    delimiter = options.delimiter or delimiter
    delimiter = _NAMED_DELIMITERS.get(delimiter, delimiter)
    return Text(_squeezed(text) if delimiter == " " else text, delimiter, quote).split(options)


class Text:
    """UTF-8 text in a known dialect. Messages call a line of it `line_word`."""

    def __init__(self, text: bytes, delimiter: str, quote: str, line_word: str = "line") -> None:
        self._text, self._delimiter, self._quote = text, delimiter, quote
        self._line_word = line_word
        self._width = self._lines_above = 0
        self._remarks: list[str] = []
        self._misfit: Any = None

    def split(self, options: ReadOptions) -> Grid:
        lines = _head(self._text)
        try:
            head = list(self._records(b"".join(lines)))
        except csv.Error as error:
            raise InputError(f"{_UNCLOSED_QUOTE}, or the file is no table: {error}") from None
        check_shape(0, max((len(cells) for _, cells in head), default=0))
        layout = find_layout([cells for _, cells in head], options.missing)
        self._width = layout.width
        self._lines_above = head[layout.start - 1][0] if layout.start else 0
        line_ends = self._text.count(b"\n") or self._text.count(b"\r")
        check_shape(line_ends, layout.width)
        columns = self._body(sum(map(len, lines[: self._lines_above])), options)
        if self._quote.encode() in self._text and self._lines_above + len(columns[0]) < line_ends:
            self._refuse_swallowed_rows(columns)
        notes = list(layout.notes)
        if self._remarks:
            count = counted(len(self._remarks), "line")
            notes.append(f"Skipped {count} of text, from {quoted(self._remarks[:1])}.")
        usual_mark: Mark = "," if self._delimiter == ";" else "."
        return Grid(layout.header, columns, self._locate, usual_mark, notes)

    def _body(self, start: int, options: ReadOptions) -> list[Cells]:
        if start == len(self._text):
            raise InputError("the file has no rows of data")
        names = [str(place) for place in range(self._width)]
        try:
            body = pyarrow.csv.read_csv(
                pa.py_buffer(self._text)[start:],
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**22),
                pyarrow.csv.ParseOptions(
                    delimiter=self._delimiter,
                    quote_char=self._quote,
                    newlines_in_values=self._quote.encode() in self._text,
                    ignore_empty_lines=self._width > 1,  # in a lone column they are gaps
                    invalid_row_handler=self._on_other_width,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[*MISSING, *options.missing],
                    strings_can_be_null=True,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid as error:
            if (row := self._misfit) is None:
                raise InputError(f"{_UNCLOSED_QUOTE}, or the file is damaged: {error}") from None
            raise InputError(
                f"{self._locate([row.number - 1], of_any_width=True)[0]} has "
                f"{counted(row.actual_columns, 'cell')}, but the table has {self._width} columns: "
                f"{quoted([row.text])}"
            ) from None
        return list(body.columns)

    def _on_other_width(self, row: Any) -> str:
        """Skip a remark. Any other row of the wrong width may have its values out of place."""
        cells = [cell for cell in row.text.split(self._delimiter) if cell.strip(' \t"')]
        if not cells:
            return "skip"
        is_text = len(cells) == 1 or not any(unit_of(cell) is not None for cell in cells)
        if cells[0].startswith("#") or (is_text and _is_prose(row.text)):
            self._remarks.append(row.text)
            return "skip"
        self._misfit = row
        return "error"

    def _refuse_swallowed_rows(self, columns: list[Cells]) -> None:
        """A stray quote makes one cell of all the rows up to the next."""
        mark = rf"\x{ord(self._delimiter):02x}"
        like_a_row = rf"[\r\n](?:[^\r\n{mark}]*{mark}){{{min(self._width - 1, 50)}}}"
        for cells in columns:
            if (found := matches(cells, like_a_row)).any():
                found &= matches(cells, rf"[\r\n].*(?:{mark}-?\d|\d{mark})")
            if found.any():
                place = self._locate([int(found.argmax())])[0]
                raise InputError(f"{_UNCLOSED_QUOTE} in {place}: its cell takes in further rows")

    def _locate(self, rows: Sequence[int], *, of_any_width: bool = False) -> list[str]:
        found, last_line = [], 0
        with suppress(csv.Error):  # at a huge cell, the lines so far must do
            for line, cells in self._records(self._text):
                counts = len(cells) == self._width or (of_any_width if cells else self._width == 1)
                if counts and line > self._lines_above:
                    found.append(last_line + 1)
                if len(found) > max(rows):
                    break
                last_line = line
        found.append(last_line + 1)
        return [f"{self._line_word} {found[min(row, len(found) - 1)]:,}" for row in rows]

    def _records(self, text: bytes) -> Iterator[tuple[int, list[str]]]:
        """Yield each row after the number of the line on which it ends."""
        lines = io.TextIOWrapper(io.BytesIO(text), "utf-8", errors="replace", newline="")
        reader = csv.reader(lines, delimiter=self._delimiter, quotechar=self._quote)
        return ((reader.line_num, cells) for cells in reader)


def _as_utf8(content: bytes) -> bytes:
    # The library scores readings by their likeness to prose, which says little of a table.
    readings = charset_normalizer.from_bytes(
        content, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    text = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if text is not None and text.encoding != "utf_8":
        content = str(text).encode()
    if text is None or b"\0" in content:
        raise InputError(
            "the file is damaged, or is not text (UTF-8, UTF-16 with a byte-order mark, "
            "Windows-1252), a workbook or Parquet"
        )
    return content.removeprefix(codecs.BOM_UTF8)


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


def _is_prose(line: str) -> bool:
    """Tell a remark from a row that was cut short, or is split in another way."""
    return sum(map(str.isalpha, line)) > sum(map(str.isdigit, line))
