"""The one object that `--json` prints and the HTTP API answers with."""

import math
from typing import TYPE_CHECKING, Any, cast

from pydantic import Field, computed_field

from evopool_core import __version__
from evopool_core.pool.pool import Pool
from evopool_core.pool.problem import StopReason
from evopool_core.regression.data.summary import DataSummary, Record
from evopool_core.regression.selection.selected import ScoredFormula, ScoredFront
from evopool_core.regression.validation.intervals import Intervals
from evopool_core.regression.validation.scores import CrossValidation, cross_validation

if TYPE_CHECKING:
    from evopool_core.regression.problem import Regression


class FrontEntry(Record):
    formula: str
    size: int
    train_rmse: float | None  # null for classes
    test_rmse: float | None  # null with no held-back rows, or if it is undefined on one
    # Under the relative loss: the error that about two rows in three keep within.
    train_percent: float | None = None
    test_percent: float | None = None
    given: bool = False  # the user started from this formula
    train_log_loss: float | None = None  # of the whole model of classes
    test_log_loss: float | None = None
    train_loss: float | None = None  # the mean of a quantile's or a typed loss, which then ranks
    test_loss: float | None = None

    @property
    def train_error(self) -> float:
        return self.train_rmse or self.train_log_loss or 0.0


class ClassScores(Record):
    """All are null unless the target has classes."""

    train_log_loss: float | None = None
    test_log_loss: float | None = None
    train_auc: float | None = None  # of several classes, the mean of each against the rest
    test_auc: float | None = None
    train_accuracy: float | None = None
    test_accuracy: float | None = None


class LinearScores(ClassScores):
    """For classes, those of a logistic regression."""

    train_rmse: float | None
    test_rmse: float | None
    train_percent: float | None = None
    test_percent: float | None = None
    train_loss: float | None = None  # of a linear model that is fitted under that loss
    test_loss: float | None = None


class Constant(Record):
    value: float  # with its own sign: negative in a term that `formula` subtracts
    standard_error: float | None  # null if the data do not determine the constant
    name: str = ""  # in `named_formula`


class FitResult(ClassScores, FrontEntry):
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
    # On the front or not: the user's formulas, refitted, and the free search's beside a form.
    starts: tuple[FrontEntry, ...] = ()
    loss: str = "squared"
    noise: str = ""  # what was found of it, in one sentence
    outliers: tuple[int, ...] = ()  # the rows set aside, from 0 among the table's data rows
    units: dict[str, str] = Field(default_factory=dict)  # as given, of the inputs and the target
    unit_notes: tuple[str, ...] = ()  # how they were read, and what they leave to search for
    linear: LinearScores
    majority: ClassScores | None = None  # of giving every row the classes' shares in training
    cross_validation: CrossValidation | None = None  # null too while the run goes on
    intervals: Intervals | None = None  # null for classes, and if no row was unseen
    evaluations: int
    seconds: float
    seed: int
    stop_reason: StopReason | None  # null while the run goes on
    settings: dict[str, Any]
    version: str
    data: DataSummary
    further: tuple["FitResult", ...] = Field((), exclude=True)  # the outputs after the first

    @computed_field  # type: ignore[prop-decorator]
    @property
    def outputs(self) -> list[dict[str, Any]]:
        """One for each target or class. The keys above describe the first."""
        keys = {*FrontEntry.model_fields, "named_formula", "constants", "effects", "front"}
        keys |= {"most_accurate", "loss", "noise", "outliers", "linear"}
        keys |= {"cross_validation", "intervals"}
        return [
            {"target": one.data.target, "class": one.data.formula_class}
            | one.model_dump(include=keys)
            for one in (self, *self.further)
        ]


def fit_result(
    pool: Pool[ScoredFront], findings: ScoredFront, summary: DataSummary, seed: int
) -> FitResult:
    return FitResult(
        **dict(_entry(findings.chosen)) | _class_scores(findings, "chosen"),
        constants=tuple(
            Constant(value=constant.value, standard_error=_finite(constant.standard_error))
            for constant in findings.constants
        ),
        front=tuple(map(_entry, findings.front)),
        simplest=findings.simplest and _entry(findings.simplest),
        most_accurate=findings.most_accurate and _entry(findings.most_accurate),
        starts=tuple(map(_entry, findings.starts)),
        loss=findings.loss,
        noise=findings.noise,
        outliers=findings.outliers,
        units=dict(findings.units),
        unit_notes=findings.unit_notes,
        linear=LinearScores(
            train_rmse=_finite(findings.linear_train_rmse),
            test_rmse=_finite(findings.linear_test_rmse),
            train_percent=_finite(findings.linear_percents[0]),
            test_percent=_finite(findings.linear_percents[1]),
            train_loss=_finite(findings.linear_losses[0]),
            test_loss=_finite(findings.linear_losses[1]),
            **_class_scores(findings, "linear"),
        ),
        majority=ClassScores(**_class_scores(findings, "majority")) if summary.classes else None,
        cross_validation=cross_validation(findings, summary),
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
        train_log_loss=_finite(scored.train_log_loss),
        test_log_loss=_finite(scored.test_log_loss),
        train_loss=_finite(scored.train_loss),
        test_loss=_finite(scored.test_loss),
    )


def _class_scores(findings: ScoredFront, name: str) -> dict[str, Any]:
    parts = zip(("train", "test"), findings.class_scores.get(name, ()), strict=False)
    return {f"{part}_{key}": value for part, own in parts for key, value in vars(own).items()}


def _finite(error: float | None) -> float | None:
    return error if error is not None and math.isfinite(error) else None
