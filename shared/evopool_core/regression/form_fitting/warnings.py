"""What a user must know of a form's constants before quoting them."""

import math
from dataclasses import replace

from evopool_core.formula.expression import distinct_numbers
from evopool_core.regression import tuning
from evopool_core.regression.data.observations import Rows
from evopool_core.regression.form.form import is_users
from evopool_core.regression.selection.refitting import valleys
from evopool_core.regression.selection.selected import Constant, ScoredFront
from evopool_core.tables.table import quoted


def undetermined(found: ScoredFront, sample: Rows) -> ScoredFront:
    """Take the errors from constants that others can stand in for, as `a` and `b` do in `a*b*x`."""
    numbers = distinct_numbers(expression := found.chosen.expression)
    if not any(map(is_users, numbers)):
        return found
    idle_places = valleys(expression, sample.first(tuning.SCORED_ROWS))
    is_idle = [place in idle_places and is_users(number) for place, number in enumerate(numbers)]
    pairs = zip(found.constants, is_idle, strict=True)
    constants = tuple(Constant(one.value, math.inf) if idle else one for one, idle in pairs)
    names = [n.name for n, idle in zip(numbers, is_idle, strict=True) if idle]
    warning = f"The fitted rows do not determine {quoted(names or [''])}: other values fit as well."
    return replace(found, constants=constants, warnings=(*found.warnings, *[warning] * bool(names)))
