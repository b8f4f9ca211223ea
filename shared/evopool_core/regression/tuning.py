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
BESIDE_FORM_SECONDS = 0.15  # the usual budget of the free search beside a form with no hole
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

# Proving shapes.
PROOF_BOXES, FRONT_PROOF_BOXES = 16, 256  # for any tree, and for one that would reach the front
PROOF_SLACK = 1e-4  # an exact law may touch its bound, which float32 then misses by a little
PROOF_WORK = 200  # for bounding one node over one box
SECONDS_PER_PROVED_NODE = 1e-4  # in a report, for each direction and for the range

# Units.
OFFERED_GROUPS = 12  # or a complete set, if that is more: each further one dilutes the search
SCALES_TRIED, SCALE_MISFIT = 50, 2.0  # in nodes, for each e-fold of what a scale leaves unexplained

# How close a fit is.
CLOSE_ERROR = 0.25  # a table that is fitted no better follows no law
LAWLIKE_ERROR = 2e-3  # so close a fit hints that a short one is exact
NEARLY_EXACT_ERROR = 1e-4  # float32 may come no closer: it may have a pole, and is tried in float64
EXACT_ERROR = 1e-10

# Progress. Most species restart once longer formulas have little to add.
REAL_GAIN = 0.01  # in the description of a row
STALLED_AFTER = 2.0  # times the work that the last real gain took
ONE_KEEPS_GOING_IN, ONE_RESTARTS_IN = 4, 8  # after and before that
READABLE_ERROR = 0.025  # with a closer fit than this, the species for readable formulas restart too
READABLE_MARGIN = 1  # the species that keep to readable formulas may have so many nodes more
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
MOST_RESTART_ROWS = 600  # it prices length as if there were no more, and so keeps short

# The archive.
ARCHIVE_SIZE = 96
SECONDS_PER_ARCHIVED = 0.03  # a report reads one archived tree for so much work
ARCHIVE_REACH = 45  # in nats: how much longer than the shortest a description may be
SAME_ERROR = 2e-5  # trees whose errors differ by a smaller share are one function, written twice

# Reviews of the noise come at geometric intervals, and so cost a long run next to nothing.
FIRST_REVIEW_SECONDS, REVIEW_GROWTH = 0.012, 2.5
MATERIAL_CHANGE = 0.3  # the share of the loss that must move to other rows to start a new front
NOISE_ROWS = 2048  # enough to tell one kind of noise from another
STEEPNESS, STEEP_PRICE = 2.0, 0.01  # times the usual price of a nat, and its least
LOSS_STEPS, LOSS_TOLERANCE = 40, 1e-8  # of a fit under a typed loss, from least squares
REWEIGHTINGS = 2  # of the reference formula in a report

# Inferring the noise. A loss other than squared must gain both in all, and for each row.
CLEAR_EVIDENCE, CLEAR_GAIN, INCUMBENT_SHARE = 4.0, 0.15, 0.8
FLOOR_QUANTILES = 0.0, 0.05, 0.2, 0.5  # of the measured values: where relative noise may level off
# A formula fails on the small values if it misses them by so much more than they could be noisy.
SMALL_SHARE, FAILING_SMALL = 0.05, 4.0
FLOOR_DEPTH = 30  # values so much smaller again then get no further weight
SENTINEL_GAP = (
    1e6  # a target that is so much further out than all others is pulled in for the search
)
WEIGHT_RANGE = 1e15  # float32 can still square a weighted column
MOST_DISPERSION = 2.5  # more noise than so many times the value, or its root, is of neither kind
WILD_SPREADS, MOST_WILD_SHARE, WILD_ROW_LENGTH = 5.0, 0.12, 2.0  # the length is in nats
# Wild rows are a feature if this share of them miss as their nearest neighbours do.
FEATURE_SHARE, NEIGHBOURS_TRIED = 0.35, 32
# A spike has this share of its variance on so few rows, and the others do nearly as well without.
SPIKE_SHARE, SPIKE_ROWS, SPIKELESS_ERROR = 0.9, 3, 1.2
ISOLATING_GAP, MANY_VALUES = 0.4, 10  # over the range of the other rows, in a column of many values

# Proposals.
PROPOSAL_CELLS = 2**15
MOST_LINEAR_TERMS, SHORT_LINEAR_TERMS, MOST_POWERS = 100, 12, 8  # of the longer, every fourth
CENTRAL = 2.5  # a resistant line leaves out rows so many times further out than most
LEAST_CYCLE_SHARE, MOST_PERIODIC_COLUMNS = 0.2, 8  # the share is of the residuals' variance

# Made-up rows.
MADE_UP_ROWS = 512
REACH = 0.7  # how far one may lie beyond a real row, in its distance from another
NEAR_ZERO = (
    0.1  # a count that comes this close to zero, for its range, will be zero in some new row
)
FURTHEST = 30.0  # in spreads of the target: one row that is further off is no worse
VOTER_MARGIN, MOST_VOTERS = 0.1, 24  # a formula has 1/e of the say for so much longer a description

# Model selection.
ROWS_PER_NODE = 0.25  # a search over forms uses up freedom, as fitted numbers do
# Residuals that follow their neighbours in a column so closely are misfit, and count for less.
LEAST_CORRELATION, LEAST_CORRELATED_ROWS = 0.25, 40
CHANCE_CORRELATION = 5.0  # over the root of the rows: about three standard errors
SCORED_ROWS = 16_384  # or twice the search's, if that is more
QUICK_ROWS = 1024  # enough for an exact fit or a very short formula
MOST_NODE_ROWS = 1e8  # for rescoring on all rows: on a huge table the front is thinned to this
FINALISTS, SHORT_SIZE = 3, 7
NEAR_ERROR = 1.03  # times the best formula's: fitting the noise explains no more than this
ROUNDINGS, EXACT_ROUNDINGS, MOST_ROUNDED = 10, 60, 48  # attempts on one formula, and formulas
ROUNDING_SHARE, MOST_ROUNDING_SECONDS = 0.05, 0.5  # of the search's work
PLAUSIBLE_ERRORS = 3  # a number is worth rounding if it moves by at most so many standard errors
SHARP_ERROR = 0.05  # a number known so well is not near 1 by chance
SHARP_PURE_ERROR = 0.2  # with units no number has a dimension, and many really are 1
SHARED_ERROR = 2.0  # rows with the same inputs share an error if their means miss by so much more

# Several outputs, and classes.
MOST_DEFAULT_BUDGETS = 3  # with no limit given, up to so many outputs each get a whole one
LEAST_PRICED_DEVIANCE = 0.1  # of a row: nearly separable classes must still be able to grow terms
MOST_CLASS_TERMS, MOST_RIDGE_PRODUCTS = 200, 5e7  # linear terms; and their square times the rows
SKEWED = 1.0  # a column of more skewness is also offered as its logarithm
LOW_TAIL = 0.05  # the quantile by which it is shifted first, if it comes that close to zero
MOST_SHORT_TERMS, SHORT_TERM_SIZE = 40, 6  # of the whole front, which are offered too
PRUNED_SHARE = 0.2  # of the terms, between two fits
HOPELESS_NATS = 10.0  # pruning ends once it has lost so much
USUAL_CLASS_TERMS, SECONDS_PER_TERM_ROW = 4, 1e-6  # what the choice for all classes costs

# What a report costs. These are measured rates.
REPORT_SECONDS, SECONDS_PER_NODE, SECONDS_PER_NODE_ROW, POLISHING_PASSES = 0.03, 3e-5, 2e-9, 12
