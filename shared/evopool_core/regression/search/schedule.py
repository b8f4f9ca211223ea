"""How big things are, from the budget, the table's shape and the work done so far.

Work is counted in nodes times rows, never by the clock, so that a run takes the same course on
any machine. The seconds here are that count at a typical core's rate.
"""

import math

WORK_PER_SECOND = 1e10
ROW_PASSES_PER_SECOND = 2.5e8  # with formulas of a usual size
PASS_OVERHEAD_ROWS = 200  # what a pass costs besides its rows

DEFAULT_SECONDS = 12
LEAST_TASK_SECONDS = 0.004
TASK_SHARE = 0.15  # of the work that its species has had so far
SPECIES_PER_WORKER = 4  # merging in order leaves workers idle with fewer
FIRST_SAMPLE_ROWS, FIRST_SAMPLE_SECONDS = 1024, 0.2  # of each species' work


def seconds_of(passes: float, rows: int) -> float:
    return passes * (rows + PASS_OVERHEAD_ROWS) / ROW_PASSES_PER_SECOND


def default_evaluations(rows: int) -> int:
    """Small tables are overfitted long before the usual time is up, so they get less."""
    seconds = DEFAULT_SECONDS * min(1.0, 0.1 + rows / 400)
    return max(100, int(float(f"{seconds / seconds_of(1, rows):.2g}")))


def species_count(seconds: float) -> int:
    return min(max(round(8 * math.sqrt(seconds / 12)), SPECIES_PER_WORKER), 1024)


def size_limit(seconds: float) -> int:
    """A short search cannot make good use of a long formula."""
    return min(max(round(61 + 2.7 * math.log(seconds)), 50), 100)


def task_seconds(seconds_per_species: float, longest: float) -> float:
    return min(max(TASK_SHARE * seconds_per_species, LEAST_TASK_SECONDS), longest)


def sample_rows(seconds_per_species: float, available: int) -> int:
    """Double the rows for every threefold work: early on, many rough looks are worth more."""
    doublings = math.ceil(math.log(max(seconds_per_species / FIRST_SAMPLE_SECONDS, 1), 3))
    rows: int = FIRST_SAMPLE_ROWS * 2**doublings
    return available if 1.5 * rows > available else rows
