"""The points that await a value, and which of them a told point stands for."""

from typing import Self

import msgspec
import numpy as np

from evopool_core.vector import storing
from evopool_core.vector.archive import Observation
from evopool_core.vector.domain.box import Array
from evopool_core.vector.domain.space import Space
from evopool_core.vector.memory import keys_of


class Answers(msgspec.Struct):
    """All that changes while a generation is out."""

    told: dict[int, Observation] = {}  # by the row that each settles
    others: list[Observation] = []  # which settle none of this generation
    handed: int = 0  # the rows before this one have been asked for
    late: list[Array] = []  # points of earlier generations that are still out

    @classmethod
    def restored(cls, stored: bytes, points: Array) -> Self:
        if storing.version_of(stored) > 1:
            return storing.decode(stored, cls)
        values = storing.decode(stored, dict[bytes, float])  # by their points' keys
        keys = enumerate(keys_of(points))
        told = {row: Observation(points[row], values[key]) for row, key in keys if key in values}
        return cls(told, handed=len(points))

    @property
    def calls(self) -> list[Observation]:
        """Their order does not depend on that in which a generation was told."""
        return [*self.others, *(self.told[row] for row in sorted(self.told))]

    def waiting(self, end: int, start: int = 0) -> list[int]:
        return [row for row in range(start, end) if row not in self.told]

    def take(self, calls: list[Observation], points: Array, space: Space) -> None:
        """Each call settles its own point or, failing that, the nearest one that is out."""
        rows = {key: row for row, key in enumerate(keys_of(points))}
        unmatched = []
        for call, key in zip(calls, keys_of([call.point for call in calls]), strict=True):
            if key in rows and rows[key] not in self.told:
                self.told[rows[key]] = call
            else:
                unmatched.append(call)
        out = self.waiting(self.handed)
        if not unmatched or not (out or self.late):
            self.others += unmatched
            return
        asked = space.position(np.vstack([points[out], *self.late])) / space.box.width
        told = space.position(np.array([call.point for call in unmatched])) / space.box.width
        distances = np.array([np.linalg.norm(asked - each, axis=1) for each in told])
        settled = {}
        for _ in range(min(distances.shape)):  # the closest pairs first
            call_place, place = divmod(int(distances.argmin()), distances.shape[1])
            settled[call_place] = place
            distances[call_place], distances[:, place] = np.inf, np.inf
        for call_place, call in enumerate(unmatched):
            if settled.get(call_place, len(out)) < len(out):
                self.told[out[settled[call_place]]] = call
            else:
                self.others.append(call)
        places = set(settled.values())
        self.late = [each for place, each in enumerate(self.late, len(out)) if place not in places]
