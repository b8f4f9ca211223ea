"""A model as a whole, with a formula for each target or class: making it, and predicting."""

from collections.abc import Callable
from dataclasses import replace
from numbers import Real

import numpy as np

from evopool_core.errors import InputError, caller_spelling, option
from evopool_core.formula.expression import Expression, sum_of
from evopool_core.pool.pool import Pool
from evopool_core.regression.classification.scores import log_probabilities
from evopool_core.regression.data.dataset import Dataset
from evopool_core.regression.data.observations import Values
from evopool_core.regression.data.outputs import output_observations, output_summary
from evopool_core.regression.data.summary import DataSummary
from evopool_core.regression.model.file import Model
from evopool_core.regression.model.inputs import read_as_fitted
from evopool_core.regression.model.prediction import Predictions, predict_table
from evopool_core.regression.model.result import fit_result
from evopool_core.regression.selection.selected import ScoredFront
from evopool_core.regression.validation.intervals import Intervals
from evopool_core.regression.validation.tuning import DEFAULT_FOLDS
from evopool_core.tables import Content
from evopool_core.tables.table import ReadOptions


def model_of(pool: Pool[ScoredFront], found: ScoredFront, dataset: Dataset, seed: int) -> Model:
    first, *further = (
        Model.from_front(
            fit_result(pool, front, output_summary(dataset.summary, output), seed),
            front,
            output_observations(dataset.observations, output),
        )
        for output, front in enumerate((found, *found.further))
    )
    return first.with_further(further)


def any_of(model: Model, size: int | None) -> Expression:
    """Give an expression that has every column which some output needs."""
    return sum_of(model.pick_all(size))


def predict_file(
    model: Model, content: Content, options: ReadOptions, size: int | None = None
) -> Predictions:
    data = model.result.data
    table = read_as_fitted(data, any_of(model, size), content, options)
    return predict_outputs(model, size, lambda formula: predict_table(data, formula, table))


def predict_outputs(
    model: Model, size: int | None, predict: Callable[[Expression], Predictions]
) -> Predictions:
    """The values of several outputs come as `[row, output]`."""
    first, *further = each = list(map(predict, model.pick_all(size)))
    if not further:
        return first
    warnings = dict.fromkeys(one.extrapolation for one in each if one.extrapolation)
    return replace(
        first,
        values=np.column_stack([one.values for one in each]),
        gaps=list(dict.fromkeys(gap for one in each for gap in one.gaps)),
        extrapolation=" ".join(warnings) or None,
        is_far=any(one.is_far for one in each),
    )


def intervals_for(model: Model, coverage: float, size: int | None) -> list[Intervals]:
    """Give each output's, or say why there are none and how to get them."""
    asked = "predict_interval" if caller_spelling.get() == "keyword" else option("interval")
    if model.result.data.classes:
        raise InputError(f"{asked} is for numbers, and classes have their probabilities instead")
    if not (isinstance(coverage, Real) and 0 < float(coverage) < 1):
        raise InputError(f"{asked} takes a coverage between 0 and 1, such as 0.9, not {coverage!r}")
    if size not in (None, model.result.size):
        raise InputError(f"{asked} is for the chosen formula, so leave out {option('size')}")
    each = [output.result.intervals for output in model.outputs if output.result.intervals]
    if len(each) < len(model.outputs):
        raise InputError(
            f"{asked} needs errors on rows that the fit did not see, and this model has none: "
            f"fit it again with {option('folds', DEFAULT_FOLDS)}"
        )
    return each


def bounds_of(each: list[Intervals], values: Values, coverage: float) -> tuple[Values, Values]:
    """Give the low and the high ends, each in the shape of the predicted `values`."""
    columns = values.reshape(len(values), len(each)).T
    ends = [own.around(column, coverage) for own, column in zip(each, columns, strict=True)]
    low, high = (np.column_stack(side).reshape(values.shape) for side in zip(*ends, strict=True))
    return low, high


def doubts_of(each: list[Intervals], coverage: float) -> list[str]:
    return list(dict.fromkeys(filter(None, (own.doubt(coverage) for own in each))))


def probabilities(values: Values) -> Values:
    """Turn a classifier's values into `[row, class]`. A row with any NaN has only NaN."""
    return np.exp(log_probabilities(np.atleast_2d(values.T))).T


def output_names(data: DataSummary) -> list[str]:
    """Say what each column of predictions is. Classes have their probabilities after it."""
    predicted = [f"predicted {target}" for target in data.targets or [data.target]]
    return predicted + [f"probability {name}" for name in data.classes]
