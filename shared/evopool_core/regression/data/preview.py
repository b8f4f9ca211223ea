"""What a run would read of a table, for a user to see before starting it."""

from typing import Literal

import numpy as np
from pydantic import Field

from evopool_core.errors import InputError
from evopool_core.regression.data.dataset import TableOptions, make_dataset
from evopool_core.regression.data.summary import DataSummary, Record
from evopool_core.tables import Content, read_table
from evopool_core.tables.table import (
    DateColumn,
    NumberColumn,
    TableColumn,
    TextColumn,
    UnclearColumn,
)

SHOWN_ROWS, LONGEST_CELL = 4, 60

Role = Literal["target", "input", "label", "group", "weights", "unused"]
_KINDS = {
    NumberColumn: "numbers",
    TextColumn: "text",
    DateColumn: "dates",
    UnclearColumn: "unclear",
}


class ColumnPreview(Record):
    name: str
    kind: str = Field(examples=list(_KINDS.values()))
    first: list[float | str | None] = Field(description="Its first values, as they were read.")
    missing: int
    unit: str = Field(description="As the file gives it.")
    strays: tuple[str, ...] = Field(description="Words among its numbers, which `missing` takes.")
    role: Role | None = Field(description="Null if the table cannot be used with these options.")


class Preview(Record):
    rows: int
    columns: list[ColumnPreview]
    sheets: tuple[str, ...] = Field(description="Of a workbook.")
    sheet: str | None = Field(description="The one that was read.")
    data: DataSummary | None = Field(description="As a result would have it.")
    problem: str | None = Field(description="Why a run with these options would be refused.")


def preview(content: Content, options: TableOptions) -> Preview:
    """Raise `InputError` only if the file has no columns to show."""
    table, data, problem = read_table(content, options), None, None
    try:
        data = make_dataset(table, options).summary
    except InputError as error:
        problem = str(error)
    roles = _roles(data) if data else {}
    return Preview(
        rows=table.rows,
        columns=[_shown(c, roles.get(c.name, "unused") if data else None) for c in table.columns],
        sheets=table.sheets,
        sheet=table.sheet,
        data=data,
        problem=problem,
    )


def _roles(data: DataSummary) -> dict[str | None, Role]:
    roles: dict[str | None, Role] = {data.weights: "weights", data.group: "group"}
    for variable in data.inputs:
        roles[variable.column] = "input" if variable.level is None else "label"
    return roles | dict.fromkeys((data.target, *data.targets), "target")


def _shown(column: TableColumn, role: Role | None) -> ColumnPreview:
    first: list[float | str | None]
    if isinstance(column, NumberColumn):
        first = [n if np.isfinite(n) else None for n in column.values[:SHOWN_ROWS].tolist()]
        gaps, unit = column.gaps, column.stated_unit or column.unit
    else:
        texts = column.labels()
        codes, gaps, unit = texts.codes[:SHOWN_ROWS], texts.gaps, ""
        first = [None if code < 0 else texts.levels[code][:LONGEST_CELL] for code in codes]
    return ColumnPreview(
        name=column.name,
        kind=_KINDS[type(column)],
        first=first,
        missing=np.count_nonzero(gaps),
        unit=unit,
        strays=column.strays() if isinstance(column, UnclearColumn) else (),
        role=role,
    )
