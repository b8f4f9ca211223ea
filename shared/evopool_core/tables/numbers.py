"""Reads a column of cells as numbers, however they are spelt."""

from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from random import Random

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evopool_core.tables import spelling
from evopool_core.tables.grid import Cells, blanked, is_text, matches, to_mask, to_numpy
from evopool_core.tables.spelling import Mark

SAMPLE_CELLS = 200


@dataclass(frozen=True)
class Numbers:
    """A column as read with one decimal mark."""

    values: NDArray[np.float64]  # NaN for gaps and strays
    strays: NDArray[np.intp]  # the rows that hold something else than a finite number
    mark: Mark | None = None  # the mark that the cells show
    # They all are like 1,234: whole numbers in thousands, if `mark` is not the decimal mark.
    either_way: bool = False
    unit: str = ""


def read_numbers(cells: Cells, missing: Collection[str], decimal: Mark | None) -> Numbers:
    if not is_text(cells):
        values = to_numpy(cells, np.float64, np.nan)
        return Numbers(values, np.flatnonzero(np.isinf(values)))
    if decimal != ",":
        with suppress(pa.ArrowInvalid):  # most columns need no more than this
            return _parsed(cells, cells, ".")
    gap_words = [*spelling.MISSING, *spelling.MISSING_NUMBER, *missing]
    cells = without_gap_words(cells, gap_words, any_case=True)
    unit = _usual_unit(cells)
    cells, is_in_unit = _without_unit(cells, unit)
    marks: tuple[Mark, ...] = (decimal,) if decimal else (".", ",")
    fitting = {mark: matches(cells, f"^{spelling.number_pattern(mark)}$") for mark in marks}
    mark = max(marks, key=lambda mark: np.count_nonzero(fitting[mark]))
    if len(marks) > 1 and (fitting[","] == fitting["."]).all() and _shows(cells, ","):
        mark = ","  # so that 1,234 is read as 1.234 for now, as 1.234 is
    fits = fitting[mark] & is_in_unit
    numbers = _parsed(cells, _plain(blanked(cells, ~fits), mark, unit), mark)
    strays = np.flatnonzero(~fits & to_mask(cells.is_valid()))
    return Numbers(
        numbers.values, np.union1d(strays, numbers.strays), numbers.mark, numbers.either_way, unit
    )


def without_gap_words(cells: Cells, words: Collection[str], *, any_case: bool) -> Cells:
    cells = pc.utf8_trim_whitespace(cells)
    literals = "|".join(rf"\Q{word.strip()}\E" for word in words if "\\E" not in word)
    return blanked(cells, matches(cells, f"{'(?i)' if any_case else ''}^(?:{literals})$"))


def sample(cells: Cells) -> list[str]:
    """Give some of the cells, evenly spread, in their order."""
    step = max(1, len(cells) // SAMPLE_CELLS)
    jitter = Random(0)  # or rows that take turns could all be of one kind
    rows = range(0, len(cells) - step + 1, step)
    texts = (cells[row + jitter.randrange(step)].as_py() for row in rows)
    return [text for text in texts if text] or cells.drop_null()[:SAMPLE_CELLS].to_pylist()


def _parsed(written: Cells, plain: Cells, mark: Mark) -> Numbers:
    values = to_numpy(plain.cast(pa.float64()), np.float64, np.nan)
    strays = np.flatnonzero(np.isinf(values))
    if not _shows(written, mark):
        return Numbers(values, strays)
    pattern = spelling.either_way_pattern(mark)
    either_way = all(
        pc.all(pc.match_substring_regex(part, pattern), min_count=0).as_py()
        for part in (written[:SAMPLE_CELLS], written)
    )
    return Numbers(values, strays, mark, either_way)


def _shows(cells: Cells, mark: Mark) -> bool:
    parts = (cells[:SAMPLE_CELLS], cells)
    return any(pc.any(pc.match_substring(part, mark)).as_py() for part in parts)


def _usual_unit(cells: Cells) -> str:
    units = Counter(spelling.unit_of(text) for text in sample(cells))
    units.pop(None, None)
    unit = units.most_common(1)[0][0] if units else ""
    return unit or ""


def _without_unit(cells: Cells, unit: str) -> tuple[Cells, NDArray[np.bool_] | bool]:
    """Also tell which cells are in it: 950 beside 1.2k is not. A currency may be left off."""
    if not unit:
        return cells, True
    blank = f"[{spelling.SPACERS}]?"
    if unit in spelling.CURRENCIES:
        sign = rf"^([-({spelling.MINUS}]?)[{unit}]{blank}|{blank}[{unit}]$"
        return pc.replace_substring_regex(cells, sign, r"\1"), True
    is_in_unit = matches(cells, "^[^eEdD]*%$" if unit == "%" else f"{unit}$")
    return pc.replace_substring_regex(cells, f"{blank}{unit}$", ""), is_in_unit


def _plain(cells: Cells, mark: Mark, unit: str) -> Cells:
    """Respell numbers as programs write them."""
    other = "," if mark == "." else "."
    if matches(cells, f"[^0-9eE+{mark}-]|-$").any():
        for pattern, replacement in (
            (f"[{other}{spelling.GROUPERS}]", ""),
            (f"[{spelling.MINUS}]", "-"),
            (r"^\((.*)\)$|^(.*)-$", r"-\1\2"),
            ("[dD]", "e"),
        ):
            cells = pc.replace_substring_regex(cells, pattern, replacement)
    if unit == "%":  # by the exponent, since dividing by 100 would round a second time
        cells = pc.replace_substring_regex(cells, "^([^eE]*)$", r"\1e-2")
    return pc.replace_substring(cells, ",", ".") if mark == "," else cells
