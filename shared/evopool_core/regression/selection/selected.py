"""What a search for a formula has found."""

from dataclasses import dataclass

from evopool_core.formula.expression import Expression
from evopool_core.regression.loss import LossName


@dataclass(frozen=True)
class ScoredFormula:
    """A formula in the user's units, scored in float64 exactly as it is printed."""

    expression: Expression
    formula: str
    size: int
    train_rmse: float
    test_rmse: float | None  # infinite if the formula is undefined on a test row
    train_percent: float | None = None  # only under the relative loss
    test_percent: float | None = None
    given: bool = False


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
    linear_train_rmse: float
    linear_test_rmse: float | None
    constants: tuple[Constant, ...] = ()  # the chosen formula's, as printed, but for fixed ones
    simplest: ScoredFormula | None = None
    most_accurate: ScoredFormula | None = None
    starts: tuple[ScoredFormula, ...] = ()  # the user's formulas, refitted
    linear_percents: tuple[float | None, ...] = (None, None)  # on the training and the test rows
    loss: LossName = "squared"
    noise: str = ""  # what was found of it, in one sentence
    outliers: tuple[int, ...] = ()  # places among the table's data rows
