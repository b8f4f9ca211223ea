"""The best point so far, and all that is known of it."""

import math
from typing import Self

import msgspec

from evopool_core.vector.archive import Observation
from evopool_core.vector.domain.box import Array
from evopool_core.vector.domain.space import Space
from evopool_core.vector.trust_region.estimates import Sensitivity


class Found(msgspec.Struct):
    """A run that maximises holds its values negated."""

    point: Array
    value: float
    violation: float
    outputs: tuple[float, ...] = ()
    is_noisy: bool = False
    error: float | None = None  # of the value, once the noise has been measured
    noise: float | None = None
    sensitivity: Sensitivity | None = None

    @classmethod
    def of(cls, call: Observation, before: Self | None = None) -> Self:
        """A better call than the one `before` keeps what the models have said of that."""
        found = cls(call.point, call.value, call.violation, call.outputs)
        if before:
            found.is_noisy, found.sensitivity = before.is_noisy, before.sensitivity
        return found

    @property
    def rank(self) -> tuple[float, float]:
        return self.violation if self.value < math.inf else math.inf, self.value

    @property
    def is_feasible(self) -> bool:
        return self.rank[0] == 0

    def uncertainty(self, space: Space) -> tuple[dict[str, float] | None, list[list[str]]]:
        """Give the parameters' standard errors, and the groups that the data cannot tell apart."""
        box = space.box
        if self.sensitivity is None or box.is_choice.all():
            return None, []
        errors, groups = self.sensitivity.errors(max(self.value, 0.0), ~box.is_choice)
        values, by_name = dict(zip(space.names, self.point, strict=True)), {}
        for each, error in zip(space.free, errors * box.width, strict=True):
            if not each.choice:
                unit = values[each.name] if each.scale == "log" else each.step or 1.0
                by_name[each.name] = float(error * unit)
        return by_name, [[space.free[place].name for place in group] for group in groups]
