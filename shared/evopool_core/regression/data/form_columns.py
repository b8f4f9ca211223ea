"""The columns that a form names, which must be known before a table's inputs are chosen."""

import keyword
import re
from collections.abc import Collection, Container, Mapping
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from evopool_core.formula.names import formula_names
from evopool_core.formula.parsing import Reader
from evopool_core.tables.table import NumberColumn, Table, TextColumn, quoted

InputColumn = NumberColumn | TextColumn
_NAME = re.compile(r"(\[\s*)?(?<![\w.])([^\W\d]\w*)\b(?!\s*[(\[])")


class FormColumns:
    def __init__(self, form: str | None, table: Table) -> None:
        self._reader = Reader("form", form or "", ())
        spelt = dict(zip(formula_names(table.names), table.names, strict=True)) if form else {}
        self.places: dict[str, tuple[int, int]] = {}  # where the form names each column
        self.labelled: set[str] = set()  # those in square brackets
        for found in _NAME.finditer((form or "").strip()):
            if column := spelt.get(found[2] + "_" * keyword.iskeyword(found[2])):
                self.places.setdefault(column, found.span(2))
                self.labelled |= {column} if found[1] else set()

    def check_not(self, roles: Mapping[str, str]) -> None:
        """A column that is no input would otherwise be taken for a constant."""
        for column, place in self.places.items():
            if column in roles:
                self._reader.fail_at(*place, f"{column!r} is {roles[column]}, and so is no input")

    def check_among(self, inputs: Collection[str]) -> None:
        reason = "a column that was left out, or that holds neither numbers nor a few labels"
        self.check_not({column: reason for column in self.places if column not in inputs})


def without_costly(
    inputs: list[InputColumn], wanted: Container[str], unscored: NDArray[np.bool_], notes: list[str]
) -> list[InputColumn]:
    """The gaps in a column that a form does not use must cost it no rows."""
    lost = reduce(np.logical_or, (c.gaps for c in inputs if c.name in wanted), unscored)
    costly = [c.name for c in inputs if (c.gaps & ~lost).any()]
    if costly:
        notes.append(f"Left out {quoted(costly)}, whose gaps would cost the form some rows.")
    return [column for column in inputs if column.name not in costly]
