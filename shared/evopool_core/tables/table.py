"""A table as it was understood, and the limits on what is read."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from mmap import mmap
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from evopool_core.checking import Options
from evopool_core.errors import InputError

MAX_FILE_BYTES = 2**30
MAX_ROWS = 20_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 200_000_000
FEWEST_TIMES = 5  # fewer years or dates are the levels of a factor
TOO_LARGE = f"the file is larger than the limit of {MAX_FILE_BYTES >> 30} GiB"
UNPACKS_TOO_LARGE = f"the file unpacks to more than the limit of {MAX_FILE_BYTES >> 30} GiB"

Content = bytes | mmap  # of a file. Both can be sliced, and searched with `find`.
TimeOrder = Literal["rising", "falling"]
Delimiter = Literal[",", ";", "|", "tab", "space"]
Word = Annotated[str, Field(max_length=100)]


class ReadOptions(Options):
    """What a file cannot say for itself."""

    sheet: str | None = Field(None, description="A workbook's sheet, by name or counted from 1.")
    missing: tuple[Word, ...] = Field(
        (), max_length=100, description="More words or numbers that mean a missing value."
    )
    decimal: Literal[".", ","] | None = Field(
        None, description="The decimal mark, where the file leaves it open."
    )
    delimiter: Delimiter | None = Field(
        None, description="What separates the cells, where the file leaves it open."
    )


@dataclass(frozen=True)
class NumberColumn:
    name: str
    values: NDArray[np.float64]  # NaN where a value is missing
    unit: str = ""  # what was written beside the numbers, such as "kg" or "$"
    stated_unit: str = ""  # what a row under the header gave as its unit

    @cached_property
    def gaps(self) -> NDArray[np.bool_]:
        # Zeros that are never written take no memory, which for a long column is most of the time.
        has_gaps = np.isnan(self.values.min(initial=0))
        return np.isnan(self.values) if has_gaps else np.zeros(len(self.values), np.bool_)

    def labels(self) -> "TextColumn":
        """Take each number for a label."""
        numbers, codes = np.unique(self.values + 0.0, return_inverse=True)  # any NaN comes last
        levels = tuple(repr(n).removesuffix(".0") for n in numbers[~np.isnan(numbers)].tolist())
        return TextColumn(self.name, levels, np.where(self.gaps, -1, codes).astype(np.int32))


@dataclass(frozen=True)
class TextColumn:
    name: str
    levels: tuple[str, ...]  # the distinct texts
    codes: NDArray[np.int32]  # each row's place in `levels`, or -1 where it is missing
    respelt: tuple[str, ...] = ()  # other spellings, such as "LOW", that count as one of `levels`

    @cached_property
    def gaps(self) -> NDArray[np.bool_]:
        return self.codes < 0

    def labels(self) -> "TextColumn":
        return self


@dataclass(frozen=True)
class DateColumn:
    name: str
    order: TimeOrder | None  # if the dates rise or fall all the way
    labels: Callable[[], TextColumn]
    # Numbers in the dates' order, if the dates run in order again and again, as in a panel.
    times: Callable[[], NDArray[np.float64] | None] = lambda: None


@dataclass(frozen=True)
class UnclearColumn:
    """Numbers that cannot be read without a guess. It is an error only if the column is used."""

    name: str
    problem: Callable[[], str]  # worded only when needed: finding a line takes a second pass
    labels: Callable[[], TextColumn]
    strays: Callable[[], tuple[str, ...]] = tuple  # words that could count as missing values


TableColumn = NumberColumn | TextColumn | DateColumn | UnclearColumn


@dataclass(frozen=True)
class Table:
    """Columns with distinct names: x0, x1, ... where the file has no header."""

    columns: tuple[TableColumn, ...]
    rows: int
    has_header: bool = True
    notes: tuple[str, ...] = ()  # what was skipped on the way, in words for the user
    positions: tuple[int, ...] | None = None  # of the columns, if the file has empty ones too
    separator: str | None = None  # of a text file's cells
    decimal: Literal[".", ","] | None = None  # the mark that was given, or that the numbers showed
    is_file: bool = True  # or else it came as arrays, and the options for files do not apply
    sheets: tuple[str, ...] = ()  # of a workbook
    sheet: str | None = None  # the one of them that was read

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def index(self) -> dict[str, int]:
        return {column.name: place for place, column in enumerate(self.columns)}

    def position(self, name: str) -> int:
        return self.positions[self.index[name]] if self.positions else self.index[name]

    def find(self, name: str) -> TableColumn:
        """Look a column up. Letter case and spacing matter only between columns that need it."""
        if name in self.index:
            return self.columns[self.index[name]]
        matches = [column for column in self.columns if fold(column.name) == fold(name)]
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise InputError(f"{name!r} could be {quoted([c.name for c in matches], 'or')}")
        raise InputError(f"there is no column {name!r}: {self._suggestion(name)}")

    def _suggestion(self, name: str) -> str:
        if not self.has_header:
            return f"the file has no header, so its columns are x0 to x{len(self.columns) - 1}"
        by_folded = {fold(known): known for known in self.names}
        wanted = fold(name)[:200]
        close = get_close_matches(wanted, by_folded, n=3)
        close += [known for known in by_folded if wanted in known and known not in close]
        if close:
            return f"did you mean {quoted([by_folded[known] for known in close[:3]], 'or')}?"
        return f"the columns are {quoted(self.names)}"


def is_within_limits(rows: int, columns: int) -> bool:
    return rows <= MAX_ROWS and columns <= MAX_COLUMNS and rows * columns <= MAX_CELLS


def check_shape(rows: int, columns: int) -> None:
    if not is_within_limits(rows, columns):
        raise InputError(
            f"the table has {counted(rows, 'row')} of {counted(columns, 'column')}, and the limits "
            f"are {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells"
        )


def fold(text: str) -> str:
    """Take letter case, spacing and Unicode's twin forms out of a text."""
    return " ".join(unicodedata.normalize("NFKC", text).split()).casefold()


def fold_level(text: str) -> str:
    return fold(text).removesuffix(".")


def quoted(texts: list[str], conjunction: str = "and", most: int = 12) -> str:
    """List users' texts in a sentence. `repr` keeps control characters off the terminal."""
    shown = [repr(text if len(text) <= 80 else text[:77] + "...") for text in texts[:most]]
    if len(texts) > most:
        shown.append(f"{len(texts) - most:,} more")
    return f"{', '.join(shown[:-1])} {conjunction} {shown[-1]}" if len(shown) > 1 else shown[0]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def orderliness(times: NDArray[np.float64]) -> float:
    """Give 1 if every step goes the same way, and about 0 for shuffled times."""
    steps = np.diff(times[~np.isnan(times)])
    return abs(float(np.sign(steps).sum())) / max(int(np.count_nonzero(steps)), 1)


def runs_in_order(times: NDArray[np.float64]) -> bool:
    """Whether time runs one way down the table, or does so for one subject after another."""
    return orderliness(times) > 0.5 and len(np.unique(times)) >= FEWEST_TIMES


def time_order(times: NDArray[Any]) -> TimeOrder | None:
    if len(times) < 2 or times[0] == times[-1]:
        return None
    if (times[:-1] <= times[1:]).all():
        return "rising"
    return "falling" if (times[:-1] >= times[1:]).all() else None
