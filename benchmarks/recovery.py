"""Decides whether a formula is a known law, and not only a curve near it."""

import itertools
import re

import numpy as np
from scipy.optimize import least_squares

from benchmarks.scoring import predictions, rmse, sympy_size

DECIMAL = re.compile(r"(?<![\w.])(\d*\.\d+|\d+\.|\d+(?=[eE]))([eE][-+]?\d+)?")
EXACT = 1e-9


def is_the_law(formula, law, inputs, tolerance=1e-3**0.5):
    """Score a formula on clean rows.

    As it stands, it must be within `tolerance` of the law's spread, and no larger than twice the
    law plus 5. With its decimal constants refitted on half of the rows, it must be exact on the
    other half, where a few huge values must not hide errors on the rest.
    """
    truth = predictions(law, inputs)
    if rmse(predictions(formula, inputs), truth) > tolerance * truth.std():
        return False
    if sympy_size(formula) > 2 * sympy_size(law) + 5:
        return False
    counter = itertools.count()
    adjustable = DECIMAL.sub(lambda number: f"({number[0]}*factors[{next(counter)}])", formula)
    fitting, judging = np.array_split(np.arange(len(truth)), 2)
    scales = np.abs(truth) + (np.median(np.abs(truth)) or 1e-300)

    def errors(factors, rows):
        differences = predictions(adjustable, inputs[rows], factors=factors) - truth[rows]
        return np.nan_to_num(differences / scales[rows], nan=1e6, posinf=1e6, neginf=-1e6)

    factors = np.ones(next(counter))
    if len(factors) and rmse(errors(factors, judging), 0) >= EXACT:
        tight = dict.fromkeys(("xtol", "ftol", "gtol"), 1e-15)
        factors = least_squares(
            errors, factors, args=(fitting,), method="lm", max_nfev=3000, **tight
        ).x
    return rmse(errors(factors, judging), 0) < EXACT
