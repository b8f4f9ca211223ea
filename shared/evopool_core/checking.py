"""Options that a user gives, refused with one clear message whichever interface they came by."""

from collections.abc import Callable
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from evopool_core.errors import InputError, option


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def checked(cls, **fields: Any) -> Self:
        """Build the options, or raise `InputError` with one message that names the cause."""
        try:
            return cls(**fields)
        except ValidationError as error:
            raise InputError(first_problem(error)) from None


def first_problem(error: ValidationError, spell: Callable[[str], str] = option) -> str:
    """Put the first of pydantic's complaints in one line. `spell` writes the field's name."""
    problem = error.errors()[0]
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    field = spell(str(problem["loc"][0])) if problem["loc"] else "input"
    return f"{field}: {problem['msg'][0].lower()}{problem['msg'][1:]} (got {problem['input']!r})"
