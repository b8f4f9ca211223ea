"""The default method. It decides which stage comes next when one is over."""

import math
from typing import Literal

import msgspec
import numpy as np

from evopool_core.vector.domain.box import Array
from evopool_core.vector.method import Incumbent, Setting
from evopool_core.vector.surrogate_cma.cma_run import CmaRun
from evopool_core.vector.surrogate_cma.coordinate_search import CoordinateSearch
from evopool_core.vector.trust_region import design, tuning
from evopool_core.vector.trust_region.assessment import Assessment
from evopool_core.vector.trust_region.region import Region
from evopool_core.vector.trust_region.search import TrustRegion

WIDE_STEP, GUESS_STEP, POLISHING_STEP = 0.2, 0.03, 0.005  # in widths of the box
LARGE_COUNTS = (32, 64, 128, 256, 512)  # a larger generation sees past more local minima
COORDINATE_SHARE = 0.15  # of all evaluations
LEAST_COORDINATE_ROUNDS = 24
SMALL_SHARE = 0.3  # of the evaluations of large runs

# A trust region's step costs milliseconds, so it gets a share of only a run's first calls. It is
# "informed" if it has residuals or constraints. It then knows more than CMA-ES does, so it has the
# very first calls to itself, then a larger share, and a small one for good.
MODELLED_CALLS = 2000
REGION_SHARE, INFORMED_SHARE, LATE_SHARE = 0.2, 0.8, 0.05
INFORMED_CALLS = 100  # for each dimension, and once more
FLATTENED = 1e4  # a region so stretched has stuck to a kink, and its shape would mislead CMA-ES
MOST_DIMENSIONS, MOST_INFORMED_DIMENSIONS = 40, 200

# These names are stored. A "sweep" is a coordinate search, a "design" is spread over the box, a
# "region" is a trust region, and the others are CMA-ES runs.
Role = Literal["design", "region", "first", "sweep", "polish", "large", "small"]
Stage = CmaRun | CoordinateSearch | TrustRegion


class Portfolio(msgspec.Struct, tag="default"):
    stage: Stage | None = None
    role: Role = "design"
    proposed: Array | None = None
    best_before_stage: float = math.inf
    large_runs: int = msgspec.field(default=0, name="large_descents")
    spent: dict[Role, int] = {}
    stages: int = 0
    refined: list[list[float]] = []  # the choices with which a trust region has run
    unfinished: int = 0  # stages until a best point whose run was put aside is taken up again
    assessment: Assessment = msgspec.field(default_factory=Assessment)

    @property
    def takes_any_count(self) -> bool:
        """Whether a generation may have any size, and be dropped or cut short at no loss."""
        return self.stage is None or isinstance(self.stage, TrustRegion)

    def needs_archive(self, setting: Setting) -> bool:
        return self._may_model(setting) or self.takes_any_count or setting.is_noisy

    def propose(self, setting: Setting) -> Array:
        while True:
            positions = self.stage.propose(setting) if self.stage else self._design(setting)
            if len(positions):
                self.proposed = positions
                return positions
            (self._advance if self.stage else self._begin)(setting)

    def propose_more(self, setting: Setting) -> Array:
        """Add to the generation that is out."""
        assert self.proposed is not None and isinstance(self.stage, CmaRun | CoordinateSearch)
        more = self.stage.propose_more(setting)
        self.proposed = np.concatenate([self.proposed, more])
        return more

    def learn(self, values: Array, setting: Setting) -> None:
        self.spent[self.role] = self.spent.get(self.role, 0) + int((~np.isnan(values)).sum())
        if setting.is_withdrawn and not (self._total or len(setting.out)):
            self.role, self.stage = "design", None  # so that it starts from what it has been told
        if isinstance(self.stage, TrustRegion):
            self.stage.learn(setting)
        elif self.stage is not None and len(values):
            assert self.proposed is not None
            self.stage.learn(self.proposed, values, setting)
        if self.assessment.is_due(setting):
            self._assess(setting)
        if self.stage is not None and self.stage.is_over:
            self._advance(setting)
        elif isinstance(self.stage, TrustRegion) and not self._may_model(setting):
            self._hand_over(self.stage, setting)

    @property
    def _total(self) -> int:
        return sum(self.spent.values())

    def _may_model(self, setting: Setting) -> bool:
        return self._total < MODELLED_CALLS or setting.is_informed

    def _hand_over(self, last: TrustRegion, setting: Setting) -> None:
        """Let CMA-ES go on from where a trust region has got to, in its shape and size."""
        region = last.region
        step_size = region.radius / math.sqrt(setting.box.dimensions)
        run = CmaRun.around(region.centre, step_size, last.earlier_best, setting)
        if np.linalg.cond(region.axes) < FLATTENED:
            run.gaussian.stretch_along(region.axes)
        run.inherit_calls(setting, is_wide=False)
        self.role, self.stage = "polish", run

    def _design(self, setting: Setting) -> Array:
        """Give positions from all over the box, until there is a good place to start from."""
        box, taken = setting.box, setting.archive.count + len(setting.out)
        even = wanted = 0 if _suits_region(setting) else setting.generation_size
        if box.is_choice.any() and box.dimensions <= MOST_DIMENSIONS:
            even, wanted = design.sizes_with_choices(setting)
        start = None if self._total or len(setting.out) else setting.start
        has_failed = setting.best is None and (setting.archive.count or self.stages or wanted)
        if taken >= wanted and not has_failed and (start is None or not wanted):
            return np.empty((0, box.dimensions))
        if even <= taken < wanted and setting.best:
            positions = design.promising_positions(setting)
        else:
            drawn = max(taken, self._total)  # also those that needed no call
            positions = design.even_positions(drawn, setting.count, setting)
        if start is not None:
            positions[0] = start
        return np.array([setting.repaired(position) for position in positions])

    def _begin(self, setting: Setting) -> None:
        box, best, start = setting.box, setting.best, setting.start
        is_guess = start is not None and (best is None or (best.position == start).all())
        if not _suits_region(setting):
            position = best.position if best else box.draw(1, setting.random)[0]
            step_size = GUESS_STEP if is_guess else WIDE_STEP
            self.role, self.stage = "first", CmaRun.around(position, step_size, math.inf, setting)
            return
        if start is None or self._total:
            shares = 0.5 + tuning.START_SPREAD * setting.random.uniform(-1, 1, box.dimensions)
            start = best.position if best else box.snap(box.low + shares * box.width)
        radius = tuning.GUESS_RADIUS if is_guess else tuning.WIDE_RADIUS
        run = TrustRegion.around(start, radius, math.inf, setting)
        run.first_call, run.least_gain = 0, tuning.CRAWL * setting.has_residuals
        self.role, self.stage = "region", run

    def _advance(self, setting: Setting) -> None:
        if isinstance(self.stage, TrustRegion):
            stencil = self.assessment.stencil(self.stage.region.centre, setting)
            if len(stencil) and not self.stage.is_closing:
                return self.stage.close_with(stencil)
            choices = self.stage.region.centre[setting.box.is_choice].tolist()
            self.refined = [*self.refined, choices][: tuning.MOST_REFINED]
        if (best := setting.best) is None:  # nothing has been finite yet
            self.role, self.stage = "design", None
        else:
            if estimate := self.assessment.estimate:
                best = Incumbent(estimate.position, estimate.value)
            run = self._next_region(best, setting)
            self.role, self.stage = ("region", run) if run else self._next_stage(best, setting)
            self.best_before_stage, self.assessment.region = best.value, None
        self.stages += 1
        return None

    def _next_region(self, best: Incumbent, setting: Setting) -> TrustRegion | None:
        box, archive = setting.box, setting.archive
        last = self.stage if isinstance(self.stage, TrustRegion) else None
        made_no_call = last and last.first_call == archive.count
        if made_no_call or not (
            archive.count and _suits_region(setting) and self._may_model(setting)
        ):
            return None
        if self._is_worth_refining(best, last, setting):
            return TrustRegion.around(best.position, tuning.GUESS_RADIUS, best.value, setting)
        if len(self.refined) < min(box.width[box.is_choice].sum(), tuning.MOST_REFINED):
            for position in archive.positions[archive.ranking()]:
                if position[box.is_choice].tolist() not in self.refined:
                    return TrustRegion.around(position, tuning.WIDE_RADIUS, best.value, setting)
        if not self._is_region_owed(setting):
            return None
        count = 1 + tuning.SCREENED_PER_DIMENSION * box.dimensions * setting.has_residuals
        starts = design.even_positions(self.stages * count, count, setting)
        run = TrustRegion.around(starts[0], tuning.WIDE_RADIUS, best.value, setting)
        run.start, run.least_gain = starts, tuning.CRAWL * setting.has_residuals
        return run

    def _is_worth_refining(
        self, best: Incumbent, last: TrustRegion | None, setting: Setting
    ) -> bool:
        """It is if a stage that knows less has found it, or its own run has waited long enough."""
        has_gained = best.value < self.best_before_stage
        if has_gained and not last and (setting.is_informed or setting.is_noisy):
            return self.spent.get("region", 0) < INFORMED_SHARE * self._total
        if has_gained and last and last.least_gain:
            self.unfinished = 0 if last.has_converged else tuning.WAITING_STAGES
        self.unfinished -= 1
        return self.unfinished == 0

    def _is_region_owed(self, setting: Setting) -> bool:
        total, spent = self._total, self.spent.get("region", 0)
        if not setting.is_informed:
            return spent < REGION_SHARE * total
        own_calls = min(INFORMED_CALLS * (setting.box.dimensions + 1), MODELLED_CALLS)
        if self.role == "region" and total < own_calls and not setting.is_noisy:
            return True
        return spent < INFORMED_SHARE * min(total, MODELLED_CALLS) + LATE_SHARE * total

    def _next_stage(self, best: Incumbent, setting: Setting) -> tuple[Role, Stage]:
        box, random, spent, (position, value) = setting.box, setting.random, self.spent, best
        if not spent.get("first"):
            run = CmaRun.around(position, WIDE_STEP, math.inf, setting)
            run.inherit_calls(setting, is_wide=True)
            return "first", run
        if self.role == "sweep" and value < self.best_before_stage:
            return "polish", CmaRun.around(position, POLISHING_STEP, value, setting)
        owed = int(COORDINATE_SHARE * self._total) - spent.get("sweep", 0)
        if self.role != "sweep" and owed > 0 and value < math.inf:
            patience = max(owed, LEAST_COORDINATE_ROUNDS * box.dimensions)
            offsets = random.random(box.dimensions)
            return "sweep", CoordinateSearch(position, value, offsets, patience)
        start = box.draw(1, random)[0]
        if spent.get("small", 0) < SMALL_SHARE * spent.get("large", 0):
            return "small", CmaRun.around(start, WIDE_STEP / 10 ** random.random(), value, setting)
        wanted = LARGE_COUNTS[min(self.large_runs, len(LARGE_COUNTS) - 1)]
        self.large_runs += 1
        return "large", CmaRun.around(start, WIDE_STEP, value, setting, wanted)

    def _assess(self, setting: Setting) -> None:
        if setting.is_noisy and (region := self._focus(setting)):
            self.assessment.estimate_in(region, self.stages, setting)
        if setting.has_residuals and setting.best:
            centre = self.stage.region.centre if isinstance(self.stage, TrustRegion) else None
            self.assessment.note_sensitivity(centre, setting)

    def _focus(self, setting: Setting) -> Region | None:
        """Give the region in which the stage makes its calls."""
        if isinstance(self.stage, TrustRegion):
            return msgspec.structs.replace(self.stage.region)
        if isinstance(self.stage, CmaRun):
            region = Region.around(*self.stage.focus(setting.box))
            region.axes = self.stage.gaussian.root
            return region
        if self.assessment.estimate is None and setting.best:
            return Region.around(setting.best.position, tuning.WIDE_RADIUS)
        return None


def _suits_region(setting: Setting) -> bool:
    most = MOST_INFORMED_DIMENSIONS if setting.is_informed else MOST_DIMENSIONS
    return setting.box.dimensions <= most and not setting.box.is_choice.all()
