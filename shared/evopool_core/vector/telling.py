"""What an objective may return, and how that becomes an observation."""

import math
import reprlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from evopool_core.errors import InputError, option
from evopool_core.vector.archive import Observation
from evopool_core.vector.domain.box import Array
from evopool_core.vector.domain.constraints import Constraints
from evopool_core.vector.domain.space import Space

MOST_RESIDUALS = 100_000


class Reply(NamedTuple):
    value: float  # with residuals, their sum of squares
    outputs: tuple[float, ...] = ()  # in the order in which the constraints name them
    residuals: Array | None = None


class ReplyError(InputError):
    """Its text goes on from "the objective"."""


class _WrongValueError(InputError, TypeError):
    """It is a `TypeError` to a caller of `tell`, and bad input to a request."""


def read_reply(returned: Any, outputs: Sequence[str], *, has_residuals: bool) -> Reply:
    """Take a number or residuals, alone or as the "value" of a mapping with further outputs."""
    named = returned if isinstance(returned, Mapping) and "value" in returned else {}
    own = named["value"] if named else returned
    try:
        residuals = _numbers(own)
        if not (0 < len(residuals) <= MOST_RESIDUALS if has_residuals else len(residuals) == 1):
            raise ValueError
    except Exception:  # the conversion runs the code of whatever was returned
        wanted = f"1 to {MOST_RESIDUALS:,} residuals" if has_residuals else "one number"
        if isinstance(returned, Mapping) and not named:
            wanted = f'a "value" that is {wanted}' if returned else wanted
        elif not has_residuals and isinstance(own, np.ndarray) and own.size > 1:
            wanted += f" (for least squares, add {option('residuals', True)})"
        raise ReplyError(f"returned {reprlib.repr(returned)} instead of {wanted}") from None
    with np.errstate(over="ignore"):
        value = float((residuals * residuals).sum() if has_residuals else residuals[0])
    if not math.isfinite(value):  # a call that failed need not have its outputs
        return Reply(value)
    named = {**named, "value": value}
    return Reply(
        value, tuple(_output(named, name) for name in outputs), residuals if has_residuals else None
    )


def read_calls(
    points: Any,
    values: Any,
    space: Space,
    outputs: Sequence[str],
    *,
    has_residuals: bool,
    what: str = "a told point",
) -> tuple[Array, list[Reply]]:
    """Take one point and its value, or rows of points and a value for each."""
    if hasattr(points, "columns") and set(space.names) <= set(points.columns):  # a data frame
        columns = [list(points[name]) for name in space.names]
        points = [dict(zip(space.names, row, strict=True)) for row in zip(*columns, strict=True)]
    listed = list(points) if np.iterable(points) and not isinstance(points, Mapping) else [points]
    if listed and not isinstance(listed[0], Mapping) and np.ndim(listed[0]) == 0:
        listed = [listed]
    is_one = isinstance(values, Mapping) or not np.iterable(values)
    returned = [values] if is_one else list(values)
    if has_residuals and len(listed) == 1 and len(returned) > 1:
        returned = [returned]
    if len(listed) != len(returned):
        raise InputError(
            f"there must be one value for each row of {len(space.names)} numbers, and there are "
            f"{len(returned)} for {len(listed)}"
        )
    try:
        replies = [read_reply(each, outputs, has_residuals=has_residuals) for each in returned]
    except ReplyError as error:
        raise _WrongValueError(
            f"values must be numbers, or NaN for a point that has none; a call {error}"
        ) from None
    if len(counts := {len(r.residuals) for r in replies if r.residuals is not None}) > 1:
        raise InputError(f"some calls have {min(counts)} residuals, and some {max(counts)}")
    return space.checked_points(listed, what), replies


def observations(
    points: Array, replies: Sequence[Reply], constraints: Constraints, sign: int
) -> list[Observation]:
    """A call counts as failed if its value or any output that a constraint needs is NaN."""
    values = [sign * reply.value if math.isfinite(reply.value) else math.inf for reply in replies]
    if not constraints:
        rows = zip(points, values, replies, strict=True)
        return [Observation(x, value, residuals=reply.residuals) for x, value, reply in rows]
    missing = [math.nan] * len(constraints.outputs)
    outputs = np.array([reply.outputs or missing for reply in replies]).reshape(len(replies), -1)
    slacks, violations = constraints.of_calls(points, outputs)
    return [
        Observation(
            points[row],
            value,
            float(violations[row]),
            slacks[row],
            replies[row].residuals,
            replies[row].outputs,
        )
        if value < math.inf and not np.isnan(outputs[row]).any()
        else Observation(points[row], math.inf)
        for row, value in enumerate(values)
    ]


def _numbers(returned: Any) -> Array:
    if isinstance(returned, float):
        return np.array([returned])
    array = np.ma.filled(returned, np.nan)
    if array.dtype.kind == "O":
        return np.array([float(each + 0) for each in array.ravel()])
    if array.dtype.kind not in "biuf":
        raise TypeError
    return array.astype(float).ravel()


def _output(named: Mapping[str, Any], name: str) -> float:
    if name not in named:
        raise ReplyError(
            f"returned no output {name!r} (a constraint names it, and it is no parameter)"
        )
    try:
        return float(_numbers(named[name]).item())
    except Exception:
        raise ReplyError(
            f"returned {reprlib.repr(named[name])} as {name}, instead of one number"
        ) from None
