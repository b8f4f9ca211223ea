"""How far a search has come, and what follows from that: who restarts, and when it is done."""

import math

import msgspec

from evopool_core.pool.problem import Progress
from evopool_core.regression import tuning
from evopool_core.regression.search.front import Front


class FormulaProgress(Progress, frozen=True):
    """A point of a fit's history. Its error is always finite."""

    best_size: int
    mean_size: float
    species: int  # the paper's fine species, summed over the pool
    # For up to 16 species, how many of the best quarter of their members each holds.
    leaders: tuple[int, ...]


class SearchProgress(msgspec.Struct):
    species: int
    max_size: int | None
    tasks_out: int = 0
    seconds_of_work: float = 0.0  # counted, not timed
    best_description: float = math.inf  # as of the last real gain
    seconds_at_gain: float = 0.0
    exact_size: int | None = None  # of the shortest exact fit
    tasks_since_exact: int = 0
    seconds_at_exact: float = 0.0
    next_review: float = tuning.FIRST_REVIEW_SECONDS  # of the noise

    @property
    def is_done(self) -> bool:
        if self.exact_size is None or self.tasks_since_exact <= tuning.SHORTENING_TASKS:
            return False
        earned = tuning.SHORTENING_SECONDS_PER_NODE * (self.exact_size - tuning.PLAIN_SIZE)
        return self.seconds_of_work - self.seconds_at_exact >= earned

    def note_exact_fit(self, size: int) -> None:
        self.exact_size, self.tasks_since_exact = size, 0
        self.seconds_at_exact = self.seconds_of_work

    def note_front(self, front: Front, price: float, is_new_front: bool) -> None:
        if front.entries:
            description = front.shortest_description(price).description(price)
            if is_new_front:
                self.best_description = description
            elif description < self.best_description - tuning.REAL_GAIN:
                self.best_description, self.seconds_at_gain = description, self.seconds_of_work

    def restart_size(self, species: int, front: Front, price: float) -> int:
        """Give the largest size that a species' restarts may have, or 0 if it should go on."""
        if not front.entries:
            return 0
        has_stalled = self.seconds_of_work > tuning.STALLED_AFTER * self.seconds_at_gain
        error = front.entries[-1].error
        if has_stalled or error < tuning.LAWLIKE_ERROR:
            is_kept = keeps_readable(species) and error > tuning.READABLE_ERROR
            restarts = species % tuning.ONE_KEEPS_GOING_IN != 0 and not is_kept
        else:
            restarts = species % tuning.ONE_RESTARTS_IN == tuning.ONE_KEEPS_GOING_IN + 1
        size = front.shortest_description(price).size + tuning.RESTART_SIZE_MARGIN
        return min(size, tuning.LARGEST_RESTART_SIZE) if restarts else 0


def keeps_readable(species: int) -> bool:
    """Left alone, all species would grow to the size limit, and none would mend a short formula."""
    return species % tuning.ONE_KEEPS_GOING_IN == 2
