"""Which of a table's columns and rows a search uses. Every choice leaves a note for the user."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from evopool_core.errors import InputError, option
from evopool_core.regression.data.classes import MAX_CLASSES, check_is_words, numbered_classes
from evopool_core.regression.data.form_columns import FormColumns, without_costly
from evopool_core.regression.data.groups import group_by_name, group_codes
from evopool_core.regression.data.inputs import (
    InputColumn,
    respellings,
    usable_inputs,
    without_row_labels,
    without_sparse,
)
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

MAX_TARGETS = 100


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
    inputs = usable_inputs(offered, labelled, notes, insist=named is not None)
    if named is None:
        inputs = without_row_labels(inputs, table.has_header, rules, notes, wanted)
    in_form.check_among([column.name for column in inputs])
    if not inputs:
        reasons = "".join(f" {note}" for note in notes)
        raise InputError(f"no column is left to predict {goal.name!r} from.{reasons}")
    if named is None and wanted:
        inputs = without_costly(inputs, wanted, goal.gaps, notes)
    elif named is None:
        inputs = without_sparse(inputs, ~goal.gaps, notes)
    rows = _complete_rows([*inputs, *goals, *([weighing] if weighing else [])], notes)
    if weighing:
        rows = _rows_with_weight(weighing, rows, notes, isinstance(goal, TextColumn))
    classes: tuple[str, ...] = ()
    if isinstance(goal, TextColumn):
        notes += respellings(goal)
        is_words = table.is_file and isinstance(table.find(goal.name), TextColumn)
        goal, classes = numbered_classes(goal, rows, weighing, sort=is_words)
    by_name = options.group is None
    groups = group_codes(group.labels(), rows, notes, by_name=by_name) if group else None
    name = group.name if group else None
    numeric = [column for column in further if isinstance(column, NumberColumn)]
    return Selection(goal, weighing, inputs, offered, rows, name, groups, notes, numeric, classes)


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
