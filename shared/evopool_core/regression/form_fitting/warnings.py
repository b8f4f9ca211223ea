"""What a user must know of a form's constants before quoting them."""

import math
from dataclasses import replace

import numpy as np

from evopool_core.formula.expression import distinct_numbers
from evopool_core.regression import tuning
from evopool_core.regression.data.observations import Rows
from evopool_core.regression.form.form import is_users
from evopool_core.regression.selection.refitting import slopes_of
from evopool_core.regression.selection.selected import Constant, ScoredFront
from evopool_core.tables.table import quoted

IDLE_SHARE = 1e-13  # of a constant's effect: the others can make up for all the rest


@np.errstate(all="ignore")
def undetermined(found: ScoredFront, sample: Rows) -> ScoredFront:
    """Take the errors from constants that others can stand in for, as `a` and `b` do in `a*b*x`."""
    numbers = distinct_numbers(expression := found.chosen.expression)
    if not any(map(is_users, numbers)):
        return found
    slopes = slopes_of(expression, sample.first(tuning.SCORED_ROWS))
    slopes /= np.abs(slopes).max(axis=1, keepdims=True).clip(1e-300)
    normal = np.einsum("ir,jr->ij", slopes, slopes)
    sizes = normal.diagonal().clip(1)
    inflation = np.linalg.inv(normal + np.diag(IDLE_SHARE / 10 * sizes)).diagonal() * sizes
    is_idle = ~(np.abs(inflation) < 0.1 / IDLE_SHARE) | ~slopes.any(axis=1)
    is_idle &= list(map(is_users, numbers))
    pairs = zip(found.constants, is_idle, strict=True)
    constants = tuple(Constant(one.value, math.inf) if idle else one for one, idle in pairs)
    names = [n.name for n, idle in zip(numbers, is_idle, strict=True) if idle]
    warning = f"The fitted rows do not determine {quoted(names or [''])}: other values fit as well."
    return replace(found, constants=constants, warnings=(*found.warnings, *[warning] * bool(names)))
