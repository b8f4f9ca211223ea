"""Moves a formula's constants as little as it takes for its shapes to be proved."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np

from evopool_core.formula.expression import Expression
from evopool_core.regression.data.observations import Rows, Values
from evopool_core.regression.form.form import values_of, with_values
from evopool_core.regression.form.labels import LabelShapes
from evopool_core.regression.form_fitting import form_tuning
from evopool_core.regression.form_fitting.descent import Landscape
from evopool_core.regression.shapes import Shapes


def within_shapes(expression: Expression, rows: Rows, shapes: Shapes) -> Expression | None:
    """Penalise the violations at points of the domain ever more, until a proof goes through."""
    if shapes.hold_for(expression):
        return expression
    names = list(values_of(expression))
    landscape = _Penalised(expression, rows, shapes)
    point = np.array([list(values_of(expression).values())])
    for landscape.penalty, landscape.margin in form_tuning.SHAPE_PENALTIES:
        point = landscape.descend(point, form_tuning.FORM_STAGES[-1][1])[0]
        moved = with_values(expression, dict(zip(names, point[0], strict=True)))
        if shapes.hold_for(moved):
            return moved
    return None


class _Penalised(Landscape):
    penalty = margin = 0.0

    def __init__(self, expression: Expression, rows: Rows, shapes: Shapes) -> None:
        super().__init__(expression, rows)
        self.is_squared = False
        self._shapes, self._unit = shapes, rows.span or 1.0
        low, high = np.transpose(shapes.domain)
        shares = np.random.default_rng(0).uniform(-0.5, 1.5, (form_tuning.SHAPE_PROBES, len(low)))
        self._probes = low + shares.clip(0, 1) * (high - low)  # half of all values are at an end
        if isinstance(shapes, LabelShapes):
            for probe, case in zip(self._probes, cycle(shapes.cases)):
                probe[list(case)] = list(case.values())
        self._steps = {}
        room = np.minimum(low - self._probes, 0), np.maximum(high - self._probes, 0)
        for column, direction in shapes.directions.items():
            step = np.zeros(len(low))
            step[column] = direction * form_tuning.SHAPE_STEP * (high - low)[column]
            self._steps[column] = [self._probes + s.clip(*room) for s in (-step, step)]

    def errors(self, points: Values) -> Values:
        violations = np.square(self._violations(points, ())[0]).sum(axis=1) / len(self._rows.target)
        errors = np.hypot(super().errors(points), np.sqrt(violations))
        return np.where(np.isnan(errors), np.inf, errors)

    def linearised(self, points: Values, moving: Sequence[int]) -> tuple[Values, Values]:
        both = zip(
            super().linearised(points, moving), self._violations(points, moving), strict=True
        )
        residuals, slopes = (np.concatenate(pair, axis=-1) for pair in both)
        return residuals, slopes

    @np.errstate(all="ignore")
    def _violations(self, points: Values, moving: Sequence[int]) -> tuple[Values, Values]:
        values, slopes = self.values(points, self._probes, moving)
        slacks = [(values - self._shapes.low, slopes), (self._shapes.high - values, -slopes)]
        for pair in self._steps.values():
            before, after = (self.values(points, inputs, moving) for inputs in pair)
            rise, gain = ((after[k] - before[k]) / form_tuning.SHAPE_STEP for k in range(2))
            slacks.append((rise, gain))
        slack, gains = (np.concatenate(part, axis=-1) for part in zip(*slacks, strict=True))
        lack = np.maximum(self.margin * self._unit - slack, 0)
        return self.penalty * lack, self.penalty * gains * (lack > 0)[:, None]
