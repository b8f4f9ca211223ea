"""The one object that `--json` prints and the HTTP API answers with."""

import math
from typing import TYPE_CHECKING, Any, cast

from evopool_core import __version__
from evopool_core.pool.pool import Pool
from evopool_core.pool.problem import StopReason
from evopool_core.regression.data.summary import DataSummary, Record
from evopool_core.regression.selection.selected import ScoredFormula, ScoredFront

if TYPE_CHECKING:
    from evopool_core.regression.problem import Regression


class FrontEntry(Record):
    formula: str
    size: int
    train_rmse: float
    test_rmse: float | None  # null with no held-back rows, or if it is undefined on one


class LinearScores(Record):
    train_rmse: float | None
    test_rmse: float | None


class Constant(Record):
    value: float
    standard_error: float | None  # null if the data do not determine the constant


class FitResult(FrontEntry):
    """The chosen formula, the front by rising size, and all that is needed to repeat the run."""

    constants: tuple[Constant, ...] = ()  # the chosen formula's fitted numbers, as printed
    front: tuple[FrontEntry, ...]
    linear: LinearScores
    evaluations: int
    seconds: float
    seed: int
    stop_reason: StopReason | None  # null while the run goes on
    settings: dict[str, Any]
    version: str
    data: DataSummary

    def constants_of(self, entry: FrontEntry) -> tuple[Constant, ...]:
        """Only the chosen formula's constants are measured."""
        return self.constants if entry.size == self.size else ()


def fit_result(
    pool: Pool[ScoredFront], findings: ScoredFront, summary: DataSummary, seed: int
) -> FitResult:
    return FitResult(
        **dict(_entry(findings.chosen)),
        constants=tuple(
            Constant(value=constant.value, standard_error=_finite(constant.standard_error))
            for constant in findings.constants
        ),
        front=tuple(map(_entry, findings.front)),
        linear=LinearScores(
            train_rmse=_finite(findings.linear_train_rmse),
            test_rmse=_finite(findings.linear_test_rmse),
        ),
        evaluations=pool.ledger.budget.spent,
        seconds=round(pool.ledger.seconds_used, 3),
        seed=seed,
        stop_reason=pool.ledger.stop_reason,
        settings=cast("Regression", pool.problem).settings_in_force(),
        version=__version__,
        data=summary,
    )


def _entry(scored: ScoredFormula) -> FrontEntry:
    return FrontEntry(
        formula=scored.formula,
        size=scored.size,
        train_rmse=scored.train_rmse,
        test_rmse=_finite(scored.test_rmse),
    )


def _finite(error: float | None) -> float | None:
    return error if error is not None and math.isfinite(error) else None
