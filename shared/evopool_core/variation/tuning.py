"""The tuned numbers of variation. A bare fraction is a probability."""

from enum import IntEnum

Mutation = IntEnum(
    "Mutation", "GROW PRUNE WRAP CHANGE INSERT REMOVE ADD_TERM SHAKE RAISE ROUND REPLACE"
)
# Lots in the draw. Guided mutations gain far more often, and blind ones reach what they cannot.
MUTATION_MIX = {
    Mutation.GROW: 46,
    Mutation.PRUNE: 12,
    Mutation.WRAP: 13,
    Mutation.CHANGE: 8,
    Mutation.INSERT: 8,
    Mutation.REMOVE: 8,
    Mutation.ADD_TERM: 4,
    Mutation.SHAKE: 4,
    Mutation.RAISE: 4,
    Mutation.ROUND: 5,
    Mutation.REPLACE: 2,
}

# Random numbers lie within so many e-folds of 1: far enough to leave a local minimum.
WEIGHT_SPREAD = 2.0
EXPONENT_SPREAD = 1.5  # exponents and gains act more strongly than weights
SIGN_FLIP = 0.3

# A new feature is mostly a part that has proved itself, or a column with one simple change.
BORROWED, LARGEST_BORROWED_FEATURE = 0.35, 9
RECIPROCAL, IN_FUNCTION, LOGARITHMIC, SQUARED = 0.08, 0.3, 0.08, 0.15
TIMES_COLUMN, MOST_FACTORS, MULTIPLIES = 0.27, 3, 0.6  # laws hold products of a few columns
IN_RADIANS, OF_TWO_COLUMNS = 0.3, 0.55  # an angle is often a column, a difference or a product
BORROWED_TERM, LARGEST_BORROWED_TERM = 0.7, 47  # a larger one would not fit within the size limit
NEW_SUBTREE_LEVELS = 3
ROOT_BELOW, SQUARE_ABOVE = 0.7, 1.4  # the geometric means between the exponents 1/2, 1 and 2

# Guided growth.
GROWTH_ROWS = 512  # enough to rank the candidates, and few enough to stay in the cache
GROWTH_DAMPING = 1e-4  # also the share of a direction that must be new, and not mere rounding
JOINT_SIZE = 4  # about how many nodes it takes to weight a feature and join it on
GROWS_AT_ROOT, AS_FACTOR, AS_CONSTANT = 0.15, 0.45, 0.08
AS_EXPONENTIAL, AS_POWER, AS_DIVISOR = 0.35, 0.18, 0.4  # forms of a factor, alike to first order

# Wrapping in a function. Without its shift and level a wrapped part is shorter, but fits worse.
WRAPS_ROOT, AS_RECIPROCAL, SHIFTED, LEVELLED = 0.3, 0.25, 0.75, 0.6

# First trees within a form. Its holes are short parts of a law, or they would not be holes.
STRAYS_FROM_FIRST_FIT, FIRST_HOLE_LEVELS = 0.5, 3
