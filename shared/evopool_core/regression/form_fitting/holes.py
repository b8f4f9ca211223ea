"""First fits of a form with holes, in which each hole is a constant or a power law."""

import math
from dataclasses import dataclass, fields
from functools import reduce
from typing import ClassVar

import numpy as np

from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.expression import Column, Expression, Number, call
from evopool_core.regression import tuning
from evopool_core.regression.data.observations import Rows, Values
from evopool_core.regression.form.form import TIE, Filling, Form, tied
from evopool_core.regression.form_fitting import form_tuning
from evopool_core.regression.form_fitting.constants import fit_constants, pooled
from evopool_core.regression.form_fitting.guessing import guesses
from evopool_core.regression.shapes import Shapes

_FITTED: Expression = Number(1.0, fitted=True)


@dataclass(frozen=True)
class _LogarithmRows(Rows):
    """Over many orders of magnitude, only the logarithms show a rough fit which way to go."""

    is_squared: ClassVar[bool] = False

    @np.errstate(all="ignore")
    def error(self, values: Values) -> float:
        return self.rmse(np.log(values / self.target))

    @np.errstate(all="ignore")
    def linearised(self, values: Values) -> tuple[Values, Values]:
        return self.weighted(np.log(self.target / values)), self.weighted(1 / values)


def with_constants(form: Form, rows: Rows, shapes: Shapes | None) -> Expression | None:
    return fit_constants(_filled(form, {}), rows, shapes, form_tuning.HOLE_EFFORT)


def with_power_laws(form: Form, rows: Rows, ranges: list[tuple[float, float]]) -> Expression | None:
    rows, bodies = rows.first(form_tuning.FORM_ROWS), {}
    for hole in form.holes:
        alike = zip(*(one.columns for one in form.calls if one.name == hole), strict=True)
        positive = [own[-1] for own in alike if all(0 < ranges[c][0] < ranges[c][1] for c in own)]
        powers = (call("pow", Column(c), _FITTED) for c in positive[: tuning.MOST_POWERS])
        bodies[hole] = reduce(lambda so_far, one: call("*", so_far, one), powers, _FITTED)
    if not rows.is_logistic and (rows.target.min() > 0 or rows.target.max() < 0):
        rows = _LogarithmRows(**{field.name: getattr(rows, field.name) for field in fields(Rows)})
    return fit_constants(_filled(form, bodies), rows, effort=form_tuning.HOLE_EFFORT, is_rough=True)


def usual_sizes(form: Form, rows: Rows) -> list[float]:
    """Give the size that suits each constant, and then each hole, whatever a first fit finds."""
    drawn = guesses(pooled(_filled(form, {})), rows, form_tuning.FORM_ROWS)
    names = [name.partition("[")[0] for name in form.constants]
    names += [f"{hole}{TIE}0" for hole in form.holes]
    sizes = (float(np.median(np.abs(drawn[name]))) for name in names)
    return [size if 0 < size < math.inf else 1.0 for size in sizes]


def typical_values(form: Form, fit: Expression, searched: Rows) -> dict[str, float]:
    """Give each constant's value, and each hole's median, by the names of their slots."""
    values, bodies = form.split(fit) or Filling({}, {})
    inputs = searched.first(form_tuning.FORM_ROWS).inputs
    medians = {f"{hole}()": float(np.median(evaluate(bodies[hole], inputs))) for hole in bodies}
    return {**values, **medians}


def _filled(form: Form, bodies: dict[str, Expression]) -> Expression:
    named = {hole: tied(bodies.get(hole, _FITTED), hole) for hole in form.holes}
    return form.filled(Filling({}, named))
