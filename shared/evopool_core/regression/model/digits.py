"""The digits that matter: with its numbers cut to them, a formula still has its listed errors.

A phase of 12370.3 needs more digits than a slope of 0.11, and only the rows can tell how many.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from evopool_core.formula.bounds import is_bounded
from evopool_core.formula.definitions import differentiate
from evopool_core.formula.evaluation import evaluate, evaluate_nodes
from evopool_core.formula.expression import (
    Expression,
    Number,
    columns_used,
    leaders_of,
    numbers_of,
    walk,
    with_numbers,
)
from evopool_core.regression.data.observations import Rows, root_mean_square
from evopool_core.regression.data.summary import DataSummary
from evopool_core.regression.model.result import Constant, FrontEntry
from evopool_core.regression.shapes import Shapes
from evopool_core.regression.typed_loss import Deviance

FEWEST_DIGITS, ALL_DIGITS = 3, 17
# Rounding may move the predictions by this share of an error, and so the error by no more.
# The promise is 1%, and the rest is for the rows that are not looked at.
TOLERANCE = 0.007
LOG_ODDS_ERROR = 0.5  # stands for an RMSE: a log loss moves by at most the share that log-odds do
PROBED_ROWS = 2048  # of the training rows, and as many of the held-back ones
MOST_TUNED_NUMBERS = 40  # in a formula with more, all get the same digits
SLOPE_ROWS, SLOPE_STEP = 64, 1e-10

Values = NDArray[np.float64]


@dataclass(frozen=True)
class Probe:
    """A few rows that stand for all. The first are the extreme ones, where rounding hurts most."""

    columns: dict[int, Values]
    weights: Values  # each multiplies its row's error

    @classmethod
    def of(cls, rows: Rows, places: Iterable[int], *, in_percent: bool = False) -> Self:
        columns = {place: rows.inputs[:, place] for place in places}
        count, weights = len(rows.target), rows.root_weights
        ranked = [*columns.values(), rows.target, *([] if weights is None else [weights])]
        ends = [end for values in ranked for end in (values.argmin(), values.argmax())]
        drawn = np.random.default_rng(0).choice(count, min(count, PROBED_ROWS), replace=False)
        taken = list(dict.fromkeys([*ends, *drawn]))
        factors = np.ones(len(taken)) if weights is None else weights[taken]
        if in_percent:
            # A quantile moves with a single row, so it gets twice the care.
            with np.errstate(divide="ignore", over="ignore"):
                factors = 2 * 100 / np.abs(rows.target[taken])
        return cls({place: values[taken] for place, values in columns.items()}, factors)


@np.errstate(all="ignore")
def loss_probe(
    expression: Expression, rows: Rows, deviance: Deviance
) -> tuple[Probe, float | None]:
    """Give a probe on which a move costs what it would under a typed loss, and that loss."""
    few = rows.take(np.arange(0, len(rows.target), 1 + len(rows.target) // PROBED_ROWS))
    both = few.target, evaluate(expression, few.inputs)
    losses, slopes = differentiate(np, deviance.expression, both, (1,))
    weights = np.abs(few.weighted(few.weighted(slopes[1] * np.ones(len(losses)))))
    columns = {place: few.inputs[:, place] for place in columns_used(expression)}
    mean = float(few.mean(losses))
    return Probe(columns, weights), mean if 0 < mean < math.inf else None


def may_have_pole(expression: Expression, data: DataSummary) -> bool:
    """Then one row that is not looked at could need any number of digits."""
    return not is_bounded(expression, [(variable.low, variable.high) for variable in data.inputs])


def all_digits(expression: Expression) -> list[int]:
    return [ALL_DIGITS] * len(numbers_of(expression))


def digits_without_rows(expression: Expression, entry: FrontEntry, data: DataSummary) -> list[int]:
    """The rows may have lain anywhere in their ranges, so each of many made-up ones must hold."""
    if may_have_pole(expression, data):
        return all_digits(expression)
    random, columns = np.random.default_rng(0), {}
    for place in columns_used(expression):
        variable = data.inputs[place]
        shares = random.uniform(-0.5, 1.5, PROBED_ROWS).clip(0, 1)  # half are at an end
        columns[place] = (1 - shares) * variable.low + shares * variable.high
    probe = Probe(columns, np.full(PROBED_ROWS, 10 * math.sqrt(PROBED_ROWS)))  # and a spare digit
    return needed_digits(expression, [(probe, entry.train_error), (probe, entry.test_rmse)])


@np.errstate(all="ignore")
def needed_digits(
    expression: Expression, errors: Iterable[tuple[Probe, float | None]]
) -> list[int]:
    """Give the significant digits of each number: guess them from its slope, then make sure."""
    values = [number.value for number in numbers_of(expression)]
    trials = [_Trial(expression, probe, error) for probe, error in errors if error is not None]
    digits = [FEWEST_DIGITS] * len(values)
    if values and len(values) <= MOST_TUNED_NUMBERS:
        slopes = np.max([trial.slopes(values) for trial in trials], axis=0) * math.sqrt(len(values))
        digits = list(map(_fewest_digits, values, slopes))
    while (cut := list(map(_rounded, values, digits))) != values:
        if all(trial.harm(cut) <= 1 for trial in trials):
            break
        digits = [min(count + 1, ALL_DIGITS) for count in digits]
    return digits


def digits_in_form(expression: Expression, digits: list[int]) -> list[int]:
    """Show the form's own numbers as they were typed, and a constant alike wherever it occurs."""
    numbers, most = numbers_of(expression), dict[int, int]()
    for number, leader, count in zip(numbers, leaders := leaders_of(numbers), digits, strict=True):
        typed = (d for d in range(count, 12) if _rounded(number.value, d) == number.value)
        most[leader] = max(most.get(leader, 0), count if number.fitted else next(typed, count))
    return [most[leader] for leader in leaders]


def digits_that_keep(shapes: Shapes, expression: Expression, digits: list[int]) -> list[int]:
    """Add digits until the shapes are proved of the formula as it is shown, too."""
    for extra in (0, 1, 2, 4, 8):
        more = [min(count + extra, ALL_DIGITS) for count in digits]
        if shapes.hold_for(with_digits(expression, more)):
            return more
    return all_digits(expression) if shapes.hold_for(expression) else digits


def with_digits(expression: Expression, digits: Sequence[int]) -> Expression:
    pairs = zip(numbers_of(expression), digits, strict=True)
    return with_numbers(expression, (Number(_rounded(n.value, d), n.fitted) for n, d in pairs))


def constant_text(constant: Constant, digits: int = FEWEST_DIGITS) -> str:
    """Round at the error's second digit, or later if the formula needs more `digits`."""
    value, error = constant.value, constant.standard_error
    if value and error:
        by_error = math.floor(math.log10(abs(value))) - math.floor(math.log10(error)) + 2
        digits = max(digits, min(by_error, 12))
    text = f"{value:#.{digits}g}".removesuffix(".")
    # A last 0 is a digit that matters, but not that of an exact number, nor in 1.20e+03 for 1200.
    if not error or digits >= 12 or "e+" in text:
        text = repr(float(text)).removesuffix(".0")
    if error is None:
        return f"{text} (not determined)"
    return f"{text} ± " + (f"{error:#.2g}" if 0 < error < 9.9 else f"{float(f'{error:.2g}'):g}")


class _Trial:
    """Measures how far other numbers move a formula's predictions, where 1 is all that may be."""

    def __init__(self, expression: Expression, probe: Probe, error: float) -> None:
        self._nodes, self._columns = list(walk(expression)), probe.columns
        self._exact = self._predict([number.value for number in numbers_of(expression)])
        self._scales = probe.weights / (TOLERANCE * error)
        self._is_defined = np.isfinite(self._exact + probe.weights)

    def harm(self, numbers: Sequence[float]) -> float:
        moves = self._predict(numbers) - self._exact
        return root_mean_square(np.where(self._is_defined & (moves != 0), moves * self._scales, 0))

    def slopes(self, numbers: Sequence[float]) -> Values:
        """Give each number's harm for a small relative change, on the first few rows."""
        variants = np.array(numbers)[:, None] * (1 + SLOPE_STEP * np.eye(len(numbers)))
        first = {place: values[:SLOPE_ROWS] for place, values in self._columns.items()}
        moves = evaluate_nodes(self._nodes, first, iter(variants[:, :, None]))
        harms = (moves - np.ravel(self._exact)[:SLOPE_ROWS]) * self._scales[:SLOPE_ROWS]
        harms[np.isnan(harms) | ~self._is_defined[:SLOPE_ROWS]] = 0
        slopes: Values = np.sqrt(np.square(harms).mean(axis=1)) / SLOPE_STEP
        return slopes

    def _predict(self, numbers: Sequence[float]) -> Values:
        return np.asarray(evaluate_nodes(self._nodes, self._columns, map(np.float64, numbers)))


def _fewest_digits(value: float, slope: float) -> int:
    for digits in range(FEWEST_DIGITS, ALL_DIGITS):
        cut = _rounded(value, digits)
        is_odd = abs(cut) == 1 and digits < 2 * FEWEST_DIGITS  # 1*x would read as a slip
        if cut == value or (abs(cut - value) * slope <= abs(value) and not is_odd):
            return digits
    return ALL_DIGITS


def _rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")
