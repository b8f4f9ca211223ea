"""The trust region's tuned numbers.

They were set on BBOB instances, least-squares problems, designs and noisy functions other than
those whose figures are reported. A radius is in widths of the box, and other lengths are in radii.
"""

# Where a run starts. From near the middle all of the box is close, but the very middle is not to be
# favoured. A user's guess, or another stage's best point, is likely in the right basin.
START_SPREAD = 0.1
WIDE_RADIUS, GUESS_RADIUS, LARGEST_RADIUS = 0.15, 0.05, 0.7

# The radius follows a step's gain, as a share of the predicted one. It shrinks more slowly than is
# customary, since a wide region sees past ripples.
POOR, GOOD = 0.1, 0.6
SHRINKAGE, FASTEST_SHRINKAGE, GROWTH, FASTEST_GROWTH = 0.75, 0.5, 2.0, 4.0
IDLE_SHRINKAGE = 0.1  # when a sound model sees nothing to gain

# The region turns to the model's contours, slowly enough that one bad model does little harm.
SHAPE_RATE, FASTEST_SHAPE_RATE, MOST_STRETCH = 0.15, 0.4, 1e5

# A run is judged by its latest steps: these, and one more for each dimension. It hands over when
# few of them succeed, or when at their pace it cannot catch up with an earlier stage.
JUDGED_STEPS, FIRST_TRUST, LEAST_TRUST, HOPELESS = 6, 0.6, 0.2, 100
PATIENCE, PATIENCE_PER_BATCH = 40, 4  # calls without a gain, for each dimension
CRAWL = 0.03  # with residuals, a run that gains less of its merit is put aside for a new start
WAITING_STAGES = 3  # after which it is taken up again, if it is still the best

# A model is sound when the calls within `NEAR` have at least this spread in every direction.
NEAR, LEAST_SPREAD, AMPLE_SPREAD = 2.5, 0.05, 1.5
SHORTEST_OFFSET = 0.3  # a nearer call adds less to the spread
FURTHER_REACHES = (2.5, 0.4)  # of the other steps in a batch, over the first one's length
BATCH_REACH = 0.5  # the rest of a batch lies around the first step, within this of its length
LEAST_LOCAL = (
    16  # a batch has so many calls in the region, or those of a model, and others anywhere
)
STENCIL = 0.1  # residuals need only slopes at first, which near calls give best
HOP_CHANCE = 0.5  # of trying another choice or integer after a failed step

# The model's prior variances of a round bowl, of the last model's shape and of each parameter's
# own curvature, where that of any other quadratic term is 1.
BOWL, LAST_SHAPE, OWN_CURVATURE = 30.0, 30.0, 20.0
SPARE_POINTS = 6  # beyond those that fix a quadratic, to show how large the remainder is
REMAINDER_DECAY = 2.0  # of its correlation between two calls, with the angle between them
UNCORRELATED = 0.1  # the share of the remainder that no other call tells of
STEEPNESS_DISCOUNT = 0.01  # so that a huge value cannot drown the differences between good ones
LEAST_ROUGHNESS, MOST_ROUGHNESS = 1e-6, 10.0
CORRECTIONS = 2  # of a Gauss-Newton step, for the curvature of the residuals

# The penalty on broken constraints is this many slopes of the value. It decays, since one that is
# too high would refuse every step along a curved boundary.
PENALTY_SLOPES, PENALTY_DECAY = 2.0, 0.7
MARGIN = 1e-3  # by which a step keeps inside a modelled constraint

# With noise, the region is kept so wide that the model rises by `SIGNAL` deviations within it, and
# most calls go to its rim, where they tell most of the slopes.
SIGNAL, STEP_CHANCE = 3.0, 0.35
PRIOR_CALLS = 4  # between two searches for a large model's likeliest prior, which are slow
NOISY_HOP_SHARE = 0.1  # of the calls, which try another choice
LONGEST_JUMP = 1.5  # of the centre, to a call that the model prefers
# Noise may hide a shape that is not smooth, such as a kink. Stated errors allow for one of this
# height, in deviations, and of this length.
TEXTURE, TEXTURE_LENGTH = 0.4, 0.5

# With choices, calls cover the box evenly, and then follow a model of all of it.
EVEN_PER_CHOICE, MOST_EVEN = 3, 24
GUIDED_PER_DIMENSION, MOST_GUIDED = 12, 60
CHOICE_CORRELATION, SCATTER = 0.3, 0.03  # between two choices; and of a rank
LEAST_IMPROVEMENT = 0.5  # in deviations of the ranks, or a plateau would keep all the calls
MOST_REFINED = 8  # combinations of choices that get a run of their own
SCREENED_PER_DIMENSION = 3  # with residuals, a new run starts at the best of so many even calls
