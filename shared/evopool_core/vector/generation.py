"""The points that await a value, and which of them a told point stands for."""

from itertools import islice
from typing import Self

import msgspec
import numpy as np

from evopool_core.vector import storing
from evopool_core.vector.archive import Observation
from evopool_core.vector.domain.box import Array
from evopool_core.vector.domain.space import Space
from evopool_core.vector.memory import keys_of


class Answers(msgspec.Struct):
    """All that changes while a generation is out. A call costs the same however large that is."""

    told: dict[int, Observation] = {}  # by the row that each settles
    leader: int | None = None  # the first of those rows with the best rank
    others: list[Observation] = []  # which settle none of this generation
    out: list[int] = []  # the rows that have been asked for and not told
    handed: int = 0  # the rows before this one have been asked for
    late: list[Array] = []  # points of earlier generations that are still out

    @classmethod
    def restored(cls, stored: bytes, points: Array) -> Self:
        if storing.version_of(stored) > 1:
            return storing.decode(stored, cls)
        answers, values = cls(), storing.decode(stored, dict[bytes, float])  # by their points' keys
        answers.hand_out(len(points), len(points))
        for row, key in enumerate(keys_of(points)):
            if key in values:
                answers._settle(row, Observation(points[row], values[key]))
        return answers

    @property
    def calls(self) -> list[Observation]:
        """Their order does not depend on that in which a generation was told."""
        return [*self.others, *(self.told[row] for row in sorted(self.told))]

    @property
    def contenders(self) -> list[Observation]:
        """The best of `calls` is among these."""
        return self.others if self.leader is None else [*self.others, self.told[self.leader]]

    def hand_out(self, count: int, size: int) -> list[int]:
        """Give up to `count` further rows of a generation of this size."""
        rows = list(
            islice((row for row in range(self.handed, size) if row not in self.told), count)
        )
        self.out, self.handed = self.out + rows, rows[-1] + 1 if rows else self.handed
        return rows

    def take(self, calls: list[Observation], points: Array, space: Space) -> None:
        """Each call settles its own point or, failing that, the nearest one that is out."""
        if unmatched := self._settle_own(calls, list(self.out), points):
            rest = [row for row in range(self.handed, len(points)) if row not in self.told]
            unmatched = self._settle_own(unmatched, rest, points)
        if unmatched and (self.out or self.late):
            unmatched = self._settle_nearest(unmatched, points, space)
        self.others += unmatched

    def _settle_own(
        self, calls: list[Observation], rows: list[int], points: Array
    ) -> list[Observation]:
        unmatched, by_point = [], {points[row].tobytes(): row for row in rows}
        for call in calls:
            if (row := by_point.pop(call.point.tobytes(), None)) is None:
                unmatched.append(call)
            else:
                self._settle(row, call)
        return unmatched

    def _settle_nearest(
        self, calls: list[Observation], points: Array, space: Space
    ) -> list[Observation]:
        rows, told = list(self.out), space.position(np.array([call.point for call in calls]))
        pairs = space.box.closest_pairs(told, space.position(np.vstack([points[rows], *self.late])))
        own = {call: rows[place] for call, place in pairs.items() if place < len(rows)}
        for call, row in own.items():
            self._settle(row, calls[call])
        settled = set(pairs.values())
        self.late = [x for place, x in enumerate(self.late, len(rows)) if place not in settled]
        return [call for place, call in enumerate(calls) if place not in own]

    def _settle(self, row: int, call: Observation) -> None:
        self.told[row] = call
        if row < self.handed:
            self.out.remove(row)
        if self.leader is None or (call.rank, row) < (self.told[self.leader].rank, self.leader):
            self.leader = row
