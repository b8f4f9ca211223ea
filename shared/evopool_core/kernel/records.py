"""Turns a class of annotations into the NumPy record that compiled code receives.

Records go by pointer, so calls are cheap and quick to compile, and mypy still checks the fields.
`Annotated[int, np.int16]` narrows a number, and `Annotated[list[X], 8]` is an array of 8.
"""

from functools import cache
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import numpy as np


@cache
def layout(record: type) -> np.dtype[Any]:
    fields = get_type_hints(record, include_extras=True).items()
    return np.dtype([(name, field_type(hint)) for name, hint in fields], align=True)


def field_type(hint: Any) -> np.dtype[Any]:
    if get_origin(hint) is Annotated:
        kind, detail = get_args(hint)
        if get_origin(kind) is list:
            detail = (field_type(get_args(kind)[0]), (detail,))
        detailed: np.dtype[Any] = np.dtype(detail)
        return detailed
    return np.dtype(hint) if hint in (bool, int, float) else layout(hint)
