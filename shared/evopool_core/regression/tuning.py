"""The tuned numbers of the search and of model selection. Prices are in `complexity`.

Errors are shares of the target's spread, and a bare fraction is a probability. Seconds are counted
work at a typical core's rate, never the clock, so that a run takes the same course on any machine.
"""

# Counting work, in nodes times rows. These are measured rates.
WORK_PER_SECOND = 1e10
ROW_PASSES_PER_SECOND = 2.5e8  # with formulas of a usual size
PASS_OVERHEAD_ROWS = 200  # what a pass costs besides its rows
BREEDING_WORK = 20_000  # for each member in a generation, besides evaluating

# The budget where none is given, and the sizes that follow from a budget.
DEFAULT_SECONDS, DEFAULT_SPECIES = 12, 8
FULL_BUDGET_ROWS, LEAST_BUDGET_SHARE = 400, 0.1  # small tables are overfitted much sooner
PAPER_EVALUATIONS = 100_000
PAPER_SLOWNESS = 60  # the paper presets' trees bloat, and their Jacobians are not charged for
SPECIES_PER_WORKER, MOST_SPECIES = 4, 1024  # merging in order leaves workers idle with fewer
SIZE_AT_ONE_SECOND, SIZE_PER_EFOLD = 61, 2.7  # a short search makes no good use of a long formula
USUAL_SIZE_LIMITS = 50, 100
LEAST_SEARCHED_SIZE = 11  # the search counts every weight, and cannot see how short a tree prints

# Tasks grow with the work that their species has had, so news spreads fast while it matters most.
TASK_SHARE, LEAST_TASK_SECONDS = 0.15, 0.004
# The sample doubles for every threefold work: early on, many rough looks are worth more.
FIRST_SAMPLE_ROWS, FIRST_SAMPLE_SECONDS, WORK_PER_DOUBLING = 1024, 0.2, 3

# Migration is kept low, or the pool's species would all become one.
FOREIGN_MATES, INBOX_TREES, EMIGRATING_SHARE = 4, 8, 0.1

# Fitting offspring.
PARENT_MARGIN = 1.05  # a slightly worse offspring may still lead somewhere
OVERSIZE = 16  # an offspring may be this much too large, to be pruned once it is fitted
TRIMMING_SPREAD = 1.0  # of the random factor on each part's worth in that pruning
CAREFUL_FIT_STEPS = 8  # where a fit decides something, and not only ranks an offspring

# How close a fit is.
CLOSE_ERROR = 0.25  # a table that is fitted no better follows no law
LAWLIKE_ERROR = 2e-3  # so close a fit hints that a short one is exact
POLE_ERROR = 1e-4  # so close a fit may have a pole between the rows

# Progress. Most species restart once longer formulas have little to add.
REAL_GAIN = 0.01  # in the description of a row
STALLED_AFTER = 2.0  # times the work that the last real gain took
ONE_KEEPS_GOING_IN, ONE_RESTARTS_IN = 4, 8  # after and before that
# After an exact fit, a few tasks look for a shorter one, and more if it may have idle parts.
SHORTENING_TASKS, PLAIN_SIZE, SHORTENING_SECONDS_PER_NODE = 16, 16, 0.04

# Restarts. A small population under a small limit settles soon, and so restarts often.
RESTART_POPULATION = 16
LEAST_RESTART_SIZE, MOST_LAW_COLUMNS = 10, 6  # each column adds 1 to the least limit
LARGEST_RESTART_SIZE, RESTART_SIZE_MARGIN = 34, 4  # the margin is over the best formula's size
SIZE_SKEW = 1.5  # favours the smaller limits
PATIENCE, SETTLED = 12, 3  # generations without progress before a restart, and before a full fit
PROGRESS = 0.98  # the best fitness must fall to this share for a generation to count
KEEPS_PERIODIC, KEEPS_POWER, KEEPS_FUNCTION, WITHOUT_INTERCEPT = 0.3, 0.6, 0.45, 0.6
ONE_TOLERATES_POLES_IN = 3  # a law may have a pole between the rows
SUBSAMPLE_ROWS = 128
LEAST_RESTART_PRICE = 0.003  # of a node, so that a restart keeps short on a long table too

# The archive.
ARCHIVE_SIZE = 96
ARCHIVE_REACH = 35  # in nodes: how much longer than the shortest a description may be
SAME_ERROR = 2e-5  # trees whose errors differ by a smaller share are one function, written twice
