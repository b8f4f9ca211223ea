"""Options that a user gives, refused with one clear message whichever interface they came by."""

import csv
from collections.abc import Callable
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from evopool_core.errors import InputError, option

MOST_LIST_CHARACTERS = 100_000
Text = Annotated[str, Field(max_length=1000)]


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def checked(cls, **fields: Any) -> Self:
        """Build the options, or raise `InputError` with one message that names the cause."""
        try:
            return cls(**fields)
        except ValidationError as error:
            raise InputError(first_problem(error)) from None


def listed(given: Any, where: str) -> Any:
    """Read `a,b` as lines of CSV, so that a name with a comma can be quoted. A list stays one."""
    if not isinstance(given, str):
        return given
    if len(given) > MOST_LIST_CHARACTERS:
        raise ValueError(f"{where} may have at most {MOST_LIST_CHARACTERS:,} characters")
    lines = csv.reader(given.splitlines(), skipinitialspace=True)
    return [item.strip() for line in lines for item in line if item.strip()]


def paired(given: Any, where: str, example: str) -> Any:
    """Read `a=1,b=2`, or a list of such items, as a dict."""
    items = listed(given, where)
    if not isinstance(items, list | tuple):
        return items
    pairs: dict[str, str] = {}
    for item in items:
        name, _, value = (part.strip() for part in str(item).rpartition("="))
        if not name:
            raise ValueError(f"{where} has {item!r:.80}, where something like {example} belongs")
        if pairs.setdefault(name, value) != value:
            raise ValueError(f"{where} names {name!r:.80} twice")
    return pairs


def first_problem(error: ValidationError, spell: Callable[[str], str] = option) -> str:
    """Put the first of pydantic's complaints in one line. `spell` writes the field's name."""
    problem = error.errors()[0]
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    field = spell(str(problem["loc"][0])) if problem["loc"] else "input"
    return (
        f"{field}: {problem['msg'][0].lower()}{problem['msg'][1:]} (got {problem['input']!r:.200})"
    )
