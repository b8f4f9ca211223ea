"""Splits a text file into cells."""

import csv
import io
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from evopool_core.errors import InputError
from evopool_core.pool.local import available_cores
from evopool_core.tables.formats.dialect import ONE_COLUMN, head_lines
from evopool_core.tables.formats.header import find_layout
from evopool_core.tables.grid import Cells, Grid, is_text, joined, matches, with_gaps
from evopool_core.tables.reading import Reading
from evopool_core.tables.spelling import MISSING, Mark, are_codes, is_plain, proven_marks, unit_of
from evopool_core.tables.table import (
    MAX_COLUMNS,
    MAX_ROWS,
    Content,
    check_shape,
    counted,
    is_within_limits,
    quoted,
)

BLOCK_BYTES = 2**21  # what Arrow parses at once
SPAN_BYTES = BLOCK_BYTES - 2**16  # so that a span, to the end of its last line, is one block
MOST_THREADS = 8
_UNCLOSED_QUOTE = "there is an unclosed quote"


class Text:
    """UTF-8 text in a known dialect. Messages call a line of it `line_word`."""

    def __init__(self, text: Content, delimiter: str, quote: str, line_word: str = "line") -> None:
        self._text, self._delimiter, self._quote = text, delimiter, quote
        self._line_word = line_word
        self._width = self._lines_above = 0
        self._end = len(text)
        self._remarks: list[tuple[int, str]] = []  # each after so many of the table's rows
        self._lines_skipped = 0
        self._misfit: Any = None

    def split(self, reading: Reading, separator: str | None) -> Grid:
        options, fitted = reading.options, reading.fitted
        lines = head_lines(self._text)
        try:
            head = list(self._records(b"".join(lines)))
        except csv.Error as error:
            raise InputError(f"{_UNCLOSED_QUOTE}, or the file is no table: {error}") from None
        if (widest := max((len(cells) for _, cells in head), default=0)) > MAX_COLUMNS:
            check_shape(self._line_ends(), widest)
        layout = find_layout([cells for _, cells in head], reading, spaced=self._delimiter == " ")
        self._width = layout.width
        self._lines_above = head[layout.start - 1][0] if layout.start else 0
        if not is_within_limits(len(self._text) // layout.width, layout.width):
            check_shape(self._line_ends(), layout.width)
        start = sum(map(len, lines[: self._lines_above]))
        if fitted:  # every row gets a prediction, so the padding under the table must go first
            self._end = self._end_of_cells()
        if start >= self._end:
            raise InputError("the file has no rows of data")
        rows = [cells for _, cells in head[layout.start :] if len(cells) == layout.width]
        usual: Mark = "," if self._delimiter == ";" else "."
        if fitted and fitted.decimal and separator in (fitted.separator, ONE_COLUMN):
            usual = fitted.decimal
        proven = {options.decimal} if options.decimal else proven_marks(chain(*rows))
        mark = min(proven) if proven else usual
        keep_text = bool(fitted and fitted.levels)
        plain = [
            not keep_text and len(proven) < 2 and is_plain(cells, mark, options.missing)
            for cells in zip(*rows, strict=True)
        ]
        has_codes = any(any(c) and are_codes(map(str.strip, c)) for c in zip(*rows, strict=True))
        keep_na = keep_text or (has_codes and reading.rules.na_among_codes_is_a_value)
        gap_words = [word for word in MISSING if word != "NA" or not keep_na]
        columns = self._columns(start, plain, mark, [*gap_words, *options.missing])
        if any(map(is_text, columns)) and self._has_quotes(start, len(self._text)):
            self._refuse_swallowed_rows(columns)
        notes = list(layout.notes)
        if fitted:
            columns = self._with_remarks_as_gaps(columns)
        if self._remarks:
            count, first = counted(len(self._remarks), "line"), quoted([self._remarks[0][1]])
            notes.append(f"Skipped {count} of text, from {first}.")
        shown = proven if not all(map(is_text, columns)) else set()
        return Grid(
            layout.header, columns, self._locate, usual, notes, shown, separator, layout.units
        )

    def _end_of_cells(self) -> int:
        tail = self._text[-SPAN_BYTES:]
        padding = tail[len(tail.rstrip(f"{self._delimiter} \t\r\n\x1a".encode())) :]
        return len(self._text) - len(padding) + len(b"".join(padding.splitlines(True)[:1]))

    def _with_remarks_as_gaps(self, columns: list[Cells]) -> list[Cells]:
        """A line of words may be a row that lacks its numbers, so it keeps its place."""
        places = [rows for rows, text in self._remarks if re.match(r"[^#\w]*\w", text)]
        if not places:
            return columns
        is_gap = np.insert(np.zeros(len(columns[0]), np.bool_), places, True)
        return [with_gaps(cells, is_gap) for cells in columns]

    def _columns(
        self, start: int, plain: list[bool], mark: Mark, gap_words: list[str]
    ) -> list[Cells]:
        """Columns that begin with plain numbers are read as numbers, in half the time of text.

        If anything in the file surprises, it is all read as text, and in order, to say where.
        """
        names = [str(place) for place in range(self._width)]

        def read(types: list[Any], on_other_width: Any, span: slice) -> list[Cells]:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(self._text)[span],
                pyarrow.csv.ReadOptions(
                    column_names=names, use_threads=False, block_size=BLOCK_BYTES
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self._delimiter,
                    quote_char=self._quote,
                    newlines_in_values=self._has_quotes(span.start, span.stop),
                    ignore_empty_lines=self._width > 1,  # in a lone column they are gaps
                    invalid_row_handler=on_other_width,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict(zip(names, types, strict=True)),
                    null_values=gap_words,
                    strings_can_be_null=True,
                    check_utf8=False,
                    decimal_point=mark,
                ),
            )
            return list(table.columns)

        if any(plain):
            types = [pa.float64() if numeric else pa.string() for numeric in plain]
            most_rows = min(len(self._text) // self._width, MAX_ROWS) + 1
            with suppress(pa.ArrowInvalid):
                each = _in_parallel if len(self._text) > SPAN_BYTES else map
                pieces = each(partial(read, types, None), self._spans(start))
                return joined(pieces, types, most_rows)
        try:
            return read([pa.string()] * self._width, self._on_other_width, slice(start, self._end))
        except pa.ArrowInvalid as error:
            if (row := self._misfit) is None:
                raise InputError(f"{_UNCLOSED_QUOTE}, or the file is damaged: {error}") from None
            raise InputError(
                f"{self._locate([row.number - 1], of_any_width=True)[0]} has "
                f"{counted(row.actual_columns, 'cell')}, but the table has {self._width} columns: "
                f"{quoted([row.text])}"
            ) from None

    def _spans(self, start: int) -> Iterator[slice]:
        """Cut the text at line ends that are outside quotes."""
        text, end, quotes = self._text, start, 0
        while end < self._end:
            last, end = end, text.find(b"\n", end + SPAN_BYTES, self._end) + 1 or self._end
            if self._has_quotes(last, end):
                quotes += text[last:end].count(self._quote.encode())
            if quotes % 2 == 0 or end == self._end:
                yield slice(start, end)
                start = end

    def _has_quotes(self, start: int, end: int) -> bool:
        return self._text.find(self._quote.encode(), start, end) >= 0

    def _line_ends(self) -> int:
        text, ends = self._text, 0
        for start in range(0, len(text), BLOCK_BYTES):
            block = text[start : start + BLOCK_BYTES]
            ends += block.count(b"\n") + (
                b"\r" in block and block.count(b"\r") - block.count(b"\r\n")
            )
            ends -= start > 0 and text[start - 1 : start + 1] == b"\r\n"
        return ends

    def _on_other_width(self, row: Any) -> str:
        """Skip a remark. Any other row of the wrong width may have its values out of place."""
        cells = [cell for cell in row.text.split(self._delimiter) if cell.strip(' \t"')]
        self._lines_skipped += 1
        if not cells:
            return "skip"
        is_words = len(cells) == 1 or not any(unit_of(cell) is not None for cell in cells)
        if cells[0].startswith("#") or (is_words and _is_prose(row.text)):
            self._remarks.append((row.number - self._lines_skipped, row.text))
            return "skip"
        self._misfit = row
        return "error"

    def _refuse_swallowed_rows(self, columns: list[Cells]) -> None:
        """A stray quote makes one cell of all the rows up to the next."""
        mark = rf"\x{ord(self._delimiter):02x}"
        like_a_row = rf"[\r\n](?:[^\r\n{mark}]*{mark}){{{min(self._width - 1, 50)}}}"
        if self._lines_above + len(columns[0]) >= self._line_ends():
            return
        for cells in filter(is_text, columns):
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

    def _records(self, text: Content) -> Iterator[tuple[int, list[str]]]:
        """Yield each row after the number of the line on which it ends."""
        lines = io.TextIOWrapper(io.BytesIO(text), "utf-8-sig", errors="replace", newline="")
        reader = csv.reader(lines, delimiter=self._delimiter, quotechar=self._quote)
        return ((reader.line_num, cells) for cells in reader)


def _in_parallel(
    read: Callable[[slice], list[Cells]], spans: Iterable[slice]
) -> Iterator[list[Cells]]:
    """Like `Executor.map`, but only a few pieces ahead, so that their memory is used again."""
    threads = min(available_cores(), MOST_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        ahead: deque[Future[list[Cells]]] = deque()
        for span in spans:
            ahead.append(pool.submit(read, span))
            if len(ahead) > threads:
                yield ahead.popleft().result()
        yield from (piece.result() for piece in ahead)


def _is_prose(line: str) -> bool:
    """Tell a remark from a row that was cut short, or is split in another way."""
    digits = sum(map(str.isdigit, line))
    return not digits or sum(map(str.isalpha, line)) > digits
