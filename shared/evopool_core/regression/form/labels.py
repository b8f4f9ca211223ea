"""Shapes for a form with a constant for each label."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product

from evopool_core.formula.evaluation import evaluate_columns
from evopool_core.formula.expression import Call, Column, Expression, Number, columns_used, rebuilt
from evopool_core.regression.data.summary import DataSummary
from evopool_core.regression.form.form import Form
from evopool_core.regression.shapes import Shapes

MOST_CASES = 400


@dataclass(frozen=True)
class LabelShapes(Shapes):
    """Proved for one label at a time: where all indicators are 0, `K[state]` would be 0 too.

    The domain is that of the first case, which is all that the search tries to prove.
    """

    cases: tuple[Mapping[int, float], ...] = ()  # the indicators' values

    def hold_for(self, expression: Expression) -> bool:
        each = dict.fromkeys(_in_case(expression, case) for case in self.cases)
        return all(Shapes.hold_for(self, one) for one in each)


def by_label(shapes: Shapes, form: Form, data: DataSummary) -> Shapes:
    """A column with a direction of its own is left as it is."""
    used = {data.inputs[place].column for place in columns_used(form.outline) if place >= 0}
    used -= {data.inputs[place].column for place in shapes.directions}
    choices = [
        [
            {
                at: 1.0 * (one.level == label)
                for at, one in enumerate(data.inputs)
                if one.column == name
            }
            for label in labels
        ]
        for name, labels in data.levels.items()
        if name in used
    ]
    if not choices or math.prod(map(len, choices)) > MOST_CASES:
        return shapes
    cases = tuple({k: v for part in parts for k, v in part.items()} for parts in product(*choices))
    pinned = {place: (value, value) for place, value in cases[0].items()}
    domain = tuple(pinned.get(place, ends) for place, ends in enumerate(shapes.domain))
    return LabelShapes(**vars(replace(shapes, domain=domain)), cases=cases)


def _in_case(expression: Expression, case: Mapping[int, float]) -> Expression:
    def folded(node: Expression) -> Expression:
        if isinstance(node, Column) and node.index in case:
            return Number(case[node.index])
        if isinstance(node, Call) and all(isinstance(one, Number) for one in node.arguments):
            return Number(float(evaluate_columns(node, {})))
        return node

    return rebuilt(expression, folded)
