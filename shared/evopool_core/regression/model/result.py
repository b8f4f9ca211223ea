"""The one object that `--json` prints and the HTTP API answers with."""

import math
from typing import TYPE_CHECKING, Any, cast

from pydantic import computed_field

from evopool_core import __version__
from evopool_core.pool.pool import Pool
from evopool_core.pool.problem import StopReason
from evopool_core.regression.data.summary import DataSummary, Record
from evopool_core.regression.loss import LossName
from evopool_core.regression.selection.selected import ScoredFormula, ScoredFront

if TYPE_CHECKING:
    from evopool_core.regression.problem import Regression


class FrontEntry(Record):
    formula: str
    size: int
    train_rmse: float
    test_rmse: float | None  # null with no held-back rows, or if it is undefined on one
    # Under the relative loss: the error that about two rows in three keep within.
    train_percent: float | None = None
    test_percent: float | None = None
    given: bool = False  # the user started from this formula


class LinearScores(Record):
    train_rmse: float | None
    test_rmse: float | None
    train_percent: float | None = None
    test_percent: float | None = None


class Constant(Record):
    value: float  # with its own sign: negative in a term that `formula` subtracts
    standard_error: float | None  # null if the data do not determine the constant
    name: str = ""  # in `named_formula`


class FitResult(FrontEntry):
    """The chosen formula, the front by rising size, and all that is needed to repeat the run."""

    warnings: tuple[str, ...] = ()  # to be read before trusting it
    named_formula: str = ""  # with the constants' names in place of their values
    constants: tuple[Constant, ...] = ()  # the chosen formula's fitted numbers, in printed order
    effects: tuple[str, ...] = ()  # what each of its columns does to the target, in words
    # Wild rows rule an RMSE. Two in three of the held-back rows, or else of all, keep within this.
    typical_error: float | None = None
    front: tuple[FrontEntry, ...]
    simplest: FrontEntry | None = None  # what each preference gives; null in results of 0.1
    most_accurate: FrontEntry | None = None
    starts: tuple[FrontEntry, ...] = ()  # the user's formulas, refitted, on the front or not
    loss: LossName = "squared"
    noise: str = ""  # what was found of it, in one sentence
    outliers: tuple[int, ...] = ()  # the rows set aside, from 0 among the table's data rows
    linear: LinearScores
    evaluations: int
    seconds: float
    seed: int
    stop_reason: StopReason | None  # null while the run goes on
    settings: dict[str, Any]
    version: str
    data: DataSummary

    @computed_field  # type: ignore[prop-decorator]
    @property
    def outputs(self) -> list[dict[str, Any]]:
        """One for each target. The keys above describe the first."""
        own = self.model_dump(
            include={*FrontEntry.model_fields, "named_formula", "constants", "effects", "front"}
        )
        return [{"target": self.data.target, "class": None, **own}]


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
        simplest=_entry(findings.simplest),
        most_accurate=_entry(findings.most_accurate),
        starts=tuple(map(_entry, findings.starts)),
        loss=findings.loss,
        noise=findings.noise,
        outliers=findings.outliers,
        linear=LinearScores(
            train_rmse=_finite(findings.linear_train_rmse),
            test_rmse=_finite(findings.linear_test_rmse),
            train_percent=_finite(findings.linear_percents[0]),
            test_percent=_finite(findings.linear_percents[1]),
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
        train_percent=_finite(scored.train_percent),
        test_percent=_finite(scored.test_percent),
        given=scored.given,
    )


def _finite(error: float | None) -> float | None:
    return error if error is not None and math.isfinite(error) else None
