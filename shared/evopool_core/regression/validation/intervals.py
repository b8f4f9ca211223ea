"""Prediction intervals, from the residuals on unseen rows, each over the noise's size there.

This is split conformal prediction with normalised scores, but for one thing: how the noise grows
is estimated from all rows, the unseen ones too.
"""

import math
from collections.abc import Sequence
from itertools import product
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.expression import Expression
from evopool_core.regression.data.observations import Observations, Rows, Values
from evopool_core.regression.data.summary import Record
from evopool_core.regression.loss import LOSSES, SQUARED, Loss
from evopool_core.regression.selection.selected import ScoredFront
from evopool_core.regression.validation import tuning
from evopool_core.tables.table import counted

COVERAGES = 0.25, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 0.999


class Intervals(Record):
    """A row's is `prediction + (shift ± quantile) * hypot(prediction/floor, 1)**power`."""

    rows: int = Field(ge=1)  # how many unseen ones the quantiles are of
    groups: int | None = Field(None, ge=1)  # and in how many groups
    floor: float = Field(gt=0)
    power: float = Field(ge=0, le=1)
    shift: float  # not 0 only under a loss that aims off the middle
    coverages: tuple[float, ...] = Field(min_length=1)  # those that so many rows can show
    quantiles: tuple[float, ...]

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        is_rising = (np.diff([0, *self.coverages, 1]) > 0).all()
        is_rising &= (np.diff([0, *self.quantiles]) >= 0).all()
        if not is_rising or len(self.quantiles) != len(self.coverages):
            raise ValueError("its quantiles must rise with their coverages")
        return self

    @np.errstate(over="ignore")
    def around(self, predicted: Values, coverage: float) -> tuple[Values, Values]:
        """Between and beyond the stored quantiles, the tail is taken to be exponential."""
        rarities, wanted = -np.log1p(-np.array([0, *self.coverages])), -math.log1p(-coverage)
        half = np.interp(wanted, rarities, [0, *self.quantiles]) * max(wanted / rarities[-1], 1)
        sizes = _sizes(predicted, self.floor, self.power)
        return predicted + (self.shift - half) * sizes, predicted + (self.shift + half) * sizes

    def doubt(self, coverage: float) -> str | None:
        """Say so if the unseen rows were too few to show this coverage."""
        count, unit = (self.groups, "group") if self.groups else (self.rows, "row")
        if coverage <= count / (count + 1):
            return None
        return (
            f"The intervals rest on {counted(count, f'unseen {unit}')}, which can vouch for a "
            f"coverage of {count / (count + 1):.4g} at most, so that of {coverage:g} is a guess."
        )


def intervals_of(found: ScoredFront, data: Observations) -> Intervals | None:
    folds = [(fold.found.chosen.expression, fold.left_out) for fold in found.folds]
    formula, is_typed = found.chosen.expression, bool(found.deviance)
    return intervals_for_formula(formula, data, found.loss, folds, is_off_centre=is_typed)


@np.errstate(all="ignore")
def intervals_for_formula(
    formula: Expression,
    data: Observations,
    loss: str,
    folds: Sequence[tuple[Expression, Rows]] = (),
    *,
    is_off_centre: bool,
) -> Intervals | None:
    """Every row counts once, since the weight of a new row is not known."""
    parts = [*folds, *([(formula, data.test)] if data.test else [])]
    if not parts:
        return None
    unseen = np.hstack([_outcomes(*part, tuning.INTERVAL_ROWS) for part in parts])
    if not (count := unseen.shape[1]):
        return None
    few = unseen[:, :: 1 + count // tuning.NOISE_ROWS]
    both = np.hstack([few, _outcomes(formula, data.train, tuning.NOISE_ROWS)])
    floor, power, shift = _noise(both, LOSSES.get(loss, SQUARED), is_off_centre)
    scores = np.abs(unseen[1] / _sizes(unseen[0], floor, power) - shift)
    coverages = [coverage for coverage in COVERAGES if coverage <= count / (count + 1)]
    groups = [rows.groups for _, rows in parts if rows.groups is not None]
    return Intervals(
        rows=count,
        groups=len(np.unique(np.concatenate(groups))) if groups else None,
        floor=floor,
        power=power,
        shift=shift,
        coverages=tuple(coverages),
        # A new score is below the kth of n with probability k/(n + 1), which is this method.
        quantiles=tuple(np.quantile(scores, coverages, method="weibull").tolist()),
    )


def _outcomes(formula: Expression, rows: Rows, most: int) -> Values:
    """Give predictions and residuals. A row with no prediction gets no interval either."""
    if (count := len(rows.target)) > most:
        rows = rows.take(np.random.default_rng(0).choice(count, most, replace=False, shuffle=False))
    predicted = evaluate(formula, rows.inputs)
    both = np.array([predicted, rows.target - predicted])
    return both[:, np.isfinite(both[1])]


def _noise(outcomes: Values, loss: Loss, is_off_centre: bool) -> tuple[float, float, float]:
    """Give the floor, power and shift under which the residuals are likeliest, as Laplace's.

    The loss only sets the prior: a fit changes its loss on far stronger evidence than this needs.
    """
    predicted, residuals = outcomes
    magnitudes = np.abs(predicted + residuals)
    floors = [1.0]
    if magnitudes.any():
        floors = np.quantile(magnitudes[magnitudes > 0], tuning.INTERVAL_FLOORS).tolist()
    usual_power = math.log(loss.noise_size(1e9, 1.0), 1e9)
    best = math.inf, (1.0, 0.0, 0.0)
    for floor, power in product(floors, np.linspace(0, 1, tuning.INTERVAL_POWERS).tolist()):
        sizes = _sizes(predicted, floor / 2, power)
        shift = float(np.median(residuals / sizes)) if is_off_centre else 0.0
        scores = np.abs(residuals / sizes - shift)
        tame = scores.clip(max=tuning.WILDEST_SCORE * np.median(scores) or math.inf)
        surprise = len(scores) * np.log(tame.mean() + 1e-300) + np.log(sizes).sum()
        surprise += tuning.POWER_PRIOR * (power - usual_power) ** 2
        if surprise < best[0]:
            best = surprise, (floor / 2, power, shift)
    return best[1]


def _sizes(predicted: Values, floor: float, power: float) -> Values:
    return np.hypot(predicted / floor, 1) ** power
