"""Decides what to try next when a CMA-ES run or a coordinate search is over."""

import math
from typing import Literal

import msgspec

from evopool_core.vector.method import Array, Setting
from evopool_core.vector.surrogate_cma.cma_run import CmaRun
from evopool_core.vector.surrogate_cma.coordinate_search import CoordinateSearch

WIDE_STEP, GUESS_STEP, POLISHING_STEP = 0.2, 0.03, 0.005  # in widths of the box
LARGE_COUNTS = (32, 64, 128, 256, 512)  # a larger generation sees past more local minima
COORDINATE_SHARE = 0.15  # of all evaluations
LEAST_COORDINATE_ROUNDS = 24
SMALL_SHARE = 0.3  # of the evaluations of large runs

# These names are stored. A "sweep" is a coordinate search, and the others are CMA-ES runs.
Role = Literal["first", "sweep", "polish", "large", "small"]


class Portfolio(msgspec.Struct, tag="default"):
    """Starts at the best of some random positions, so no part of the box is favoured."""

    stage: CmaRun | CoordinateSearch | None = None
    role: Role = "first"
    proposed: Array | None = None
    best_position: Array | None = None
    best: float = math.inf
    best_before_stage: float = math.inf
    large_runs: int = msgspec.field(default=0, name="large_descents")
    spent: dict[Role, int] = {}

    def propose(self, setting: Setting) -> Array:
        if self.stage is None:
            self.proposed = setting.box.snap(setting.first_positions(setting.batch))
        else:
            self.proposed = self.stage.propose(setting)
        return self.proposed

    def learn(self, values: Array, setting: Setting) -> None:
        assert self.proposed is not None
        self.spent[self.role] = self.spent.get(self.role, 0) + len(values)
        if values.min() < self.best:
            self.best, self.best_position = float(values.min()), self.proposed[values.argmin()]
        if self.best_position is None:  # nothing has been finite yet
            return
        if self.stage is None:
            # A user's guess that beats the random positions is likely in the right basin.
            is_guess = setting.start is not None and values[0] == self.best
            step_size = GUESS_STEP if is_guess else WIDE_STEP
            self.stage = CmaRun.around(
                self.best_position, step_size, setting.batch, math.inf, setting.box
            )
            return
        self.stage.learn(self.proposed, values, setting)
        if self.stage.is_over:
            self.role, self.stage = self._next_stage(self.best_position, setting)
            self.best_before_stage = self.best

    def _next_stage(
        self, best_position: Array, setting: Setting
    ) -> tuple[Role, CmaRun | CoordinateSearch]:
        box, random, spent = setting.box, setting.random, self.spent
        if self.role == "sweep" and self.best < self.best_before_stage:
            return "polish", CmaRun.around(
                best_position, POLISHING_STEP, setting.batch, self.best, box
            )
        owed = int(COORDINATE_SHARE * sum(spent.values())) - spent.get("sweep", 0)
        if self.role != "sweep" and owed > 0:
            patience = max(owed, LEAST_COORDINATE_ROUNDS * box.dimensions)
            return "sweep", CoordinateSearch(
                best_position, self.best, random.random(box.dimensions), patience
            )
        start = box.draw(1, random)[0]
        if spent.get("small", 0) < SMALL_SHARE * spent.get("large", 0):
            step_size = WIDE_STEP / 10 ** random.random()
            return "small", CmaRun.around(start, step_size, setting.batch, self.best, box)
        wanted = LARGE_COUNTS[min(self.large_runs, len(LARGE_COUNTS) - 1)]
        count = setting.batch * math.ceil(wanted / setting.batch)
        self.large_runs += 1
        return "large", CmaRun.around(start, WIDE_STEP, count, self.best, box)
