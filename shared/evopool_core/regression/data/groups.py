"""The column that says which rows are of one subject or specimen."""

import re
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from evopool_core.errors import option
from evopool_core.tables.table import DateColumn, NumberColumn, TableColumn, TextColumn, counted

FEWEST_GROUPS = 4  # that a name alone makes; fewer are the levels of a factor
_GROUP_NAME = re.compile(
    r"(?i:(subj(ect)?|patient|participant|individual|specimen)([ _.]?(id|no|nr|number|code))?"
    r"|(.*[ _.])?id)|.*[a-z]I[Dd]"
)


def group_by_name(columns: Sequence[TableColumn], wanted: Collection[str]) -> TableColumn | None:
    """A column that is `wanted` as an input is never taken, and nor is the only input."""
    group = next((c for c in columns if c.name not in wanted and _names_subjects(c)), None)
    has_others = any(c is not group and isinstance(c, NumberColumn | TextColumn) for c in columns)
    return group if has_others else None


def _names_subjects(column: TableColumn) -> bool:
    """Whether its name says so, and it labels enough subjects, some of them more than once."""
    if not _GROUP_NAME.fullmatch(column.name) or isinstance(column, DateColumn):
        return False
    if isinstance(column, NumberColumn) and (column.values % 1 > 0).any():
        return False
    labels = column.labels()
    return FEWEST_GROUPS <= len(labels.levels) < int(np.count_nonzero(~labels.gaps))


def group_codes(
    labels: TextColumn, rows: NDArray[np.intp], notes: list[str], *, by_name: bool
) -> NDArray[np.int32]:
    """Number the groups as they first appear. A row without a label stands alone."""
    keys = np.where(labels.gaps[rows], -1 - rows, labels.codes[rows])
    distinct, firsts, codes = np.unique(keys, return_index=True, return_inverse=True)
    note = f"{labels.name!r} is no input: it puts the rows in {counted(len(distinct), 'group')}"
    note += ", and none is split up."
    if by_name:
        keep, ignore = (option(name, [labels.name]) for name in ("categorical", "drop"))
        note += f" That goes by its name: {keep} makes it an input, and {ignore} ignores it."
    notes.append(note)
    return firsts.argsort().argsort().astype(np.int32)[codes]
