"""Directions, a range for the target and a domain: as a user gives them, and as they are proved."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from pydantic import Field, ValidationInfo, field_validator, model_validator

from evopool_core.checking import Options, Text, listed, paired
from evopool_core.errors import InputError, option
from evopool_core.formula.expression import Expression, Number, columns_used
from evopool_core.formula.proving import stays_within
from evopool_core.formula.simplifying import Simplifier
from evopool_core.regression.data.observations import LARGEST_MAGNITUDE, Observations
from evopool_core.tables.table import MAX_COLUMNS

Limits = tuple[float | None, float | None]
MOST_ROWS_OUTSIDE = 0.25  # of the rows: noise alone seldom puts more beyond a true bound
_SLOPES = {1: (0.0, math.inf), -1: (-math.inf, 0.0)}


class ShapeOptions(Options):
    increasing: tuple[Text, ...] = Field((), max_length=MAX_COLUMNS)
    decreasing: tuple[Text, ...] = Field((), max_length=MAX_COLUMNS)
    target_range: Limits | None = None
    domain: dict[Text, Limits] = Field(default_factory=dict, max_length=MAX_COLUMNS)

    @field_validator("increasing", "decreasing", mode="before")
    @classmethod
    def _split_names(cls, names: Any, about: ValidationInfo) -> Any:
        return listed(names, option(str(about.field_name)))

    @field_validator("target_range", mode="before")
    @classmethod
    def _read_range(cls, limits: Any) -> Any:
        return None if limits is None else _limits(limits, option("target_range"))

    @field_validator("domain", mode="before")
    @classmethod
    def _read_domain(cls, domain: Any) -> Any:
        domain = paired(domain, option("domain"), "age=1:3650")
        if not isinstance(domain, Mapping):
            return domain
        return {
            name: _limits(ends, f"{option('domain')} of {name!r:.80}")
            for name, ends in domain.items()
        }

    @model_validator(mode="after")
    def _leave_room(self) -> Self:
        if self.target_range and self.target_range[0] == self.target_range[1] is not None:
            raise ValueError(f"only a constant keeps to a {option('target_range')} of one value")
        return self


def _limits(given: Any, where: str) -> Limits:
    ends = given.split(":") if isinstance(given, str) else given
    if np.ndim(np.array(ends, object)) != 1 or len(ends) != 2:
        form = "LOW:HIGH" if isinstance(given, str) else "a low and a high end"
        raise ValueError(f"{where} needs {form}, of which one may be left out, not {given!r:.80}")
    low, high = _end(ends[0], -math.inf, where), _end(ends[1], math.inf, where)
    if low is not None and high is not None and low > high:
        raise ValueError(f"{where} has its low end, {low:g}, above its high end, {high:g}")
    return low, high


def _end(given: Any, open_end: float, where: str) -> float | None:
    try:
        value = open_end if given is None or not str(given).strip() else float(given)
    except (ValueError, TypeError, OverflowError):
        value = math.nan
    if value != open_end and not abs(value) <= LARGEST_MAGNITUDE:
        side = "low" if open_end < 0 else "high"
        raise ValueError(f"{where} has {given!r:.80} for its {side} end, where a number belongs")
    return None if value == open_end else value


@dataclass(frozen=True)
class Shapes:
    """What every formula is proved to do over the domain, where it is also finite."""

    directions: Mapping[int, int]  # by column: 1 if it never falls with it, -1 if it never rises
    low: float
    high: float
    domain: tuple[tuple[float, float], ...]  # of every input
    has_groups: bool = False  # whether formulas hold powers of dimensionless groups

    @classmethod
    def of(cls, options: ShapeOptions, data: Observations) -> Self | None:
        if not (options.increasing or options.decreasing or options.target_range or options.domain):
            return None
        low, high = options.target_range or (None, None)
        shapes = cls(
            _directions(options, data),
            -math.inf if low is None else low,
            math.inf if high is None else high,
            _domain(options.domain, data),
        )
        target = data.train.target
        if target.max() < shapes.low or target.min() > shapes.high:
            raise InputError(
                f"the target runs from {target.min():g} to {target.max():g}, wholly outside "
                f"{option('target_range')}, so no formula would do better than a constant"
            )
        return shapes

    def hold_for(self, expression: Expression) -> bool:
        if self._are_proved_of(expression):
            return True
        # A column of several groups occurs only once when their powers are multiplied out.
        if not (self.has_groups and stays_within(expression, self.domain, -math.inf, math.inf)):
            return False
        multiplied_out = Simplifier(self.domain).simplify(expression) or expression
        return multiplied_out != expression and self._are_proved_of(multiplied_out)

    def _are_proved_of(self, expression: Expression) -> bool:
        used = columns_used(expression)
        return stays_within(expression, self.domain, self.low, self.high) and all(
            stays_within(expression, self.domain, *_SLOPES[direction], column)
            for column, direction in self.directions.items()
            if column in used
        )

    def nearest(self, constant: Expression) -> Expression:
        if isinstance(constant, Number) and not self.low <= constant.value <= self.high:
            return Number.of(min(max(constant.value, self.low), self.high))
        return constant

    def warnings(self, chosen: Expression, data: Observations) -> list[str]:
        """Say where the rows contradict the shapes, and why that left only a constant."""
        target, found = data.train.target, []
        outside = np.count_nonzero((target < self.low) | (target > self.high))
        if outside > MOST_ROWS_OUTSIDE * len(target):
            found.append(
                f"{outside:,} of the {len(target):,} fitted rows lie outside "
                f"{option('target_range')}, where no formula may follow them."
            )
        if columns_used(chosen) or not data.train.spread:
            return found
        reasons = []
        for column, direction in self.directions.items():
            values = data.train.inputs[:, column]
            if direction * np.mean(np.sign(values - values.mean()) * (target - target.mean())) < 0:
                way, name = ("falls", "increasing") if direction > 0 else ("rises", "decreasing")
                reasons.append(f"{way} with {data.names[column]}, which {option(name)} forbids")
        why = f": in the rows the target {', and '.join(reasons[:5])}" if reasons else ""
        return [*found, f"No formula that keeps to the shapes does better than a constant{why}."]


def _directions(options: ShapeOptions, data: Observations) -> dict[int, int]:
    rising = {data.place_of(name, option("increasing")) for name in options.increasing}
    falling = {data.place_of(name, option("decreasing")) for name in options.decreasing}
    if both := rising & falling:
        raise InputError(
            f"{data.names[min(both)]} is both {option('increasing')} and {option('decreasing')}, "
            "which only a formula that is constant in it can be: leave that column out instead"
        )
    return {column: 1 if column in rising else -1 for column in sorted(rising | falling)}


def _domain(given: Mapping[str, Limits], data: Observations) -> tuple[tuple[float, float], ...]:
    """What is left out is as in the training rows."""
    inputs = data.train.inputs
    domain = list(zip(inputs.min(axis=0).tolist(), inputs.max(axis=0).tolist(), strict=True))
    for name, ends in given.items():
        if data.leaves_out(name):
            continue
        place = data.place_of(name, option("domain"))
        low, high = (
            own if end is None else end for end, own in zip(ends, domain[place], strict=True)
        )
        if low > high:
            raise InputError(
                f"{option('domain')} of {name!r} would run from {low:g} to {high:g}, since an end "
                "that is left out is that of the training rows: give both"
            )
        domain[place] = low, high
    return tuple(domain)
