"""Warnings about a chosen formula that fails on the held-back rows, which had no say in it."""

import math
from collections.abc import Iterator

import numpy as np

from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.expression import Expression
from evopool_core.regression.data.classes import FEWEST_TRUSTED_ROWS
from evopool_core.regression.data.observations import Observations, Rows
from evopool_core.regression.model.result import FitResult
from evopool_core.tables.table import counted, quoted

# By chance, the logarithm of an RMSE on n rows varies by about 1/sqrt(2n). To count, a ratio of two
# must exceed its bar by so many deviations: by 1.8 times on a dozen rows, and 1.13 times on 250.
DEVIATIONS = 2.0
WORSE, FAR_WORSE = 1.02, 2.0
NEGLIGIBLE = 1e-3  # of the target's spread, or of its values: no smaller error is a failure


@np.errstate(all="ignore")
def held_back_warnings(
    result: FitResult, expression: Expression, data: Observations
) -> tuple[str, ...]:
    if data.classes:
        return tuple(_class_warnings(result, data.test))
    if (test := data.test) is None:
        return ()
    misses = np.abs(test.weighted(evaluate(expression, test.inputs) - test.target))
    if undefined := np.count_nonzero(~np.isfinite(misses)):
        first = _row(test, int(np.isfinite(misses).argmin()))
        where = f"{undefined:,} of the {counted(len(misses), 'held-back row')}"
        return (f"The formula is undefined on {where}{first and ', such as ' + first}.",)
    if result.train_loss is not None:
        return tuple(_loss_warnings(result, data.train, test))
    if not (failures := list(_failures(result, data.train, test))):
        return ()
    warning = f"On the held-back rows the formula {', and '.join(failures)}."
    worst = int(misses.argmax())
    if np.square(misses / misses[worst]).sum() < 2 and (row := _row(test, worst)):
        warning += f" Most of its error there is on {row}."
    return (warning,)


def _loss_warnings(result: FitResult, train: Rows, test: Rows) -> Iterator[str]:
    """A typed loss may have any offset, so it is compared only if it is never negative here."""
    if (loss := result.test_loss) is None:
        yield "The loss is undefined on a held-back row."
        return
    chance = math.exp(DEVIATIONS * math.sqrt(1 / _evidence(test) + 1 / _evidence(train)))
    for other, bar, words in (
        (result.linear.test_loss, WORSE, "is worse than a linear model"),
        (result.train_loss, FAR_WORSE, "does far worse than on the fitted rows"),
    ):
        is_notable = (result.test_rmse or math.inf) > NEGLIGIBLE * train.spread
        if is_notable and other is not None and other > 0 and loss > other * bar * chance:
            figures = f"loss {loss:.4g} against {other:.4g}"
            yield f"On the held-back rows the formula {words} ({figures})."
            return


def _class_warnings(result: FitResult, test: Rows | None) -> Iterator[str]:
    if small := result.data.small_classes:
        yield (
            f"There are fewer than {FEWEST_TRUSTED_ROWS} rows to learn {quoted(list(small))} from, "
            "which is too few to trust the probabilities."
        )
    if not (test and result.majority):
        return
    if (loss := result.test_log_loss) is None:
        yield "A formula is undefined on a held-back row."
        return
    others = {"the majority": result.majority, "a logistic regression": result.linear}
    for name, other in ((name, scores.test_log_loss) for name, scores in others.items()):
        # A row's log loss varies by about the root of its mean.
        if other is not None and loss > WORSE * other + math.sqrt(loss / _evidence(test)):
            yield (
                f"On the held-back rows the model is worse than {name} "
                f"(log loss {loss:.4g} against {other:.4g})."
            )
            return


def _failures(result: FitResult, train: Rows, test: Rows) -> Iterator[str]:
    def exceeds(error: float, other: float | None, bar: float, other_rows: float) -> bool:
        chance = math.sqrt(1 / (2 * _evidence(test)) + 1 / (2 * other_rows))
        return other is not None and error > other * bar * math.exp(DEVIATIONS * chance)

    rmse, of_mean = result.test_rmse or 0.0, test.rmse(test.target - train.mean(train.target))
    error, linear, fitted = rmse, result.linear.test_rmse, result.train_error
    unit, floor, bar_for_mean = "RMSE {:.4g}", NEGLIGIBLE * of_mean, WORSE
    if result.test_percent is not None and result.train_percent is not None:
        # Under relative noise an RMSE hangs on the few largest values, and tells only of disaster.
        error, linear, fitted = (
            result.test_percent,
            result.linear.test_percent,
            result.train_percent,
        )
        unit, floor, bar_for_mean = "error {:.3g}%", NEGLIGIBLE * 100, FAR_WORSE
    if exceeds(rmse, of_mean or None, bar_for_mean, _evidence(test)):
        yield f"is worse than the mean (RMSE {rmse:.4g} against {of_mean:.4g})"
    if error <= floor:
        return
    if exceeds(error, linear, WORSE, _evidence(test)):
        yield f"is worse than a linear model ({unit.format(error)} against {_bare(unit, linear)})"
    if exceeds(error, fitted, FAR_WORSE, _evidence(train)):
        figures = f"{unit.format(error)} against {_bare(unit, fitted)}"
        yield f"does far worse than on the fitted rows ({figures})"


def _bare(unit: str, error: float | None) -> str:
    return unit.format(error).split()[-1]


def _evidence(rows: Rows) -> float:
    """Count the rows that are independent: a group is one, and light rows are less than one."""
    count = float(len(rows.target) if rows.groups is None else len(np.unique(rows.groups)))
    if rows.root_weights is None:
        return count
    return min(count, len(rows.target) / float(np.mean(rows.root_weights**4)))


def _row(rows: Rows, index: int) -> str:
    return "" if rows.places is None else f"data row {rows.places[index] + 1:,}"
