"""What a user asks of a minimisation, checked in the same way for every interface."""

from typing import Any, Literal, Self

from msgspec import structs
from pydantic import Field, field_validator, model_validator

from evopool_core.checking import Options
from evopool_core.errors import InputError, option
from evopool_core.pool.budget import MAX_EVALUATIONS, MAX_SECONDS
from evopool_core.vector.space import MAX_DIMENSIONS, Parameter, Scale, Space

EVALUATIONS_PER_PARAMETER = 1000  # the default budget


class Bound(Options):
    name: str = Field(max_length=200)
    low: float
    high: float
    scale: Scale = "linear"


class MinimiseRequest(Options):
    bounds: tuple[Bound, ...] = Field(
        description="Also as `[low, high]` or `[low, high, scale]`, in a list or by name, or as "
        "text such as `-5:5,k=0.01:10:log`."
    )
    evaluations: int | None = Field(None, ge=1, le=MAX_EVALUATIONS)
    seconds: float | None = Field(None, gt=0, le=MAX_SECONDS)
    seed: int = Field(0, ge=0, lt=2**64)
    method: Literal["default", "code", "cbs-code"] = "default"
    target: float | None = Field(None, description="A value that is low enough to stop at.")
    x0: tuple[float, ...] | None = Field(None, description="The point to evaluate first.")
    batch: int | None = Field(None, description="Points at a time, for the default method: 8.")
    timeout: float | None = Field(None, gt=0, le=MAX_SECONDS, description="Seconds for one call.")
    on_error: Literal["stop", "skip"] = "stop"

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
        if isinstance(bounds, list | tuple) and all(isinstance(b, dict | Bound) for b in bounds):
            return bounds
        space = Space.of(parse_bounds(bounds) if isinstance(bounds, str) else bounds)
        return [structs.asdict(parameter) for parameter in space.parameters]

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        space = self.space()
        if self.x0 is not None:
            space.checked_point(self.x0)
        return self


def parse_bounds(text: str, dimensions: int | None = None) -> list[Parameter]:
    """Read `[NAME=]LOW:HIGH[:log|:int],...`. With `dimensions`, a single range is repeated."""
    ranges = text.split(",")
    if dimensions is not None and dimensions != len(ranges):
        if not 1 <= dimensions <= MAX_DIMENSIONS:
            raise InputError(f"{option('dimensions')} must be from 1 to {MAX_DIMENSIONS:,}")
        if len(ranges) > 1 or "=" in text:
            raise InputError(
                f"{option('dimensions', dimensions)} needs that many ranges in {option('bounds')}, "
                "or one with no name"
            )
        ranges *= dimensions
    return [_parameter(entry, f"x{index}") for index, entry in enumerate(ranges)]


def _parameter(text: str, default_name: str) -> Parameter:
    name, _, limits = text.rpartition("=")
    try:
        low, high, *scale = limits.strip().split(":", 2)
        return Parameter(name.strip() or default_name, float(low), float(high), *scale)  # type: ignore[arg-type]
    except ValueError:
        raise InputError(
            f"write the bounds {text!r} as [NAME=]LOW:HIGH[:log|:int], as in -5:5 or k=0.01:10:log"
        ) from None
