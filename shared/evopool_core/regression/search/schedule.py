"""How big things are, from the budget, the table's shape and the work counted so far."""

import math

from evopool_core.regression import tuning


def seconds_of(passes: float, rows: int) -> float:
    return passes * (rows + tuning.PASS_OVERHEAD_ROWS) / tuning.ROW_PASSES_PER_SECOND


def default_evaluations(rows: int) -> int:
    share = min(1.0, tuning.LEAST_BUDGET_SHARE + rows / tuning.FULL_BUDGET_ROWS)
    return max(100, int(float(f"{share * tuning.DEFAULT_SECONDS / seconds_of(1, rows):.2g}")))


def species_count(seconds: float) -> int:
    count = round(tuning.DEFAULT_SPECIES * math.sqrt(seconds / tuning.DEFAULT_SECONDS))
    return min(max(count, tuning.SPECIES_PER_WORKER), tuning.MOST_SPECIES)


def size_limit(seconds: float) -> int:
    least, most = tuning.USUAL_SIZE_LIMITS
    limit = round(tuning.SIZE_AT_ONE_SECOND + tuning.SIZE_PER_EFOLD * math.log(seconds))
    return min(max(limit, least), most)


def task_seconds(seconds_per_species: float, longest: float) -> float:
    return min(max(tuning.TASK_SHARE * seconds_per_species, tuning.LEAST_TASK_SECONDS), longest)


def sample_rows(seconds_per_species: float, available: int) -> int:
    growth = max(seconds_per_species / tuning.FIRST_SAMPLE_SECONDS, 1)
    rows: int = tuning.FIRST_SAMPLE_ROWS * 2 ** math.ceil(
        math.log(growth, tuning.WORK_PER_DOUBLING)
    )
    return available if 1.5 * rows > available else rows
