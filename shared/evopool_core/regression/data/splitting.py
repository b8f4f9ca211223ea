"""Which rows are held back. Rows that would give one another away stay on one side."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from evopool_core.errors import InputError, option
from evopool_core.regression.data.classes import stratified
from evopool_core.regression.data.columns import ColumnOptions, Selection
from evopool_core.regression.data.inputs import holds_dates
from evopool_core.tables.reading import Rules
from evopool_core.tables.table import DateColumn, NumberColumn, Table, runs_in_order, time_order

DEFAULT_TEST_SIZE = 0.25
FEWEST_ROWS_TO_SPLIT = 50
FEWEST_DISTINCT_INPUTS = 8  # with fewer, to hold some back is a test of extrapolation
_TIME_NAME = re.compile(r"time|date|datum|epoch|^ts$", re.IGNORECASE)
_YEAR_NAME = re.compile(r"year|jahr|(?<![a-z])(yr|a[nñ]n?(o|[eé]e))(?![a-z])", re.IGNORECASE)
_SMALLEST_TIMESTAMP = 1e8  # Unix time since 1973
_YEARS, _RECENT_TIMESTAMPS = (1500, 2200), (1e9, 2e9)
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, as in Fibonacci hashing

Split = Literal["random", "last", "none"]
Mask = NDArray[np.bool_]
Codes = NDArray[np.integer]
Columns = Sequence[NDArray[np.number]]


class SplitOptions(ColumnOptions):
    test_size: float | None = Field(
        None, ge=0, lt=1, description="The share held back: 0.25, or none below 50 rows."
    )
    split: Literal["random", "last"] | None = Field(
        None, description="By default random, but the last rows of a table in time order."
    )
    split_seed: int = Field(0, ge=0, lt=2**64)


class Clock(NamedTuple):
    name: str  # empty if it is only the order of the rows
    times: NDArray[np.float64]  # of the table's rows; only their order counts


def clock_of(table: Table, options: SplitOptions, rules: Rules) -> Clock | None:
    """Give the order that a split must follow, if there is one."""
    clock = None if options.split == "random" else _clock(table, rules)
    if clock is None and options.split == "last":
        return Clock("", np.arange(table.rows, dtype=np.float64))
    return clock


def hold_back(
    chosen: Selection, clock: Clock | None, options: SplitOptions, rules: Rules, notes: list[str]
) -> tuple[Split, Mask]:
    """Give the kind of split, and which of the chosen rows are for the test."""
    rows, share = chosen.rows, options.test_size
    if share is None:
        share = DEFAULT_TEST_SIZE if len(rows) >= FEWEST_ROWS_TO_SPLIT else 0
    if share == 0:
        return "none", np.zeros(len(rows), np.bool_)
    held = max(1, round(share * len(rows)))
    if len(rows) - held < 2:
        raise InputError(
            f"{option('test_size', share)} leaves fewer than 2 of {len(rows)} rows to fit"
        )
    units: Codes | None = chosen.groups
    if rules.keep_equal_inputs_together:
        inputs = [c.values if isinstance(c, NumberColumn) else c.codes for c in chosen.inputs]
        units = inseparable_units(inputs, rows, chosen.groups, notes)
    if clock:
        is_test = latest_rows(clock.times[rows], units, held, chosen.groups is None)
        if is_test is not None:
            if clock.name:
                notes.append(f"{clock.name!r} shows time order, so the latest rows are held back.")
            return "last", is_test
    generator = np.random.default_rng(options.split_seed)
    if units is None and chosen.classes:
        units = np.arange(len(rows))
    if units is None:
        is_test = np.zeros(len(rows), np.bool_)
        is_test[generator.permutation(len(rows))[-held:]] = True
        return "random", is_test
    sizes = np.bincount(units)
    order = generator.permutation(len(sizes))
    if options.split == "last":
        order = np.unique(units, return_index=True)[1]
    elif chosen.classes:
        order = stratified(order, units, chosen.target.values[rows])
    keys = np.where(2 * sizes > len(rows), -1, order)[units]  # most rows must be fitted
    if (is_test := _last_keys(keys, held)) is None:
        raise InputError(
            f"the rows form too few groups to hold one back: give {option('test_size', 0)}"
        )
    return options.split or "random", is_test


def latest_rows(
    times: NDArray[np.float64], units: Codes | None, held: int, may_part_units: bool
) -> Mask | None:
    """Units that are only equal inputs may be parted, if those come up all the time."""
    is_test = _latest(times, units, held)
    return _last_keys(times, held) if is_test is None and may_part_units else is_test


def _last_keys(keys: NDArray[np.number], held: int) -> Mask | None:
    """Take about so many rows with the largest keys, and never part rows with equal keys."""
    boundary = np.partition(keys, -held)[-held]
    cuts = [cut for cut in (keys >= boundary, keys > boundary) if 0 < cut.sum() < len(keys) - 1]
    return min(cuts, key=lambda cut: abs(cut.sum() - held), default=None)


def _latest(times: NDArray[np.float64], units: Codes | None, held: int) -> Mask | None:
    """Take the units that begin last, unless that reaches back twice as far as was asked."""
    if units is None:
        return _last_keys(times, held)
    beginnings = np.full(units.max() + 1, np.inf)
    np.minimum.at(beginnings, units, times)
    is_test = _last_keys(beginnings[units], held)
    if is_test is None or np.count_nonzero(times >= times[is_test].min()) > 2 * is_test.sum():
        return None
    return is_test


def inseparable_units(
    inputs: Columns, rows: NDArray[np.intp], groups: Codes | None, notes: list[str]
) -> Codes | None:
    """Number the sets of rows that must stay together. None means that each row stands alone."""
    equal = _equal_inputs(inputs, rows)
    if equal is None:
        return groups
    if groups is not None:
        from scipy.sparse import coo_array, csgraph

        nodes = int(groups.max() + equal.max()) + 2
        links = coo_array((np.ones(len(equal)), (groups, groups.max() + 1 + equal)), (nodes, nodes))
        joined: Codes = csgraph.connected_components(links, directed=False)[1][groups]
        sizes = np.bincount(joined)
        # Subjects that were all measured at the same times would become one.
        return (
            joined
            if len(sizes) >= FEWEST_DISTINCT_INPUTS and 2 * sizes.max() < len(joined)
            else groups
        )
    if (distinct := equal.max() + 1) < FEWEST_DISTINCT_INPUTS:
        notes.append(f"The inputs take only {distinct} values, so test rows repeat fitted ones.")
        return None
    return equal


def _equal_inputs(inputs: Columns, rows: NDArray[np.intp]) -> Codes | None:
    """Rows go by a hash. If two collide, they only stay together for no reason."""
    hashes = np.zeros(rows[-1] + 1, np.uint64)
    for count, values in enumerate(inputs, 1):
        hashes ^= np.add(values[: len(hashes)], 0.0).view(np.uint64)  # which makes -0.0 plain 0.0
        hashes ^= hashes >> np.uint64(32)
        hashes *= _MIXER
        if count in (3, len(inputs)):  # three columns tell the rows of most tables apart
            ordered = np.sort(hashes if len(rows) == len(hashes) else hashes[rows])
            if (ordered[1:] != ordered[:-1]).all():
                return None
    return np.unique(hashes[rows], return_inverse=True)[1]


def _clock(table: Table, rules: Rules) -> Clock | None:
    """Find calendar time that runs down the table. Elapsed time is an input like any other."""
    for column in table.columns:
        order, times = None, None
        if isinstance(column, DateColumn):
            order = column.order
            times = column.times() if rules.notice_years_and_panels and not order else None
        elif isinstance(column, NumberColumn):
            is_stamped = _holds_stamps(column)
            order = time_order(column.values[~column.gaps]) if is_stamped else None
            if rules.notice_years_and_panels and (is_stamped or _holds_calendar_times(column)):
                times = column.values if runs_in_order(column.values) else None
        if times is not None:
            return Clock(column.name, np.nan_to_num(times, nan=-np.inf))
        if order:
            count = np.arange(table.rows, dtype=np.float64)
            return Clock(column.name, count if order == "rising" else -count)
    return None


def _holds_stamps(column: NumberColumn) -> bool:
    if not _TIME_NAME.search(column.name):
        return False
    return holds_dates(column) or not (column.values <= _SMALLEST_TIMESTAMP).any()


def _holds_calendar_times(column: NumberColumn) -> bool:
    """Years may be decimal ones. A plain `t` may be anything, so it must be a recent timestamp."""
    if column.name == "t":
        first, last = _RECENT_TIMESTAMPS
    elif _YEAR_NAME.search(column.name) or _TIME_NAME.search(column.name):
        first, last = _YEARS
    else:
        return False
    return not ((column.values < first) | (column.values > last)).any()
