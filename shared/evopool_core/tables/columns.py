"""Decides what each column holds: numbers, dates or text."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import filterfalse

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evopool_core.errors import option
from evopool_core.tables import spelling
from evopool_core.tables.grid import Cells, is_text, to_arrow, to_numpy
from evopool_core.tables.numbers import Numbers, read_numbers, sample, without_gap_words
from evopool_core.tables.reading import Rules
from evopool_core.tables.spelling import Mark
from evopool_core.tables.table import (
    DateColumn,
    NumberColumn,
    ReadOptions,
    TableColumn,
    TextColumn,
    TimeOrder,
    UnclearColumn,
    fold_level,
    orderliness,
    quoted,
    runs_in_order,
    time_order,
)

MOST_STRAY_WORDS = 20
MOST_SPELLINGS = 200
DATES_COMPARED = 64  # spread over the table; a row or two out of turn do not undo a time order
MOST_DATES_PARSED = 10_000  # each takes 30 microseconds
_NUMBERED_LABEL = re.compile(r"\d+[A-Za-z+]+")  # 2nd, 1b, 5more, 3+
_HYPHENATED_WORD = re.compile(r"[\d.,]+-[^\W\d]+")  # 2-year, 1.5-litre
_SEVERAL_NUMBERS = re.compile(r"[-+]?[\d.,]+(?:[\s;|]+[-+]?[\d.,]+)+")


@dataclass(frozen=True)
class Context:
    options: ReadOptions
    rules: Rules
    locate: Callable[[Sequence[int]], list[str]]


@dataclass(frozen=True)
class Undecided:
    """Numbers such as 1,234, which the rest of the table must explain."""

    column: NumberColumn
    mark: Mark
    example: str
    cells: Cells


def type_column(
    name: str, cells: Cells, context: Context
) -> tuple[TableColumn | Undecided, Mark | None]:
    """Give the column, and the decimal mark that it proves."""
    options = context.options
    texts = [text.strip() for text in sample(cells)] if is_text(cells) else []
    texts = [text for text in texts if not spelling.is_missing(text, options.missing)]
    quantities = [text for text in texts if spelling.unit_of(text) is not None]
    if context.rules.hyphenated_words_are_labels:
        quantities = list(filterfalse(_HYPHENATED_WORD.fullmatch, quantities))
    if texts and not quantities:
        return _not_numbers(name, cells, texts, context), None
    numbers = read_numbers(cells, options.missing, options.decimal)
    numbers = _without_missing(numbers, options.missing)
    if len(numbers.strays):
        is_stray = np.zeros(len(cells), np.bool_)
        is_stray[numbers.strays] = True
        words = pc.utf8_trim_whitespace(cells.filter(to_arrow(is_stray)).cast(pa.string()))
        if not _is_meant_as_numbers(numbers, words):
            return _not_numbers(name, cells, texts, context), None
        problem = partial(_stray_message, name, numbers, words, context)
        labels = partial(text_column, name, cells, options.missing)
        return UnclearColumn(name, problem, labels, partial(_gap_words, words)), None
    column = NumberColumn(name, numbers.values, numbers.unit)
    if numbers.mark and numbers.either_way and not options.decimal:
        example = next((text for text in texts if numbers.mark in text), f"1{numbers.mark}234")
        return Undecided(column, numbers.mark, example, cells), None
    return column, numbers.mark


def decided(
    undecided: Undecided, proven: set[Mark], usual: Mark, missing: Collection[str]
) -> TableColumn:
    """Go by the other columns' decimal mark, or else by the custom of this kind of file."""
    column, mark = undecided.column, undecided.mark
    if proven == {mark} or (mark == usual and len(proven) != 1):
        return column
    if len(proven) == 1:
        numbers = _without_missing(read_numbers(undecided.cells, missing, min(proven)), missing)
        return replace(column, values=numbers.values)
    other = "," if mark == "." else "."
    problem = (
        f"in column {column.name!r}, the {mark!r} of {undecided.example!r} may mark decimals or "
        f"thousands: add {option('decimal', mark)} for decimals, or {option('decimal', other)} "
        "for thousands"
    )
    return UnclearColumn(column.name, lambda: problem, column.labels)


def text_column(
    name: str, cells: Cells, missing: Collection[str], *, na_is_value: bool = False
) -> TextColumn:
    encoded = cells.cast(pa.string()).dictionary_encode().combine_chunks()
    gap_words = [word for word in spelling.MISSING if word != "NA" or not na_is_value]
    written = pa.chunked_array([encoded.dictionary])
    written = without_gap_words(written, [*gap_words, *missing], any_case=False)
    levels = pc.unique(written).drop_null()
    recoded = np.append(
        to_numpy(pc.index_in(written, value_set=levels), np.int32, -1), np.int32(-1)
    )
    codes = recoded[to_numpy(pa.chunked_array([encoded.indices]), np.int32, -1)]
    return TextColumn(name, tuple(levels.to_pylist()), codes)


def _without_missing(numbers: Numbers, missing: Collection[str]) -> Numbers:
    """Let `--missing -999` stand for -999.0 too, and `--missing inf` for Infinity."""
    for word in missing:
        with suppress(ValueError):
            is_gap = numbers.values == float(word)
            values, strays = np.where(is_gap, np.nan, numbers.values), numbers.strays
            numbers = replace(numbers, values=values, strays=strays[~is_gap[strays]])
    return numbers


def _is_meant_as_numbers(numbers: Numbers, words: Cells) -> bool:
    """Tell measurements with remarks among them from labels, of which some are numbers."""
    distinct = pc.unique(words)
    examples = distinct[:MOST_STRAY_WORDS].to_pylist()
    found = numbers.values[np.isfinite(numbers.values)]
    few = min(MOST_STRAY_WORDS, len(numbers.values) // 4)
    if (
        all(map(_NUMBERED_LABEL.fullmatch, examples))
        and len(np.unique(found)) + len(distinct) <= few
    ):
        return False
    if all(spelling.unit_of(word.lstrip("<>~=≤≥ ")) is not None for word in examples):
        return True
    if len(distinct) > MOST_STRAY_WORDS:
        return len(found) >= 9 * len(words)
    return len(found) >= len(words) or len(np.unique(found)) > 2 * len(distinct)


def _stray_message(name: str, numbers: Numbers, words: Cells, context: Context) -> str:
    distinct = pc.unique(words)
    shown = distinct[:MOST_STRAY_WORDS]
    firsts = to_numpy(pc.index_in(pa.chunked_array([shown]), value_set=words), np.int32, -1)
    texts = shown.to_pylist()
    places = context.locate(numbers.strays[firsts].tolist())
    found = [f"{quoted([text])} (first in {at})" for text, at in zip(texts, places, strict=True)]
    if len(distinct) > len(shown):
        found.append(f"{len(distinct) - len(shown):,} more")
    message = f"column {name!r} holds numbers, but also {', '.join(found)}. "
    if not (gap_words := _gap_words(words)):
        return message + "Write its numbers in one way, with one decimal mark and one unit"
    pasted = option("missing", list(gap_words))
    return message + f"Correct the file, or count them as missing values with: {pasted}"


def _gap_words(words: Cells) -> tuple[str, ...]:
    """Give the stray words that could count as missing: none, if any is a number in disguise."""
    texts = pc.unique(words)[:MOST_STRAY_WORDS].to_pylist()
    if any(spelling.unit_of(text) is not None for text in texts):
        return ()
    return tuple(text for text in texts if text.isprintable() and len(text) < 100)


def _not_numbers(name: str, cells: Cells, texts: list[str], context: Context) -> TableColumn:
    labels = partial(text_column, name, cells, context.options.missing)
    dates = [text for text in texts if spelling.is_date(text)]
    if 2 * len(dates) > len(texts):
        order = _date_order(dates[:: 1 + len(dates) // DATES_COMPARED])
        return DateColumn(name, order, labels, partial(_panel_times, name, cells))
    glued = [text for text in texts if _SEVERAL_NUMBERS.fullmatch(text[:200])]
    if 2 * len(glued) > len(texts):
        problem = (
            f"column {name!r} holds several numbers to a cell, as in {quoted(glued[:1])}: "
            f"say what separates the cells with {option('delimiter')}, or leave the column out "
            f"with {option('drop')}"
        )
        return UnclearColumn(name, lambda: problem, labels)
    are_codes = context.rules.na_among_codes_is_a_value and spelling.are_codes(texts)
    return _in_one_spelling(labels(na_is_value=are_codes))


def _in_one_spelling(column: TextColumn) -> TextColumn:
    """Count "LOW" and "low." as "low". In codes such as Aa and AaBb, letter case has a meaning."""
    if len(column.levels) > MOST_SPELLINGS:
        return column
    uses = np.bincount(column.codes + 1)[1:]
    groups: dict[str, list[str]] = {}
    for code in np.argsort(-uses, kind="stable"):
        groups.setdefault(fold_level(column.levels[code]), []).append(column.levels[code])
    meant = {text: text for text in column.levels}
    for key, texts in groups.items():
        is_code = len(key) < 3 or any(re.search("[a-z][A-Z]", text) for text in texts)
        if not is_code or key == "no":
            meant |= dict.fromkeys(texts, texts[0])
    levels = tuple(dict.fromkeys(meant.values()))
    recoded = np.array([*map(levels.index, meant.values()), -1], np.int32)
    respelt = tuple(text for text in column.levels if meant[text] != text)
    return TextColumn(column.name, levels, recoded[column.codes], respelt)


def _date_order(dates: list[str]) -> TimeOrder | None:
    return next(filter(None, map(time_order, _readings(dates))), None)


def _panel_times(name: str, cells: Cells) -> NDArray[np.float64] | None:
    """Only a column whose first rows run in order is worth parsing."""
    for part in (cells[:DATES_COMPARED], cells):
        column = text_column(name, part, ())
        if len(column.levels) > MOST_DATES_PARSED:
            return None
        readings = [np.append(times, np.nan)[column.codes] for times in _readings(column.levels)]
        times = max(readings, key=orderliness, default=None)
        if times is None or (np.nanmax(times) > np.nanmin(times) and orderliness(times) <= 0.5):
            return None
    return times if times is not None and runs_in_order(times) else None


def _readings(dates: Sequence[str]) -> Iterator[NDArray[np.float64]]:
    """01/02 may be January or February, but only the order matters: either reading will do."""
    from dateutil.parser import parse

    for day_first in (False, True) if dates else ():
        with suppress(ValueError, OverflowError):
            times = [parse(text, dayfirst=day_first, ignoretz=True) for text in dates]
            yield np.array([(time - times[0]).total_seconds() for time in times])
