"""A model whose result is another formula of its front, as a user has picked it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.expression import Expression
from evopool_core.regression.classification.scores import class_scores, log_probabilities
from evopool_core.regression.data.observations import Observations
from evopool_core.regression.data.outputs import output_observations
from evopool_core.regression.model.behaviour import behaviour
from evopool_core.regression.model.file import Model, typical_error, without_rows
from evopool_core.regression.model.held_back import held_back_warnings
from evopool_core.regression.validation.intervals import intervals_for_formula


def with_sizes(model: Model, sizes: Sequence[int], data: Observations) -> Model:
    """Pick a size for each target, where 0 keeps the run's own choice.

    A size may have left a live front, and then the next shorter one stands in. The formulas of
    several classes hold only together, so they stay.
    """
    summary, outputs = model.result.data, list(model.outputs)
    if not any(sizes) or summary.link == "softmax":
        return model
    if summary.targets:  # the first output's warnings speak for all, and are gathered anew below
        start = f"For {summary.target!r}: "
        own = (w.removeprefix(start) for w in model.result.warnings if w.startswith(start))
        outputs[0] = _updated(outputs[0], warnings=tuple(own))
    for place, size in enumerate(sizes[: len(outputs)]):
        known = [entry.size for entry in outputs[place].result.front]
        nearest = max((one for one in known if one <= size), default=known[0])
        if size and nearest != outputs[place].result.size:
            rows = output_observations(data, place) if summary.targets else data
            outputs[place] = _with_size(outputs[place], nearest, rows)
    return Model.from_json(outputs[0].with_further(outputs[1:]).to_json())


def _with_size(model: Model, size: int, data: Observations) -> Model:
    """Standard errors and folds are of the run's own choice, so this one has neither."""
    result, (entry, expression) = model.result, model.pick(size)
    fields = dict(entry) | (_class_scores(expression, data) if data.classes else {})
    if not data.classes:
        is_typed = result.train_loss is not None
        intervals = intervals_for_formula(expression, data, result.loss, is_off_centre=is_typed)
        fields |= {"intervals": intervals}
    picked = _updated(model, **fields, constants=(), cross_validation=None)
    data = output_observations(data, 0)
    outdated = held_back_warnings(result, model.pick()[1], data)
    kept = (warning for warning in result.warnings if warning not in outdated)
    scored = data.test or data.train
    return _updated(
        picked,
        warnings=(*kept, *held_back_warnings(picked.result, expression, data)),
        effects=behaviour(expression, result.data, without_rows(data.train, result.outliers)),
        typical_error=typical_error(expression, scored) if result.outliers else None,
    )


def _class_scores(expression: Expression, data: Observations) -> dict[str, float | None]:
    scores: dict[str, float | None] = {}
    for part, rows in (("train", data.train), ("test", data.test)):
        if rows:
            values = np.full(len(rows.target), evaluate(expression, rows.inputs))
            own = class_scores(log_probabilities([values]), rows)
            scores |= {f"{part}_auc": own.auc, f"{part}_accuracy": own.accuracy}
    return scores


def _updated(model: Model, **fields: Any) -> Model:
    return replace(model, result=model.result.model_copy(update=fields))
