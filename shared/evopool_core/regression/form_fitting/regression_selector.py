"""The report on a form with no hole: a nonlinear regression, beside what a free search finds."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from evopool_core.errors import option
from evopool_core.formula.expression import Expression, distinct_numbers
from evopool_core.regression import tuning
from evopool_core.regression.data.loss_rows import under_loss
from evopool_core.regression.data.observations import Rows
from evopool_core.regression.form.form import Form
from evopool_core.regression.form_fitting import form_tuning
from evopool_core.regression.form_fitting.constants import converged, fit_constants, required
from evopool_core.regression.form_fitting.shaping import within_shapes
from evopool_core.regression.form_fitting.warnings import undetermined
from evopool_core.regression.loss import LOSSES, RELATIVE, SQUARED, Loss
from evopool_core.regression.selection.choice import Choice
from evopool_core.regression.selection.constants import standard_errors
from evopool_core.regression.selection.noise import Noise
from evopool_core.regression.selection.refitting import refit
from evopool_core.regression.selection.scoring import Candidate, Scorer
from evopool_core.regression.selection.selected import Constant, ScoredFront, scored_on_all_rows
from evopool_core.regression.selection.selector import ModelSelector
from evopool_core.regression.selection.weighting import NoiseInference, Weighting
from evopool_core.regression.typed_loss import read_loss


class RegressionSelector(ModelSelector):
    def use(self, form: Form, names_noise: bool) -> None:
        """Fit the form. If it `names_noise`, the report says which loss the residuals suggest."""
        loss, sample, shapes = LOSSES[self._request.loss], self.sample, self._shapes
        first = sample if loss is SQUARED else self._rough_rows(loss)
        fit = required(fit_constants(form.outline, first, shapes), form, self._data, shapes)
        weighting, train = Weighting(Noise(), fit), self._data.train
        is_affordable = len(train.target) * form.size <= tuning.MOST_NODE_ROWS
        whole = rows = train if is_affordable and len(train.target) > len(sample.target) else sample
        for _ in range(int(whole is train) if loss is SQUARED else form_tuning.FORM_REWEIGHTINGS):
            if loss is not SQUARED:
                weighting = self.inference.best([fit], loss) or weighting
                rows = whole.reweighted(weighting.factors(whole))
            better = converged(fit, rows).expression
            few = sample.reweighted(weighting.factors(sample)).first(tuning.SCORED_ROWS)
            fit = (within_shapes(better, few, shapes) or fit) if shapes else better
        self._fit = required(fit, form, self._data, shapes)
        self._own_weighting, self._rows, self._names_noise = weighting, rows, names_noise

    def _rough_rows(self, loss: Loss) -> Rows:
        """Stand in for the loss until there is a fit to weigh the rows by."""
        sample = self.sample
        if loss.sets_aside and (absolute := read_loss("abs(y - p)")):
            return under_loss(self._data, sample, absolute, ())[1]
        floor = np.abs(sample.target[sample.target != 0]).min(initial=sample.spread or 1.0)
        return sample.reweighted(Noise(loss, floor).row_factors(sample, sample.target))

    def _weighting(self, leaders: list[Expression], incumbent: Loss) -> Weighting:
        return self._own_weighting

    def _choice(self, scorer: Scorer, found: list[Candidate], max_size: int | None) -> Choice:
        free = [one for one in found if one.expression is not self._own_weighting.reference]
        return super()._choice(scorer, free, max_size)

    def _finished(self, found: ScoredFront) -> ScoredFront:
        scorer = self._own_weighting.scorer(self.sample.first(tuning.SCORED_ROWS), self.simplifier)
        in_percent, error = found.loss == RELATIVE.name, scorer.score(self._fit).rmse
        own = scored_on_all_rows(self._fit, self._data, in_percent=in_percent, given=False)
        others = [
            one
            for one in found.front
            if (one.size - own.size) * (scorer.score(one.expression).rmse - error) < 0
            and (one.size < own.size or error > scorer.evidence.exact)
        ]
        found = replace(
            found,
            front=tuple(sorted([own, *others], key=lambda one: one.size)),
            chosen=own,
            simplest=own,
            most_accurate=own,
            starts=tuple(dict.fromkeys([*found.starts, found.chosen])),
            constants=self._fitted_constants,
            noise=self._suggestion() or found.noise,
        )
        return undetermined(super()._finished(found), self.sample)

    @cached_property
    def _fitted_constants(self) -> tuple[Constant, ...]:
        rows, numbers, summary = self._rows, distinct_numbers(self._fit), self._data.summary
        spare = counted = len(rows.target) - len(numbers)
        if summary and summary.weights == "repeats" and self._data.train.weights is not None:
            counted += round(self._data.train.weights.sum()) - len(self._data.train.target)
        errors = standard_errors(self._fit, rows, refit(self._fit, rows, steps=0).rmse)
        return tuple(
            Constant(n.value, error * math.sqrt(max(spare, 1) / counted) if counted > 0 else np.inf)
            for n, error in zip(numbers, errors, strict=True)
        )

    def _suggestion(self) -> str:
        if not (self._names_noise and self.sample.is_squared and self.sample.spread):
            return ""
        is_exact = refit(self._fit, self._rows, 0).rmse <= tuning.EXACT_ERROR * self.sample.spread
        found = None if is_exact else NoiseInference(self.sample, None).best([self._fit], SQUARED)
        if not found or found.noise.loss is SQUARED:
            return "The form was fitted by least squares."
        suits = option("loss", found.noise.loss.name)
        return f"The form was fitted by least squares, but its residuals suggest {suits}."
