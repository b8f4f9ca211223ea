"""What the folds say together: the error on the rows they left out, and what they agree on."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.expression import Expression, columns_used
from evopool_core.regression.data.observations import Rows, typical_magnitude
from evopool_core.regression.data.summary import DataSummary, Record
from evopool_core.regression.loss import RELATIVE
from evopool_core.regression.selection.linear import LinearModel
from evopool_core.regression.selection.selected import Fold, ScoredFront
from evopool_core.regression.validation.terms import terms_by_pattern


class TermCount(Record):
    term: str  # with a letter for each fitted number
    folds: int  # how many have it
    chosen: bool  # whether the chosen formula has it


class CrossValidation(Record):
    """Errors are pooled over the rows left out, and null if a formula is undefined on one."""

    folds: int
    rows: int  # how many were predicted: in time order, only the later ones
    rmse: float | None = None  # null for classes
    linear_rmse: float | None = None
    percent: float | None = None  # under the relative loss
    linear_percent: float | None = None
    loss: float | None = None  # of a quantile or a typed loss
    linear_loss: float | None = None
    log_loss: float | None = None  # of the whole model of classes
    linear_log_loss: float | None = None
    accuracy: float | None = None
    linear_accuracy: float | None = None
    formulas: tuple[str, ...]  # what each fold chose
    columns: dict[str, int]  # in how many of those; the chosen formula's columns are all listed
    terms: tuple[TermCount, ...]


def cross_validation(found: ScoredFront, data: DataSummary) -> CrossValidation | None:
    if not found.folds:
        return None
    chosen, others = found.chosen.expression, [f.found.chosen.expression for f in found.folds]
    scores = _class_scores(found.folds) if data.classes else _errors(found)
    return CrossValidation.model_validate(
        {key: score if math.isfinite(score) else None for key, score in scores.items()}
        | {
            "folds": len(found.folds),
            "rows": sum(len(fold.left_out.target) for fold in found.folds),
            "formulas": [fold.found.chosen.formula for fold in found.folds],
            "columns": _column_counts(chosen, others, data),
            "terms": _term_counts(chosen, others, [variable.name for variable in data.inputs]),
        }
    )


@np.errstate(all="ignore")
def _errors(found: ScoredFront) -> dict[str, float]:
    folds = found.folds
    scores = {
        "rmse": _pooled(folds, lambda own: own.chosen.test_rmse, power=2),
        "linear_rmse": _pooled(folds, lambda own: own.linear_test_rmse, power=2),
        "loss": _pooled(folds, lambda own: own.chosen.test_loss),
        "linear_loss": _pooled(folds, lambda own: own.linear_losses[1]),
    }
    if found.loss == RELATIVE.name:  # a fold may have inferred other noise, and have no percent
        target = np.concatenate([fold.left_out.target for fold in folds])
        own = [evaluate(fold.found.chosen.expression, fold.left_out.inputs) for fold in folds]
        linear = [LinearModel(fold.fitted).residuals(fold.left_out) for fold in folds]
        scores["percent"] = 100 * typical_magnitude(np.concatenate(own) / target - 1)
        scores["linear_percent"] = 100 * typical_magnitude(np.concatenate(linear) / target)
    return scores


def _class_scores(folds: Sequence[Fold]) -> dict[str, float]:
    def pooled(model: str, key: str) -> float:
        return _pooled(folds, lambda own: getattr(own.class_scores[model][1], key))

    return {
        prefix + key: pooled(model, key)
        for prefix, model in (("", "chosen"), ("linear_", "linear"))
        for key in ("log_loss", "accuracy")
    }


def _pooled(
    folds: Sequence[Fold], score: Callable[[ScoredFront], float | None], power: int = 1
) -> float:
    """Give what the score would be on all the rows at once, or NaN if a fold has none."""
    scores = np.array([score(fold.found) for fold in folds], np.float64)
    unit = np.abs(scores).max() or 1.0
    weights = [_weight(fold.left_out) for fold in folds]
    return float(unit * np.average((scores / unit) ** power, weights=weights) ** (1 / power))


def _weight(rows: Rows) -> float:
    return len(rows.target) if rows.weights is None else float(rows.weights.sum())


def _column_counts(
    chosen: Expression, others: Sequence[Expression], data: DataSummary
) -> dict[str, int]:
    def columns(formula: Expression) -> list[str]:
        return list(dict.fromkeys(data.inputs[place].column for place in columns_used(formula)))

    counts = Counter(dict.fromkeys(columns(chosen), 0))
    counts.update(column for formula in others for column in columns(formula))
    return dict(counts.most_common())


def _term_counts(
    chosen: Expression, others: Sequence[Expression], names: Sequence[str]
) -> list[TermCount]:
    own, *each = (terms_by_pattern(formula, names) for formula in (chosen, *others))
    counts = Counter(dict.fromkeys(own, 0))
    counts.update(pattern for terms in each for pattern in terms)
    texts = {pattern: text for terms in (*each[::-1], own) for pattern, text in terms.items()}
    return [
        TermCount(term=texts[pattern], folds=count, chosen=pattern in own)
        for pattern, count in counts.most_common()
    ]
