"""What a search for a formula has found."""

from dataclasses import dataclass

from evopool_core.formula.expression import Expression


@dataclass(frozen=True)
class ScoredFormula:
    """A formula in the user's units, scored in float64 exactly as it is printed."""

    expression: Expression
    formula: str
    size: int
    train_rmse: float
    test_rmse: float | None  # infinite if the formula is undefined on a test row


@dataclass(frozen=True)
class Constant:
    """A fitted number. Its error takes the formula's form as given, and may be infinite."""

    value: float
    standard_error: float


@dataclass(frozen=True)
class ScoredFront:
    """The front, by rising size and falling training error, beside a linear model's scores."""

    front: tuple[ScoredFormula, ...]
    chosen: ScoredFormula
    linear_train_rmse: float
    linear_test_rmse: float | None
    constants: tuple[Constant, ...] = ()  # the chosen formula's, as printed, but for round ones
