"""The tuned numbers of folds and of prediction intervals."""

DEFAULT_FOLDS, FEWEST_DEFAULT_FOLDS, FEWEST_ROWS_FOR_FOLDS = 5, 3, 20
FORECAST_SHARE = 0.5  # in time order, the earlier rows are only ever fitted

INTERVAL_ROWS = 16_384  # of a test split or a fold: so many tell the quantile 0.999
# The noise grows as a power of the prediction, from a floor on. So many rows tell both.
NOISE_ROWS = 1024
INTERVAL_FLOORS, INTERVAL_POWERS = (0.05, 0.2, 0.5), 9  # quantiles of the target; from 0 to 1
POWER_PRIOR = 2.0  # in nats, for a power that is 1 away from the loss's own
WILDEST_SCORE = 20.0  # in medians: a row that is further off says no more of the noise's size
