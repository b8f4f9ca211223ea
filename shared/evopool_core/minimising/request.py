"""What a user asks of a minimisation, checked in the same way for every interface."""

import json
import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from evopool_core.checking import Options
from evopool_core.errors import InputError, option
from evopool_core.minimising.command import Command
from evopool_core.pool.budget import MAX_EVALUATIONS, MAX_SECONDS
from evopool_core.vector.domain.box import Array
from evopool_core.vector.domain.constraints import Constraints
from evopool_core.vector.domain.parameter import MAX_DIMENSIONS, Parameter, Scale, Value
from evopool_core.vector.domain.space import Space
from evopool_core.vector.optimizer import USUAL_BATCH, check_options
from evopool_core.vector.telling import Reply, read_calls

EVALUATIONS_PER_PARAMETER = 1000  # the default budget
MOST_KNOWN = 100_000


class Bound(Options):
    name: str = Field(max_length=200)
    low: float
    high: float
    scale: Scale = "linear"
    step: float | None = None
    choice: tuple[Value, ...] | None = Field(None, description="It needs no `low` or `high`.")


class MinimiseRequest(Options):
    bounds: tuple[Bound, ...] = Field(
        description="Also as `[low, high]` or `[low, high, scale]`, in a list or by name, or as "
        "text such as `-5:5,k=0.01:10:log`."
    )
    evaluations: int | None = Field(None, ge=1, le=MAX_EVALUATIONS)
    seconds: float | None = Field(None, gt=0, le=MAX_SECONDS)
    seed: int = Field(0, ge=0, lt=2**64)
    method: Literal["default", "code", "cbs-code"] = "default"
    target: float | None = Field(None, description="A value that is good enough to stop at.")
    x0: tuple[float, ...] | None = Field(None, description="The point to evaluate first.")
    batch: int | None = Field(None, description="Points at a time, for the default method: 8.")
    timeout: float | None = Field(None, gt=0, le=MAX_SECONDS, description="Seconds for one call.")
    on_error: Literal["stop", "skip"] = "stop"
    residuals: bool = Field(
        False, description="The objective returns a vector, to be squared and summed."
    )
    constraints: tuple[str, ...] = Field((), description="Such as `a + b <= 1` or `stress <= 250`.")
    noisy: bool | None = Field(None, description="By default, one repeated call finds it out.")
    known: tuple[list[Any], list[Any]] | None = Field(
        None, description="The points of earlier calls, and what each returned; null if it failed."
    )
    by_name: bool = Field(False, description="Call the objective with keywords.")
    command: str | None = Field(None, max_length=10_000, description="A program as the objective.")
    maximize: bool = False
    patience: int | None = Field(
        None, ge=1, le=MAX_EVALUATIONS, description="Stop after so many calls with no gain."
    )

    @property
    def batch_in_force(self) -> int | None:
        return (self.batch or USUAL_BATCH) if self.method == "default" else None

    def outputs(self) -> tuple[str, ...]:
        """Name what the objective must return besides its value."""
        return Constraints(self.constraints, self.space()).outputs

    def known_calls(self) -> tuple[Array, list[Reply]]:
        points, values = self.known or ([], [])
        if len(points) > MOST_KNOWN:
            raise InputError(f"{option('known')} may have at most {MOST_KNOWN:,} calls")
        values = [math.nan if value is None else value for value in values]
        what = f"a point of {option('known')}"
        return read_calls(
            points, values, self.space(), self.outputs(), has_residuals=self.residuals, what=what
        )

    def space(self) -> Space:
        return Space([Parameter(**dict(bound)) for bound in self.bounds])

    def budget(self) -> int | None:
        """Give the most evaluations, unless only the clock ends the run."""
        if self.evaluations or self.seconds:
            return self.evaluations
        return EVALUATIONS_PER_PARAMETER * len(self.bounds)

    @field_validator("bounds", mode="before")
    @classmethod
    def _take_any_form(cls, bounds: Any) -> Any:
        if isinstance(bounds, list | tuple):
            bounds = [dict(bound) if isinstance(bound, Bound) else bound for bound in bounds]
        space = Space.of(parse_bounds(bounds) if isinstance(bounds, str) else bounds)
        return [parameter.as_dict() for parameter in space.parameters]

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        space = self.space()
        if self.x0 is not None:
            space.checked_start(self.x0)
        own = self.model_dump(include={"batch", "maximize", "residuals", "constraints", "noisy"})
        check_options(self.method, known=self.known, **own)
        self.known_calls()
        if self.command is not None:
            Command.parse(self.command).check_fields(
                space.names, [each.name for each in space.free]
            )
        return self


def plain_calls(
    points: Array, replies: Sequence[Reply], outputs: Sequence[str]
) -> tuple[list[Any], list[Any]]:
    """Write calls as a request's `known`, which is JSON."""

    def plain(reply: Reply) -> Any:
        if not all(map(math.isfinite, (reply.value, *reply.outputs))):
            return None
        value = reply.value if reply.residuals is None else reply.residuals.tolist()
        return (
            dict(zip(outputs, reply.outputs, strict=True)) | {"value": value} if outputs else value
        )

    return points.tolist(), list(map(plain, replies))


def parse_bounds(text: str, dimensions: int | None = None) -> list[Parameter]:
    """Read ranges such as `k=0.01:10:log`. With `dimensions`, a single one is repeated."""
    ranges = text.split(",")
    if dimensions is not None and dimensions != len(ranges):
        if not 1 <= dimensions <= MAX_DIMENSIONS:
            raise InputError(f"{option('dimensions')} must be from 1 to {MAX_DIMENSIONS:,}")
        if len(ranges) > 1 or "=" in text.partition(":")[0]:
            raise InputError(
                f"{option('dimensions', dimensions)} needs that many ranges in {option('bounds')}, "
                "or one with no name"
            )
        ranges *= dimensions
    return [_parameter(entry, f"x{index}") for index, entry in enumerate(ranges)]


def _parameter(text: str, default_name: str) -> Parameter:
    first, *rest = (word.strip() for word in text.split(":"))
    name, _, first = (word.strip() for word in first.rpartition("="))
    if first == "choice":
        return Parameter.choosing(name or default_name, map(_choice, filter(None, rest)))
    try:
        high, *more = rest
        step = float(more.pop().removeprefix("step=")) if more and "=" in more[-1] else None
        scale: Any = ":".join(more) or "linear"
        return Parameter(name or default_name, float(first), float(high), scale, step)
    except ValueError:
        raise InputError(
            f"write the bounds {text!r} as [NAME=]LOW:HIGH[:log|:int|:step=S] or "
            "[NAME=]choice:A:B, as in -5:5 or k=0.01:10:log"
        ) from None


def _choice(word: str) -> Value:
    with suppress(ValueError):
        if type(number := json.loads(word)) in (int, float) and math.isfinite(number):
            return number  # type: ignore[no-any-return]
    return word
