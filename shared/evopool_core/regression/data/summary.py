"""What was understood of a table. Results show it, and model files keep it for `predict`."""

import math
from contextlib import suppress
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from evopool_core.tables.table import Delimiter, Word

Link = Literal["identity", "logit", "softmax"]  # how formulas become predictions


class Record(BaseModel):
    """Plain JSON data: nothing in it is NaN or infinite."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Input(Record):
    """One variable of the formulas: a column of numbers, or an indicator of one text."""

    name: str  # as formulas print it
    column: str  # as the table has it
    position: int = Field(ge=0, lt=2**31)  # of that column, from 0
    level: str | None = None  # an indicator is 1 where the column holds this text, and else 0
    unit: str = ""  # what the table wrote beside each number
    stated_unit: str = ""  # what it gave as the unit in a row under the header
    low: float  # the range in the training rows
    high: float

    @property
    def meaning(self) -> str:
        """Say what it stands for. The table's own text is quoted, with any line break escaped."""
        if self.level is None:
            return f"the column {self.column!r}"
        return f"1 if {self.column!r} is {self.level!r}, and else 0"


class DataSummary(Record):
    hash: str  # SHA-256 of the names and numbers that the run was given
    target: str
    targets: tuple[str, ...] = ()  # all of them, if there are several
    classes: tuple[str, ...] = ()  # of the target, in the order of their probabilities
    class_type: Literal["text", "number", "boolean"] = "text"  # as which they were given
    small_classes: tuple[str, ...] = ()  # those with too few rows to trust
    formula_class: str | None = None  # the one whose log-odds a result's formulas give
    weights: str | None = None  # the column of the rows' weights, or "repeats"
    inputs: tuple[Input, ...]
    other_columns: tuple[str, ...] = ()  # of the table, which are neither input nor target
    levels: dict[str, tuple[str, ...]] = {}  # all the texts of each column behind indicators
    categorical: tuple[str, ...] = ()  # those of them that held numbers
    group: str | None = None  # the column whose rows were kept together
    rows: int  # in the table, the ones left out included
    train_rows: int
    test_rows: int
    split: Literal["random", "last", "none"]
    split_seed: int = 0
    missing: tuple[Word, ...] = Field((), max_length=100)
    sheet: str | None = None  # as it was asked for
    delimiter: Delimiter | None = None  # likewise
    separator: str | None = None  # the character between the cells of a text file
    decimal: Literal[".", ","] | None = None  # as it was given, or as the numbers showed it
    unnamed_columns: int | None = None  # how many the table had, if it had no header
    notes: tuple[str, ...] = ()  # what was left out or changed, in words for the user

    @property
    def link(self) -> Link:
        return "softmax" if len(self.classes) > 2 else "logit" if self.classes else "identity"

    @property
    def subject(self) -> str:
        """Say what a result's formulas give."""
        if self.formula_class is None:
            return self.target
        kind = "log-odds" if len(self.classes) == 2 else "score"
        return f"{kind}({self.target} = {self.formula_class})"

    @property
    def missing_numbers(self) -> list[float]:
        """The numbers, such as -999, that stand for a gap."""
        numbers = []
        for word in self.missing:
            with suppress(ValueError):
                numbers.append(float(word.replace(self.decimal or ".", ".")))
        return list(filter(math.isfinite, numbers))
