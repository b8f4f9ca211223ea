"""From the formulas' values to the classes' probabilities, and how good those are."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evopool_core.regression.data.observations import Rows, Values
from evopool_core.regression.selection.selected import ClassScores


@np.errstate(all="ignore")
def log_probabilities(values: Sequence[Values] | Values) -> Values:
    """Take the softmax, as `[class, row]`. One formula alone is for the second of two classes."""
    scores = np.array([np.zeros_like(values[0]), values[0]] if len(values) == 1 else values)
    scores[:, ~np.isfinite(scores).all(axis=0)] = np.nan
    scores -= scores.max(axis=0)
    normalised: Values = scores - np.log(np.exp(scores).sum(axis=0))
    return normalised


def log_loss(logarithms: Values, rows: Rows) -> float:
    own = np.take_along_axis(logarithms, rows.target.astype(np.intp)[None], axis=0)[0]
    return math.inf if np.isnan(own).any() else abs(float(rows.mean(own)))


def class_scores(logarithms: Values, rows: Rows) -> ClassScores:
    """With more than two classes, the AUC is the mean over each class against the rest."""
    if (loss := log_loss(logarithms, rows)) == math.inf:
        return ClassScores()
    judged = range(len(logarithms) == 2, len(logarithms))
    curves = filter(None, (roc(logarithms[k], rows.target == k, rows.weights) for k in judged))
    areas = [float((np.diff(false) * (true[1:] + true[:-1])).sum() / 2) for false, true in curves]
    accuracy = float(rows.mean(1.0 * (logarithms.argmax(axis=0) == rows.target)))
    return ClassScores(loss, sum(areas) / len(areas) if areas else None, accuracy)


def roc(
    values: Values, is_member: NDArray[np.bool_], weights: Values | None = None
) -> tuple[Values, Values] | None:
    """Give the false and the true positive rates as a threshold falls, if the rows have both."""
    if is_member.all() or not is_member.any():
        return None
    ranks, counts = np.unique(-values, return_inverse=True)[1], 1.0 if weights is None else weights
    false, true = (
        np.append(0, np.bincount(ranks, side * counts).cumsum()) for side in (~is_member, is_member)
    )
    return false / false[-1], true / true[-1]
