"""Which of a table's columns and rows a search uses. Every choice leaves a note for the user."""

import re
from collections.abc import Container
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from evopool_core.errors import InputError, option
from evopool_core.regression.data.classes import MAX_CLASSES, check_is_words, numbered_classes
from evopool_core.regression.data.form_columns import FormColumns, without_costly
from evopool_core.regression.data.groups import group_by_name, group_codes
from evopool_core.tables.reading import Rules
from evopool_core.tables.table import (
    DateColumn,
    NumberColumn,
    ReadOptions,
    Table,
    TableColumn,
    TextColumn,
    UnclearColumn,
    counted,
    quoted,
)

MAX_LEVELS = 20
MAX_TARGETS = 100
MAX_CATEGORIES = 100  # of a column that the user calls categorical
FEWEST_ROW_NUMBERS = 5  # a shorter count may well be a measurement
SPARSE_SHARE = 0.1  # only a column with this share of gaps may go to save rows
_ID_NAME = re.compile(
    r"(?i:(.*[ _])?id|index|row|row ?n(o\.?|umber|ames)|unnamed.*|__index_level_0__|#)|.*[a-z]I[Dd]"
)
# Under these names, only a count from 0 or 1 is taken for row numbers.
_COUNT_NAME = re.compile(
    r"(?i)(.*[ _.])?(no|nr|idx|key)\.?|s[lr]?no|num(ber)?|serial"
    r"|(sample|obs(ervation)?|record|case|entry|item|line|subject|patient)s?([ _]?num(ber)?)?"
)
_DATE_NAME = re.compile(r"(?i:(?<![a-z])dat(e|um))|Date")

InputColumn = NumberColumn | TextColumn


class ColumnOptions(ReadOptions):
    target: str | tuple[str, ...] | None = Field(
        None, description="The column to predict, or several; by default the last."
    )
    classify: bool = Field(False, description="The target's numbers are classes, as its texts are.")
    columns: tuple[str, ...] | None = Field(None, min_length=1, description="The only inputs.")
    drop: tuple[str, ...] = Field((), description="Columns to leave out.")
    weights: str | None = Field(None, description="A column that multiplies each squared error.")
    group: str | None = Field(
        None, description="A column that names each row's subject, whose rows are not split up."
    )
    categorical: tuple[str, ...] = Field((), description="Columns whose numbers are labels.")
    form: str | None = Field(None, description="The outer shape of the formula.")

    @property
    def targets(self) -> tuple[str, ...]:
        return (self.target,) if isinstance(self.target, str) else self.target or ()


@dataclass(frozen=True)
class Selection:
    target: NumberColumn
    weights: NumberColumn | None
    inputs: list[InputColumn]
    offered: list[TableColumn]  # the inputs, and the columns that were found unfit to be one
    rows: NDArray[np.intp]  # the rows that have every value, in the table's order
    group: str | None
    groups: NDArray[np.int32] | None  # a code from 0 for each of `rows`
    notes: list[str]
    further: list[NumberColumn]  # the targets after the first
    classes: tuple[str, ...]  # if there are any, `target` holds their numbers


def select(table: Table, options: ColumnOptions, rules: Rules) -> Selection:
    """Choose target, inputs and rows. Columns that the options name are used, or refused."""
    named = None if options.columns is None else [table.find(name) for name in options.columns]
    in_form = FormColumns(options.form, table)
    wanted = in_form.places.keys()
    labelled = {table.find(name).name for name in options.categorical}
    weighing = (
        None if options.weights is None else _weights(table, options.weights, options.targets)
    )
    group = None if options.group is None else table.find(options.group)
    if group and any(group is table.find(n) for n in (*options.targets, options.weights) if n):
        raise InputError(f"{group.name!r} is the target or the weights, so it cannot be the group")
    dropped = {table.find(name).name for name in options.drop}
    dropped |= {column.name for column in (weighing, group) if column}
    goal, *further = goals = _targets(table, options, dropped, labelled)
    dropped |= {column.name for column in goals}
    roles = {column.name: "the target" for column in goals}
    roles |= {c.name: role for c, role in ((weighing, "the weights"), (group, "the group")) if c}
    in_form.check_not(roles)
    labelled |= in_form.labelled
    notes: list[str] = []
    if group is None and rules.groups_by_name:
        others = [column for column in table.columns if column.name not in dropped]
        group = group_by_name(
            others, {*labelled, *wanted, *(column.name for column in named or ())}
        )
        dropped |= {group.name} if group else set()
    offered = list({c.name: c for c in named or table.columns if c.name not in dropped}.values())
    inputs = _usable(offered, labelled, notes, insist=named is not None)
    if named is None:
        inputs = _without_row_labels(inputs, table.has_header, rules, notes, wanted)
    in_form.check_among([column.name for column in inputs])
    if not inputs:
        reasons = "".join(f" {note}" for note in notes)
        raise InputError(f"no column is left to predict {goal.name!r} from.{reasons}")
    if named is None and wanted:
        inputs = without_costly(inputs, wanted, goal.gaps, notes)
    elif named is None:
        inputs = _without_sparse(inputs, ~goal.gaps, notes)
    rows = _complete_rows([*inputs, *goals, *([weighing] if weighing else [])], notes)
    if weighing:
        rows = _rows_with_weight(weighing, rows, notes, isinstance(goal, TextColumn))
    classes: tuple[str, ...] = ()
    if isinstance(goal, TextColumn):
        notes += _respellings(goal)
        is_words = table.is_file and isinstance(table.find(goal.name), TextColumn)
        goal, classes = numbered_classes(goal, rows, weighing, sort=is_words)
    by_name = options.group is None
    groups = group_codes(group.labels(), rows, notes, by_name=by_name) if group else None
    name = group.name if group else None
    numeric = [column for column in further if isinstance(column, NumberColumn)]
    return Selection(goal, weighing, inputs, offered, rows, name, groups, notes, numeric, classes)


def holds_dates(column: NumberColumn) -> bool:
    """Whether it has dates as a spreadsheet counts them, or as 20240131."""
    if not _DATE_NAME.search(column.name) or column.gaps.all():
        return False
    low, high = np.nanmin(column.values), np.nanmax(column.values)
    return bool(20_000 < low <= high < 80_000 or 19_000_000 < low <= high < 22_000_000)


def _targets(
    table: Table, options: ColumnOptions, dropped: set[str], labelled: set[str]
) -> list[InputColumn]:
    """A target of classes comes as text."""
    if len(options.targets) > MAX_TARGETS:
        raise InputError(f"a run may have {MAX_TARGETS} targets, not {len(options.targets):,}")
    found = (_target(table, name, dropped) for name in options.targets or [None])
    goals = list({goal.name: goal for goal in found}.values())
    for goal in goals:
        if goal.name in labelled:
            raise InputError(
                f"{goal.name!r} is the target, so it cannot be categorical: "
                f"{option('classify', True)} makes classes of it"
            )
        if len(goals) > 1 and (options.classify or isinstance(goal, TextColumn)):
            raise InputError(
                f"{goal.name!r} is a target of classes, which needs a run of its own: "
                f"name only one {option('target')}"
            )
        if isinstance(goal, TextColumn) and not options.classify:
            check_is_words(goal)
    return [goals[0].labels()] if options.classify else goals


def _target(table: Table, name: str | None, dropped: set[str]) -> InputColumn:
    kept = [column for column in table.columns if column.name not in dropped]
    if not kept:
        raise InputError("every column was dropped")
    column = kept[-1] if name is None else table.find(name)
    if column.name in dropped:
        raise InputError(f"{column.name!r} is the target, so it cannot be dropped")
    if isinstance(column, UnclearColumn):
        raise InputError(column.problem())
    is_names = isinstance(column, TextColumn) and len(column.levels) > MAX_CLASSES
    if is_names or isinstance(column, DateColumn):
        role = "the last column" if name is None else "the target"
        content = "too many different texts" if is_names else "dates"
        numeric = [other.name for other in kept if isinstance(other, NumberColumn)]
        how = option("target")
        advice = f"choose {quoted(numeric, 'or')} with {how}" if numeric else "no column does"
        raise InputError(
            f"{role}, {column.name!r}, holds {content}, and a target must hold numbers or up to "
            f"{MAX_CLASSES} classes: {advice}"
        )
    return column


def _weights(table: Table, name: str, targets: tuple[str, ...]) -> NumberColumn:
    column = table.find(name)
    if any(column is table.find(target) for target in targets):
        raise InputError(f"{column.name!r} cannot be both the target and the weights")
    if isinstance(column, UnclearColumn):
        raise InputError(column.problem())
    if not isinstance(column, NumberColumn):
        raise InputError(f"the weights, {column.name!r}, must be numbers")
    if (column.values < 0).any():
        lowest = np.nanmin(column.values)
        raise InputError(f"weights cannot be negative, and {column.name!r} holds {lowest:g}")
    return column


def _rows_with_weight(
    weights: NumberColumn, rows: NDArray[np.intp], notes: list[str], has_classes: bool
) -> NDArray[np.intp]:
    kept: NDArray[np.intp] = rows[weights.values[rows] > 0]
    if len(kept) < 2:
        raise InputError("a fit needs at least 2 rows whose weight is above zero")
    loss, score = ("log loss", "score") if has_classes else ("squared error", "RMSE")
    notes.append(f"Each row's {loss} is multiplied by {weights.name!r}, in every {score} too.")
    if len(kept) < len(rows):
        notes.append(f"Left out {counted(len(rows) - len(kept), 'row')} of weight 0.")
    return kept


def _usable(
    columns: list[TableColumn], labelled: set[str], notes: list[str], *, insist: bool
) -> list[InputColumn]:
    columns = [_categories(c) if c.name in labelled else c for c in columns]
    if unclear := [column for column in columns if isinstance(column, UnclearColumn)]:
        raise InputError("\n".join(column.problem() for column in unclear[:10]))
    usable: list[InputColumn] = []
    for column in columns:
        reason = None if column.name in labelled else _unusable_because(column, insist)
        if reason and insist:
            raise InputError(f"column {column.name!r} cannot be an input: {reason}")
        if reason:
            notes.append(f"Left out {column.name!r}: {reason}.")
        elif isinstance(column, InputColumn):
            usable.append(column)
            notes += _respellings(column)
    return usable


def _respellings(column: InputColumn) -> list[str]:
    if isinstance(column, TextColumn) and column.respelt:
        return [f"In {column.name!r}, took {quoted(list(column.respelt))} for its usual spelling."]
    return []


def _without_row_labels(
    usable: list[InputColumn],
    has_header: bool,
    rules: Rules,
    notes: list[str],
    wanted: Container[str],
) -> list[InputColumn]:
    any_count = not (has_header and rules.counts_are_inputs)
    kinds = {c.name: _kind_of_labels(c, any_count) for c in usable if c.name not in wanted}
    labels = {name: kind for name, kind in kinds.items() if kind}
    if len(labels) == len(usable):  # with nothing else to go by, a count is the input
        return usable
    for name, kind in labels.items():
        notes.append(f"Left out {name!r}: it holds {kind} ({option('columns')} keeps it).")
    return [column for column in usable if column.name not in labels]


def _categories(column: TableColumn) -> TextColumn:
    labels = column.labels()
    if len(labels.levels) > MAX_CATEGORIES:
        raise InputError(
            f"column {column.name!r} has {len(labels.levels):,} different values, and a "
            f"categorical one may have {MAX_CATEGORIES}"
        )
    return labels


def _unusable_because(column: TableColumn, insist: bool) -> str | None:
    if isinstance(column, DateColumn):
        return "it holds dates or times"
    if isinstance(column, InputColumn) and column.gaps.all():
        return "it is empty"
    if isinstance(column, TextColumn):
        # A fold of a cross-validation may have just one text of a column, or few rows of each.
        if len(column.levels) == 1 and not insist:
            return "it holds the same text throughout"
        rows = np.count_nonzero(column.codes >= 0)
        if len(column.levels) > min(MAX_LEVELS, rows - 1 if insist else rows / 2):
            return f"it holds names ({len(column.levels):,} different texts)"
    return None


def _kind_of_labels(column: InputColumn, any_count: bool) -> str | None:
    """Tell numbers that only label the rows."""
    if not isinstance(column, NumberColumn) or len(column.values) < FEWEST_ROW_NUMBERS:
        return None
    if holds_dates(column):
        return "dates"
    return "row numbers" if _numbers_the_rows(column, any_count) else None


def _numbers_the_rows(column: NumberColumn, any_count: bool) -> bool:
    values = column.values
    if _ID_NAME.fullmatch(column.name):
        return bool((values % 1 == 0).all()) and len(np.unique(values)) == len(values)
    if not (any_count or _COUNT_NAME.fullmatch(column.name)):
        return False
    return values[0] in (0, 1) and values[1] == values[0] + 1 and bool((np.diff(values) == 1).all())


def _without_sparse(
    inputs: list[InputColumn], scored: NDArray[np.bool_], notes: list[str]
) -> list[InputColumn]:
    """Where a few columns would cost most of the rows, let those go instead."""
    total = np.count_nonzero(scored)
    gap_counts = [np.count_nonzero(scored[column.gaps]) for column in inputs]
    if sum(gap_counts) <= total / 2:
        return inputs
    fullest_first = sorted(range(len(inputs)), key=gap_counts.__getitem__)
    complete, kept = scored, 0
    for place in fullest_first:
        complete = complete & ~inputs[place].gaps
        if np.count_nonzero(complete) < total / 2:
            break
        kept += 1
    sparse = {p for p in fullest_first[kept:] if gap_counts[p] >= SPARSE_SHARE * total}
    if not kept or len(sparse) < len(inputs) - kept:
        return inputs
    for place in sorted(sparse):
        notes.append(
            f"Left out {inputs[place].name!r}: {gap_counts[place]:,} of its {total:,} values "
            f"are missing ({option('columns')} keeps it)."
        )
    return [column for place, column in enumerate(inputs) if place not in sparse]


def _complete_rows(columns: list[InputColumn], notes: list[str]) -> NDArray[np.intp]:
    incomplete = np.zeros_like(columns[0].gaps)
    causes = []
    for column in columns:
        if count := np.count_nonzero(column.gaps):
            causes.append(f"{count:,} in {column.name!r}")
            incomplete |= column.gaps
    where = ", ".join(causes[:12]) + (", ..." if len(causes) > 12 else "")
    rows = np.flatnonzero(~incomplete)
    if len(rows) < 2:
        found = counted(len(rows), "complete row") + (f" (missing: {where})" if causes else "")
        raise InputError(f"a fit needs at least 2 rows, and the table has {found}")
    if causes:
        left_out = counted(len(incomplete) - len(rows), "row")
        notes.append(f"Left out {left_out} with missing values: {where}.")
    return rows
