"""Tries each parameter of the best position across its whole range, with the others held."""

import msgspec
import numpy as np

from evopool_core.vector.domain.box import Array, Box
from evopool_core.vector.method import Setting

GOLDEN = (5**0.5 - 1) / 2  # its multiples fill a range as evenly as any sequence can


class CoordinateSearch(msgspec.Struct, tag="sweep"):
    base: Array
    value: float
    offsets: Array  # where in its range each parameter starts
    patience: int  # trials without a leap before it gives up, unless leaps went on for longer
    tried: int = 0
    tried_at_last_leap: int = 0
    combined: Array | None = None  # all of the last generation's gains in one position

    @property
    def is_over(self) -> bool:
        return self.tried - self.tried_at_last_leap > max(self.patience, self.tried_at_last_leap)

    def propose(self, setting: Setting) -> Array:
        size = setting.generation_size
        count = size * (1 + setting.box.dimensions // size)
        if self.combined is None:
            return self._trials(count, setting.box)
        return np.vstack([self._trials(count - 1, setting.box), self.combined])

    def propose_more(self, setting: Setting) -> Array:
        return self._trials(setting.count, setting.box)

    def _trials(self, count: int, box: Box) -> Array:
        trials, rows = np.tile(self.base, (count, 1)), np.arange(count)
        rounds, columns = np.divmod(self.tried + rows, box.dimensions)
        shares = (self.offsets[columns] + GOLDEN * rounds) % 1
        trials[rows, columns] = box.low[columns] + shares * box.width[columns]
        self.tried += len(rows)
        return box.snap(trials)

    def learn(self, positions: Array, values: Array, setting: Setting) -> None:
        order = values.argsort(kind="stable")
        gains = positions[order[values[order] < self.value]]
        self.combined = None
        if len(gains) > 1:
            self.combined = self.base.copy()
            for gain in gains[::-1]:
                np.copyto(self.combined, gain, where=gain != self.base)
        if len(gains):
            # A move to a neighbouring trial only polishes, which CMA-ES does better.
            spacing = setting.box.width * len(self.base) / self.tried
            if (abs(gains - self.base) > 2 * spacing).any():
                self.tried_at_last_leap = self.tried
            self.base, self.value = gains[0], float(values[order[0]])
