"""Notes on what a table may mean, where only the user can know. They change nothing."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from evopool_core.errors import option
from evopool_core.formula.printing import plain_number
from evopool_core.regression.data.columns import Selection
from evopool_core.regression.data.form_columns import FormColumns
from evopool_core.regression.data.groups import FEWEST_GROUPS
from evopool_core.tables.table import NumberColumn, Table, TextColumn

LEAST_GAP = 2  # between a sentinel and a column's other values, in their range
FEWEST_REPEATS = 3  # of a subject's measurements
ROWS_SEARCHED = 5000  # for blocks of repeated measurements
MOST_NAMED = 8  # columns, and rows of each
MOST_SENTINELS = 4  # in one column
_SENTINEL = re.compile(
    r"-?(9+[789]|8{3,}|7{3,})(\.(9+|25))?|-9|-32768|32767|65535|-?(1|9\.9+)e\+[23]\d"
)
_UNIT_OF_STUDY = re.compile(
    r"(?i)(run|batch|lot|specimen|sample|animal|plant|tree|plot|block|person|school|unit)"
    r"([ _]?(no|nr|number))?"
)


def advice(table: Table, chosen: Selection, form: str | None) -> Iterator[str]:
    first = int(table.is_file)  # people count a file's rows from 1, and an array's from 0
    targets = [] if chosen.classes else [chosen.target, *chosen.further]
    if len(targets) == 1 and _is_binary(chosen.target.values, chosen.rows):
        how = f"add {option('classify', True)}" if table.is_file else "use SymbolicClassifier"
        yield f"{chosen.target.name!r} holds only 0 and 1. If those are classes, {how}."
    numeric = (c for c in (*targets, *chosen.inputs) if isinstance(c, NumberColumn))
    found = ((column, sentinels) for column in numeric if (sentinels := _sentinels(column.values)))
    for column, sentinels in islice(found, MOST_NAMED):
        rows = np.flatnonzero(np.isin(column.values, sentinels)) + first
        named = ("rows " if len(rows) > 1 else "row ") + ", ".join(map(str, rows[:MOST_NAMED]))
        if len(rows) > MOST_NAMED:
            named += f" and {len(rows) - MOST_NAMED:,} more"
        words = list(map(plain_number, sentinels))
        remedy = f"add {option('missing', words)}" if table.is_file else "leave those rows out"
        yield (
            f"{column.name!r} is {' or '.join(words)}, far from its other values, in {named} "
            f"(counted from {first}). If that marks a missing value, {remedy}."
        )
    name = _likely_group(table, chosen) if chosen.groups is None else None
    if name and name not in FormColumns(form, table).places:
        how = f"add {option('group', name)}" if table.is_file else "pass it to fit as groups"
        yield f"{name!r} may tell which rows are of one subject or specimen. If so, {how}."


def _is_binary(values: NDArray[np.float64], rows: NDArray[np.intp]) -> bool:
    is_zero, is_one = ((values == number)[rows] for number in (0, 1))
    return bool(is_zero.any() and is_one.any() and (is_zero | is_one).all())


def _sentinels(values: NDArray[np.float64]) -> list[float]:
    """Peel numbers such as -999 off both ends, as long as they lie far from all the rest."""
    found: list[float] = []
    while len(found) < MOST_SENTINELS:
        low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
        if not (ends := [end for end in {low, high} if _SENTINEL.fullmatch(plain_number(end))]):
            break
        rest = values[~np.isin(values, ends)]
        if not len(rest):
            break
        found, values = found + ends, rest
    gap = LEAST_GAP * (high - low)
    is_far = (v for v in found if not low - gap <= v <= high + gap or (v <= -99 and low >= 0))
    return sorted(is_far) if low < high else []


def _likely_group(table: Table, chosen: Selection) -> str | None:
    """Find labels whose rows come in blocks, in each of which another input starts afresh."""
    rows = chosen.rows[:ROWS_SEARCHED]
    numbers = [c for c in chosen.inputs if isinstance(c, NumberColumn)]
    for column in chosen.offered:
        if isinstance(column, TextColumn):
            labels = column.codes[rows].astype(np.float64)
        elif isinstance(column, NumberColumn) and column.values[rows[0]].is_integer():
            labels = column.values[rows]
        else:
            continue
        distinct = np.unique(labels)
        is_count = distinct[0] in (0, 1) and (np.diff(distinct) == 1).all()
        if not FEWEST_GROUPS <= len(distinct) <= len(rows) / FEWEST_REPEATS:
            continue
        if _UNIT_OF_STUDY.fullmatch(column.name) and not (distinct % 1).any():
            return column.name
        starts = np.diff(labels) != 0
        if is_count and np.count_nonzero(starts) == len(distinct) - 1:
            steps = (np.diff(other.values[rows]) for other in numbers)
            if any((step[~starts] >= 0).all() and (step[starts] < 0).all() for step in steps):
                return column.name
    return None
