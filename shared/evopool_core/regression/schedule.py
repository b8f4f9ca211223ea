"""How big things are, from the budget, the table's shape and the work done so far.

Work is counted in nodes times rows, never by the clock, so that a run takes the same course on
any machine. The seconds here are that count at a typical core's rate.
"""

import math

from evopool_core.regression.tuning import T

WORK_PER_SECOND = 1e10
ROW_PASSES_PER_SECOND = 2.5e8  # with formulas of a usual size
PASS_OVERHEAD_ROWS = 200  # what a pass costs besides its rows

DEFAULT_SECONDS = 12  # of one core
LEAST_TASK_SECONDS = 0.004
TASK_SHARE = 0.15  # of the work that its species has had so far
SPECIES_PER_WORKER = 4  # merging in order leaves workers idle with fewer
FIRST_SAMPLE_ROWS = 1024


def seconds_of(passes: float, rows: int) -> float:
    return passes * (rows + PASS_OVERHEAD_ROWS) / ROW_PASSES_PER_SECOND


def default_evaluations(rows: int) -> int:
    """Small tables are overfitted long before the usual time is up, so they get less."""
    seconds = DEFAULT_SECONDS * min(1.0, 0.25 + rows / 400)
    return max(100, int(float(f"{seconds / seconds_of(1, rows):.2g}")))


def species_count(seconds: float) -> int:
    return min(max(round(8 * math.sqrt(seconds / 10)), int(T["species"])), 1024)


def size_limit(seconds: float) -> int:
    """A short search cannot make good use of a long formula."""
    return int(T["maxsize"]) or min(max(round(62 + 4 * math.log(seconds)), 50), 100)


def task_seconds(seconds_per_species: float, longest: float) -> float:
    return min(max(T["share"] * seconds_per_species, LEAST_TASK_SECONDS), longest)


def sample_rows(seconds_per_species: float, available: int) -> int:
    """Double the rows for every fourfold work: early on, many rough looks are worth more."""
    doublings = max(0, math.floor(math.log(max(T["rowsk"] * seconds_per_species, 1e-9) / 0.025, 4)))
    rows: int = FIRST_SAMPLE_ROWS * 2**doublings
    return available if 1.5 * rows > available else rows


def node_price(rows: int, columns: int) -> float:
    """By how much a node must lower the logarithm of the error: its description length a row."""
    return max(T["node"] * (1 + 0.25 * math.log(columns)) / rows, T["floor"])
