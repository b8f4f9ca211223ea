"""Finds the table among a file's first rows: what is title, header, units and data."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, pairwise

from evopool_core.errors import InputError
from evopool_core.tables.reading import FittedTable, Reading
from evopool_core.tables.spelling import is_date, is_missing, unit_of
from evopool_core.tables.table import counted, fold, quoted

SAMPLE_ROWS = 120
_UNIT_NAME = re.compile(
    r"[(\[].*[)\]]|.*[/%°^²³$€£].*|-+|1"
    r"|[pnuµμmcdhkMG]?(?:m[23]?|g|s|[lL]|N|Pa|J|W|Wh|V|A|Hz|K|mol|bar|Nm|t|[oO]hm|Ω)"
    r"|(?i:deg ?[cf]?|degrees?|rad|[cf]|h|hrs?|hours?|min|sec|d|days?|y|yrs?|years?|in|ft|lbs?|psi"
    r"|ppm|ppb|rpm|mph|db|usd|eur|pct|percent|count|units?|none|unitless)"
)


@dataclass(frozen=True)
class Layout:
    width: int
    start: int  # the first row of data
    header: list[str] | None
    notes: list[str] = field(default_factory=list)
    units: dict[int, str] = field(default_factory=dict)  # from a row under the header


@dataclass(frozen=True)
class _Row:
    place: int
    cells: list[str]
    missing: Collection[str]

    @cached_property
    def values(self) -> set[int]:
        """The columns in which it has a number or a date."""
        return {column for column, cell in enumerate(self.cells) if cell and _is_value(cell)}

    @cached_property
    def words(self) -> set[int]:
        rest = set(range(len(self.cells))) - self.values
        return {i for i in rest if not is_missing(self.cells[i], self.missing)}

    @cached_property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith("#") and not is_missing(self.cells[0])


def find_layout(head: Sequence[Sequence[str]], reading: Reading, *, spaced: bool) -> Layout:
    """Lay out a table from its first rows. If it is `spaced`, a title's words are cells."""
    missing, fitted = reading.options.missing, reading.fitted
    rows = [_Row(place, [c.strip() for c in cells], missing) for place, cells in enumerate(head)]
    rows = [row for row in rows if row.filled]
    if not rows:
        raise InputError("the file is empty")
    valued = list(islice((row for row in rows if row.values and not row.is_comment), SAMPLE_ROWS))
    # Among equally common widths, the later rows' one wins: titles come first.
    width = Counter(len(row.cells) for row in reversed(valued or rows)).most_common(1)[0][0]
    valued = [row for row in valued if len(row.cells) == width]
    numeric = _numeric_columns(valued)
    clear = [r for r in valued if not r.words & numeric and 2 * len(r.values) >= len(numeric)]
    top = [row for row in rows if not clear or row.place <= clear[0].place]
    if fitted and (layout := _layout_by_names(rows, top, width, numeric, fitted)):
        return layout
    if not clear or not numeric:
        header = next(row for row in rows if len(row.cells) == width)
        return Layout(width, header.place + 1, header.cells)
    above = top[:-1]
    if len(clear) > 1 and _counts_off(clear[0]) and not _counts_off(clear[1]):
        return Layout(width, clear[1].place, clear[0].cells, _skipped(above) + _doubt(clear[0]))
    layout = _layout_above(above, clear[0], numeric, spaced)
    if fitted and layout.header is None:  # what could be a row is not taken for a title
        could_be_rows = [r.place for r in above if len(r.cells) == width and not r.is_comment]
        return Layout(width, could_be_rows[0], None) if could_be_rows else layout
    return layout


def _layout_by_names(
    rows: list[_Row], top: list[_Row], width: int, numeric: set[int], fitted: FittedTable
) -> Layout | None:
    """The header is the row with a model's names, and all under it but its units is data."""

    def likeness(row: _Row) -> tuple[int, int]:
        return len(fitted.units.keys() & map(fold, row.cells)), len(row.words)

    aligned = (_aligned(row, top[-1]) for row in top)
    header = max((row for row in aligned if len(row.cells) == width), key=likeness, default=None)
    if header is None or not likeness(header)[0]:
        return None
    notes = _skipped([row for row in rows if row.place < header.place])
    start = header.place + 1
    units: dict[int, str] = {}
    for row in (_aligned(row, top[-1]) for row in rows if row.place > header.place):
        is_line = not row.words and _is_under_header(row)
        if not (is_line or _states_units(row, header, numeric, fitted)):
            break
        notes.append(_skipped_under_header(row))
        start, units = row.place + 1, _units(row, header) | units
    return Layout(width, start, header.cells, notes, units)


def _states_units(row: _Row, header: _Row, numeric: set[int], fitted: FittedTable) -> bool:
    """Tell units from a row of data that has words in place of its numbers."""
    stated = _units(row, header)
    if not stated.keys() & numeric or any(row.cells[column] != "1" for column in row.values):
        return False
    if any(fitted.units.get(fold(header.cells[i])) == unit for i, unit in stated.items()):
        return True
    known = {i for i in stated if _UNIT_NAME.fullmatch(row.cells[i])}
    return 2 * len(known) >= len(stated) and stated.keys() - numeric <= known


def _units(row: _Row, header: _Row) -> dict[int, str]:
    pairs = enumerate(zip(header.cells, row.cells, strict=False))
    cells = {i: cell for i, (name, cell) in pairs if i in row.words and cell != name}
    words = list(cells.values())
    if len(set(words)) < len(words) and not any(map(_UNIT_NAME.fullmatch, words)):
        return {}  # a placeholder, such as "tbd"
    return {column: re.sub(r"^[(\[](.*)[)\]]$", r"\1", cell) for column, cell in cells.items()}


def _skipped_under_header(row: _Row) -> str:
    return f"Skipped the row under the header: {quoted(row.filled, most=4)}."


def _is_value(cell: str) -> bool:
    is_plain = cell.removeprefix("-").replace(".", "", 1).isdigit()  # far quicker than a pattern
    return is_plain or unit_of(cell) is not None or is_date(cell)


def _numeric_columns(rows: list[_Row]) -> set[int]:
    rows = rows[len(rows) // 4 :]  # the first may be titles or a header with numbers in them
    values = Counter(column for row in rows for column in row.values)
    words = Counter(column for row in rows for column in row.words)
    return {column for column, count in values.items() if count >= words[column]}


def _counts_off(row: _Row) -> bool:
    """Whether it is a header such as 0, 1, 2 or a row of years or wavelengths."""
    cells = [row.cells[column] for column in sorted(row.values)]
    if len(cells) < 3 or not all(cell.isdecimal() for cell in cells):
        return False
    steps = {int(later) - int(earlier) for earlier, later in pairwise(cells)}
    if cells[0] == "0":
        return steps == {1}
    return len(cells) > 3 and len(cells[0]) > 2 and len(steps) == 1 and min(steps) > 0


def _layout_above(above: list[_Row], first_clear: _Row, numeric: set[int], spaced: bool) -> Layout:
    width = len(first_clear.cells)
    used = numeric | first_clear.words

    def could_name(row: _Row) -> bool:
        enough = len(row.filled) >= min(len(used), 2) and 2 * len(row.filled) >= len(used)
        return enough and bool(row.words & numeric) and len(row.cells) == width

    above = [_aligned(row, first_clear) for row in above]
    named = [row for row in above if could_name(row)]
    # A row with as many numbers as words is data with a stray word, if a header stands above it.
    wordy = [row for row in named if len(row.words & numeric) > len(row.values & numeric)]
    if not named:
        return _without_header(above, first_clear, numeric)
    header = last = (wordy or named[:1])[-1]
    notes, units = [], {}
    for upper, lower in pairwise(wordy[-3:]):
        if _are_names_and_units(upper, lower, spaced):
            header, units = upper, _units(lower, upper)
            notes.append(f"Skipped the units under the header: {quoted(lower.filled, most=4)}.")
            break
    start = last.place + 1
    for row in above:
        if row.place == start and _is_under_header(row):
            notes.append(_skipped_under_header(row))
            start, units = start + 1, _units(row, header) | units
    skipped = _skipped([row for row in above if row.place < header.place])
    return Layout(width, start, header.cells, skipped + _doubt(header) + notes, units)


def _aligned(row: _Row, data: _Row) -> _Row:
    """Fit the headers of NumPy (after a #), of R (no name for row numbers), and ragged ends."""
    cells, width = row.cells, len(data.cells)
    if cells[0] == "#" and len(cells) == width + 1:
        cells = cells[1:]
    elif cells[0].startswith("#") and len(cells[0]) > 1 and len(cells) == width:
        cells = [cells[0][1:].strip(), *cells[1:]]
    elif len(cells) == width - 1 > 1 and not data.cells[-1]:
        cells = [*cells, ""]
    elif len(cells) == width - 1 > 1 and data.cells[0] == "1" and not row.values:
        cells = ["", *cells]
    elif len(cells) > width and not any(cells[width:]):
        cells = cells[:width]
    return _Row(row.place, cells, row.missing)


def _are_names_and_units(upper: _Row, lower: _Row, spaced: bool) -> bool:
    if len(upper.filled) < len(lower.filled) or lower.place > upper.place + 2:
        return False
    if 2 * sum(bool(_UNIT_NAME.fullmatch(cell)) for cell in lower.filled) >= len(lower.filled):
        return 2 * len(set(upper.filled)) > len(lower.filled)
    names_all = len(set(upper.filled)) == len(upper.cells) > 2 and not upper.is_comment
    if names_all and not spaced and lower.place == upper.place + 1:  # no title fills every cell
        return True
    return len(set(lower.filled)) < len(set(upper.filled))


def _is_under_header(row: _Row) -> bool:
    """Whether it gives a few columns their units, or is a line drawn under the names."""
    if row.values or not all(map(_UNIT_NAME.fullmatch, row.filled)):
        return False
    return bool(row.words) or "---" in row.filled[0]


def _without_header(above: list[_Row], first_clear: _Row, numeric: set[int]) -> Layout:
    width, start = len(first_clear.cells), first_clear.place
    while above and len(above[-1].cells) == width and not above[-1].words & numeric:
        start = above.pop().place  # data with many gaps
    if above and len(above[-1].filled) > 1 and not above[-1].is_comment:
        odd = above[-1]
        if len(odd.cells) != width:
            raise InputError(
                f"the row above the data has {counted(len(odd.cells), 'cell')} "
                f"({quoted(odd.cells, most=4)}), but the data has {width}. Give each column one "
                "name, in quotes if it holds the delimiter, or start the line with # to skip it"
            )
    return Layout(width, start, None, _skipped(above))


def _doubt(header: _Row) -> list[str]:
    if len(header.values) < len(header.words):
        return []
    return [f"Took this row for the header: {quoted(header.filled, most=4)}."]


def _skipped(titles: list[_Row]) -> list[str]:
    if not titles:
        return []
    first = quoted([" ".join(titles[0].filled)])
    return [f"Skipped {counted(len(titles), 'line')} above the table, from {first}."]
