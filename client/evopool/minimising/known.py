"""Earlier calls, from a run's log or from a spreadsheet."""

import csv
import io
import json
import math
import re
from collections.abc import Callable, Sequence
from typing import Any

from evopool.minimising.log import as_text
from evopool.outputs import LOG
from evopool_core.errors import InputError, option
from evopool_core.minimising.request import MinimiseRequest
from evopool_core.tables.reader import read_table
from evopool_core.tables.table import (
    Content,
    NumberColumn,
    Table,
    TextColumn,
    UnclearColumn,
    counted,
    fold,
    quoted,
)
from evopool_core.vector.domain.parameter import Parameter

Column = Callable[[str], list[Any]]  # from a name to the cells, with None for an empty one


def read_known(
    content: Content, request: MinimiseRequest, tell: Callable[[str], None]
) -> tuple[list[Any], list[Any]]:
    """Give the points, and what each call returned. Those outside the bounds are left out."""
    space, outputs = request.space(), [name for name in request.outputs() if name != "value"]
    if re.match(LOG.start, content[: 2**20]):
        column, own = _log_columns(bytes(content)), "value"
    else:
        table = read_table(content)
        column, own = _table_columns(table), _value_column(table, [*space.names, *outputs])
    points = zip(*(_numbers(each, column(each.name)) for each in space.parameters), strict=True)
    values = _residuals(column("residuals")) if request.residuals else _floats(own, column(own))
    further = [_floats(name, column(name)) for name in outputs]
    calls = [
        (list(point), _returned(value, dict(zip(outputs, more, strict=True))))
        for point, value, *more in zip(points, values, *further, strict=True)
        if all(p.low <= x <= p.high for p, x in zip(space.parameters, point, strict=True))
    ]
    if outside := len(values) - len(calls):
        tell(
            f"Of {counted(len(values), 'known call')}, {outside:,} outside the bounds are left out."
        )
    return [point for point, _ in calls], [returned for _, returned in calls]


def _log_columns(content: bytes) -> Column:
    """A log's format is known, so nothing in it is guessed at, as it is in a table."""
    csv.field_size_limit(max(csv.field_size_limit(), len(content)))
    header, *rows = csv.reader(io.StringIO(content.decode("utf-8-sig", "replace"), newline=""))
    rows = [row for row in rows if len(row) == len(header)]  # a crash may have torn the last

    def column(name: str) -> list[Any]:
        if as_text(name) not in header:
            raise InputError(f"{option('known')} has no column {name!r}, only {quoted(header)}")
        return [row[header.index(as_text(name))] or None for row in rows]

    return column


def _table_columns(table: Table) -> Column:
    def column(name: str) -> list[Any]:
        found = table.find(name)
        if isinstance(found, NumberColumn):
            return [None if math.isnan(cell) else cell for cell in found.values.tolist()]
        if isinstance(found, TextColumn):
            return [None if code < 0 else found.levels[code] for code in found.codes]
        raise InputError(
            found.problem() if isinstance(found, UnclearColumn) else f"{name!r} holds dates"
        )

    return column


def _value_column(table: Table, others: Sequence[str]) -> str:
    taken = {fold(name) for name in (*others, "seconds")}
    rest = [
        c.name for c in table.columns if isinstance(c, NumberColumn) and fold(c.name) not in taken
    ]
    is_named = "value" in map(fold, table.names)
    return rest[0] if len(rest) == 1 and not is_named else "value"


def _numbers(parameter: Parameter, cells: list[Any]) -> list[Any]:
    if not parameter.choice:
        numbers = _floats(parameter.name, cells)
        if None in numbers:
            row = numbers.index(None) + 1
            raise InputError(f"row {row} of {option('known')} has no number for {parameter.name}")
        return numbers
    places = {fold(as_text(str(value))): place for place, value in enumerate(parameter.choice)}
    places |= {as_text(str(value)): place for place, value in enumerate(parameter.choice)}
    # A choice that is not among today's lies outside the bounds.
    return [
        parameter.choice.index(cell)
        if cell in parameter.choice
        else places.get(str(cell), places.get(fold(str(cell)), -1))
        for cell in cells
    ]


def _floats(name: str, cells: list[Any]) -> list[Any]:
    try:
        numbers = [math.nan if cell is None else float(cell) for cell in cells]
    except ValueError as error:
        raise InputError(f"in {option('known')}, {name!r} must be numbers: {error}") from None
    return [number if math.isfinite(number) else None for number in numbers]


def _residuals(cells: list[Any]) -> list[Any]:
    try:
        return [cell and json.loads(str(cell)) for cell in cells]
    except ValueError:
        raise InputError(f"in {option('known')}, write residuals as [0.1, -0.2]") from None


def _returned(value: Any, outputs: dict[str, Any]) -> Any:
    if value is None or None in outputs.values():
        return None
    return outputs | {"value": value} if outputs else value
