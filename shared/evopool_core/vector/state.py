"""What an optimiser was asked to do, and how far it has come."""

from dataclasses import dataclass
from typing import Literal

import msgspec

from evopool_core.vector.archive import Archive, Observation
from evopool_core.vector.domain.box import Array
from evopool_core.vector.domain.constraints import Constraints
from evopool_core.vector.domain.space import Space
from evopool_core.vector.method import Screen
from evopool_core.vector.paper.code import CoDE
from evopool_core.vector.portfolio import Portfolio
from evopool_core.vector.replicates import NoiseCheck


@dataclass(frozen=True, kw_only=True)
class Plan:
    space: Space
    constraints: Constraints
    is_default: bool
    seed: int
    x0: Array | None
    batch: int
    screen: Screen | None
    has_residuals: bool
    noisy: bool | Literal["check"] | None


class State(msgspec.Struct):
    """All that changes only from one generation to the next."""

    method: CoDE | Portfolio
    points: Array  # this generation's new points
    proposed: list[bytes]  # the keys of all that the method proposed; none for random points
    best: Observation | None = None
    evaluations: int = 0
    failed: int = 0
    generations: int = 0
    archive: Archive | None = None
    noise: NoiseCheck = msgspec.field(default_factory=NoiseCheck)
    repairs: list[float] = []  # how far the constraints have moved each proposed position
    nearest: Array | None = None  # to meeting the constraints, of the points that may not be called

    @property
    def takes_any_count(self) -> bool:
        return isinstance(self.method, Portfolio) and self.method.takes_any_count
