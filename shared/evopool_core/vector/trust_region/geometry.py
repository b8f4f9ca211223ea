"""Calls that are made to improve the model, and not for their own value."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evopool_core.vector.domain.box import Array
from evopool_core.vector.method import Setting
from evopool_core.vector.trust_region import tuning
from evopool_core.vector.trust_region.region import Region


@dataclass(frozen=True)
class Geometry:
    """How the calls lie around a region. Those that are `out` count as if they had been made."""

    region: Region
    setting: Setting
    first_call: int  # of the run
    out: list[Array]

    def is_new(self, position: Array) -> bool:
        """Tell whether a call may be made there, and would tell something."""
        archive, constraints = self.setting.archive, self.setting.constraints
        known = np.vstack([archive.positions[: 0 if self.setting.is_noisy else None], *self.out])
        return not (known == position).all(axis=1).any() and constraints.allow(position[None])[0]

    def least_spread(self, anchor: Array, near: float = math.inf) -> tuple[float, Array]:
        """Find the direction from `anchor` of which calls tell least.

        Those within `near` radii count or, without that limit, those of this run.
        """
        region, setting, archive = self.region, self.setting, self.setting.archive
        free = region.free_directions(setting)
        if not free.size:
            return math.inf, np.zeros(len(anchor))
        counts = (archive.positions == anchor)[:, setting.box.is_choice].all(axis=1)
        counts &= (archive.numbers >= self.first_call) | (near < math.inf)
        known = np.vstack([archive.positions[counts & np.isfinite(archive.values)], *self.out])
        offsets = region.offsets(known - (anchor - region.centre), setting) @ free
        lengths = np.linalg.norm(offsets, axis=1, keepdims=True)
        offsets = offsets / np.maximum(lengths, tuning.SHORTEST_OFFSET)
        offsets = np.nan_to_num(offsets / np.maximum(lengths / near, 1) ** 3)
        # Of directions that are alike, the parameters' own come first.
        preference = np.diag(np.linspace(0, 1e-9, free.shape[1]))
        spreads, directions = np.linalg.eigh(offsets.T @ offsets + preference)
        return float(spreads[0]), free @ directions[:, 0]

    def spreading(
        self, anchor: Array, reach: float, merits: Callable[[Array], Array] | None
    ) -> Array:
        """Go where calls are lacking, on the side that a model of `merits` prefers, if any."""
        region, setting, random = self.region, self.setting, self.setting.random
        spread, direction = self.least_spread(anchor, tuning.NEAR * reach if merits else math.inf)
        if setting.has_residuals and not merits and not setting.is_noisy:
            reach *= tuning.STENCIL
        if spread > tuning.AMPLE_SPREAD or (setting.is_noisy and merits):
            free = region.free_directions(setting)
            direction = free @ random.standard_normal(free.shape[1])
            direction /= np.linalg.norm(direction) or 1.0
        moves = region.positions(np.outer([reach, -reach], direction), setting) - region.centre
        inside = setting.box.snap(anchor + moves)
        moved = region.offsets(inside - (anchor - region.centre), setting) @ direction / reach
        is_cramped = (abs(moved) < 0.5) | [not self.is_new(each) for each in inside]
        looks = random.random(2)
        if merits and not setting.is_noisy:
            looks = merits(region.offsets(inside, setting))
        for side in np.lexsort((looks, is_cramped)):
            if self.is_new(position := setting.repaired(anchor + moves[side])):
                return position
        draw = random.standard_normal(len(anchor)) * ~setting.box.is_choice
        return setting.repaired(region.positions(reach * draw, setting) + setting.box.grain * draw)

    def hop(self) -> Array | None:
        """Try another choice, or the next value of an integer, which no step would reach."""
        box, random, position = self.setting.box, self.setting.random, self.region.centre.copy()
        if not len(places := np.flatnonzero(box.is_choice | self.region.is_coarse(self.setting))):
            return None
        place = random.choice(places)
        first, count = box.low[place] + 0.5, int(box.width[place])
        if box.is_choice[place]:
            position[place] = first + (position[place] - first + random.integers(1, count)) % count
        else:
            position[place] += random.choice([-1, 1])
        position = self.setting.repaired(position)
        return position if self.is_new(position) else None
