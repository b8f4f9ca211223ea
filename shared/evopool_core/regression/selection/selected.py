"""What a search for a formula has found."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.expression import Expression, size
from evopool_core.formula.printing import to_python
from evopool_core.regression.data.observations import Observations, Rows
from evopool_core.regression.shapes import Shapes
from evopool_core.regression.typed_loss import Deviance


@dataclass(frozen=True)
class ScoredFormula:
    """A formula in the user's units, scored in float64 exactly as it is printed."""

    expression: Expression
    formula: str
    size: int
    train_rmse: float | None  # a formula for classes has a log loss instead
    test_rmse: float | None  # infinite if the formula is undefined on a test row
    train_percent: float | None = None  # only under the relative loss
    test_percent: float | None = None
    given: bool = False
    train_log_loss: float | None = None
    test_log_loss: float | None = None
    train_loss: float | None = None  # the mean of a typed loss
    test_loss: float | None = None


@dataclass(frozen=True)
class ClassScores:
    log_loss: float | None = None
    auc: float | None = None
    accuracy: float | None = None


@dataclass(frozen=True)
class Constant:
    """A fitted number. Its error takes the formula's form as given, and may be infinite."""

    value: float
    standard_error: float


@dataclass(frozen=True)
class ScoredFront:
    """The front, by rising size and falling loss, beside a linear model's scores."""

    front: tuple[ScoredFormula, ...]
    chosen: ScoredFormula
    simplest: ScoredFormula | None
    most_accurate: ScoredFormula | None
    starts: tuple[ScoredFormula, ...]  # the user's formulas refitted; or a free one, beside a form
    constants: tuple[Constant, ...]  # the chosen formula's, as printed, but for fixed ones
    linear_train_rmse: float | None
    linear_test_rmse: float | None
    linear_percents: tuple[float | None, ...]  # on the training and the test rows
    loss: str
    noise: str  # what was found of it, in one sentence
    outliers: tuple[int, ...]  # places among the table's data rows
    allows: Callable[[Expression], bool] = field(compare=False)  # whether it passes the checks
    # Of "chosen", "linear" and "majority": on the training rows, and on any test rows.
    class_scores: Mapping[str, Sequence[ClassScores]] = field(default_factory=dict)
    further: tuple["ScoredFront", ...] = ()  # for the outputs after the first
    shapes: Shapes | None = None  # they hold for all of the front
    linear_losses: tuple[float | None, ...] = (None, None)  # under a typed loss
    deviance: Deviance | None = None  # of that loss
    units: Mapping[str, str] = field(default_factory=dict)  # of the inputs and the target, by name
    unit_notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    folds: tuple["Fold", ...] = ()


@dataclass(frozen=True)
class Fold:
    """What the same search has found without some of the rows."""

    fitted: Rows
    left_out: Rows
    found: ScoredFront


@np.errstate(all="ignore")
def scored_on_all_rows(
    expression: Expression, data: Observations, *, in_percent: bool, given: bool
) -> ScoredFormula:
    def errors(rows: Rows) -> tuple[float, float | None, float | None]:
        residuals = evaluate(expression, rows.inputs)
        loss = rows.loss(residuals)
        residuals -= rows.target
        return rows.rmse(residuals), rows.percent(residuals) if in_percent else None, loss

    train, train_percent, train_loss = errors(data.train)
    test, test_percent, test_loss = errors(data.test) if data.test else (None, None, None)
    text, nodes = to_python(expression, data.names), size(expression)
    scored = ScoredFormula(expression, text, nodes, train, test, train_percent, test_percent, given)
    return replace(scored, train_loss=train_loss, test_loss=test_loss)
