"""Turns a class of annotations into the NumPy record that compiled code receives.

Records go by pointer, so calls are cheap and quick to compile, and mypy still checks the fields.
`Annotated[int, np.int16]` narrows a number, and `Annotated[list[X], 8]` is an array of 8.
A `Literal` of words is held as the word's place among them. A subclass adds fields.
"""

from functools import cache
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

import numpy as np
from pydantic import BaseModel


@cache
def layout(record: type) -> np.dtype[Any]:
    return np.dtype([(name, field_type(hint)) for name, hint in _hints(record).items()], align=True)


def word_code(record: type, field: str, word: str) -> Any:
    """Give the number that compiled code sees for one of a `Literal` field's words."""
    return get_args(_hints(record)[field]).index(word)


def as_record(settings: BaseModel) -> tuple[Any, ...]:
    kind = type(settings)
    return tuple(word_code(kind, n, v) if isinstance(v, str) else v for n, v in settings)


def field_type(hint: Any) -> np.dtype[Any]:
    if get_origin(hint) is Literal:
        return np.dtype(int)
    if get_origin(hint) is Annotated:
        kind, detail = get_args(hint)
        if get_origin(kind) is list:
            detail = (field_type(get_args(kind)[0]), (detail,))
        elif not isinstance(detail, type):  # a remark for another library
            detail = kind
        detailed: np.dtype[Any] = np.dtype(detail)
        return detailed
    return np.dtype(hint) if hint in (bool, int, float) else layout(hint)


@cache
def _hints(record: type) -> dict[str, Any]:
    if issubclass(record, BaseModel):
        return {name: field.annotation for name, field in record.model_fields.items()}
    return get_type_hints(record, include_extras=True)
