"""How far a search has come, and what follows from that: who scouts, and when it is done."""

import math

import msgspec

from evopool_core.regression.search.front import Front

REAL_GAIN = 0.01  # in the logarithm of the error, once the nodes are paid for
STALLED_AFTER = 2.0  # times the work that the last real gain took
LAWLIKE_ERROR = 2e-3  # of the target's spread: so close a fit hints that a short one is exact
LARGEST_SCOUTED_SIZE = 34
SHRINKING_TASKS = 16  # after an exact fit, so many tasks look for a shorter one
# A long one may be a law with idle parts, so each node beyond this size earns more seconds.
PLAIN_SIZE, SHRINKING_SECONDS = 16, 0.04


class Course(msgspec.Struct):
    species: int
    max_size: int | None
    tasks_out: int = 0
    seconds_of_work: float = 0.0  # counted, not timed
    best_description: float = math.inf  # as of the last real gain
    seconds_at_gain: float = 0.0
    exact_size: int | None = None  # of the shortest exact fit
    tasks_since_exact: int = 0
    seconds_at_exact: float = 0.0

    @property
    def is_done(self) -> bool:
        if self.exact_size is None or self.tasks_since_exact <= SHRINKING_TASKS:
            return False
        earned = SHRINKING_SECONDS * (self.exact_size - PLAIN_SIZE)
        return self.seconds_of_work - self.seconds_at_exact >= earned

    def note_exact_fit(self, size: int) -> None:
        self.exact_size, self.tasks_since_exact = size, 0
        self.seconds_at_exact = self.seconds_of_work

    def note_front(self, front: Front, node_price: float, on_new_rows: bool) -> None:
        if front.entries:
            description = front.shortest_description(node_price).description(node_price)
            if on_new_rows:
                self.best_description = description
            elif description < self.best_description - REAL_GAIN:
                self.best_description, self.seconds_at_gain = description, self.seconds_of_work

    def scouted_size(self, species: int, front: Front, node_price: float) -> int:
        """Give the largest size that a species should scout for, or 0 if it should not scout.

        One species in eight scouts, and three in four once longer formulas have little to add.
        """
        if not front.entries:
            return 0
        has_stalled = self.seconds_of_work > STALLED_AFTER * self.seconds_at_gain
        most_scout = has_stalled or front.entries[-1].error < LAWLIKE_ERROR
        if species % 4 != 0 if most_scout else species % 8 == 5:
            return min(front.shortest_description(node_price).size + 4, LARGEST_SCOUTED_SIZE)
        return 0
