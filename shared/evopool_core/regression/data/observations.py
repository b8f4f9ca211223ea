"""The numbers that a search is given."""

import math
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from evopool_core.errors import InputError
from evopool_core.regression.data.summary import DataSummary
from evopool_core.tables.table import fold, quoted

LARGEST_MAGNITUDE = 1e300
QUANTILE_ROWS = 16_384  # so many tell a quantile well enough

Values = NDArray[np.float64]


@dataclass(frozen=True)
class Rows:
    """Finite float64 numbers in the user's units: `inputs[row, column]` and `target[row]`."""

    inputs: NDArray[np.float64]
    target: NDArray[np.float64]
    weights: NDArray[np.float64] | None = None  # positive; each multiplies its row's squared error
    groups: NDArray[np.int32] | None = None  # the code, from 0, of each row's specimen or subject
    # Each row's index among the table's data rows; of merged rows, the first one's.
    places: NDArray[np.int32] | None = None
    further: NDArray[np.float64] | None = None  # the other targets, as `[row, target]`
    stands_for: int | None = None  # how many rows there were, if these are abridged
    is_logistic: ClassVar[bool] = False
    is_squared: ClassVar[bool] = True  # whether `error` is an RMSE

    @property
    def count(self) -> int:
        """How many rows one evaluation is a pass over."""
        return self.stands_for or len(self.target)

    @cached_property
    def root_weights(self) -> NDArray[np.float64] | None:
        """What each row's error is multiplied by. Its mean square is 1."""
        if self.weights is None:
            return None
        roots = np.sqrt(self.weights)
        return roots / root_mean_square(roots)

    def weighted(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        return values if self.root_weights is None else values * self.root_weights

    def mean(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Average along the last axis, which runs over the rows."""
        mean: NDArray[np.float64] = self.weighted(self.weighted(values)).mean(axis=-1)
        return mean

    def rmse(self, residuals: NDArray[np.float64]) -> float:
        return root_mean_square(self.weighted(residuals))

    def error(self, values: NDArray[np.float64]) -> float:
        """Score a formula's values. The logarithm is a row's negative log-likelihood."""
        return self.rmse(values - self.target)

    def linearised(self, values: NDArray[np.float64]) -> tuple[Values, Values]:
        """Give the residuals of a least-squares step, and what multiplies each row's slopes."""
        return self.weighted(self.target - values), self.weighted(np.ones(len(self.target)))

    def loss(self, values: NDArray[np.float64]) -> float | None:
        """Give the mean of a loss that the user typed, if there is one."""
        return None

    def error_factors(self, reduced: Values, scale: Values) -> Values:
        """Give the factors with which errors on a `reduced` target count as `scale` times those."""
        return np.abs(scale)

    def predicted(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Turn a formula's values into the target's units."""
        return values

    @property
    def span(self) -> float:
        """How widely a formula's values must range."""
        return float(np.ptp(self.target))

    @property
    def best_constant(self) -> float:
        return float(self.mean(self.target) if self.spread else self.target[0])

    @cached_property
    def spread(self) -> float:
        """The target's standard deviation under the weights."""
        if self.weights is None:
            return spread(self.target)
        centred = self.target - self.target[np.argmax(self.weights)]
        return self.rmse(centred - self.mean(centred))

    def reweighted(self, factors: NDArray[np.float64]) -> "Rows":
        """Multiply each row's error by a factor, and leave out the rows where that is 0."""
        weighted = replace(self, weights=np.square(self.weighted(factors)).clip(1e-300))
        return weighted if factors.all() else weighted.take(np.flatnonzero(factors))

    @np.errstate(all="ignore")
    def percent(self, residuals: NDArray[np.float64]) -> float:
        """Give the typical error as a percentage of the target."""
        return 100 * typical_magnitude(residuals / self.target)

    def first(self, count: int) -> "Rows":
        return self.take(slice(count))

    def take(self, rows: slice | NDArray[np.intp]) -> "Rows":
        """A slice shares its memory with these rows."""
        inputs = (
            self.inputs[rows] if isinstance(rows, slice) else self.inputs.T.take(rows, axis=1).T
        )
        weights = None if self.weights is None else self.weights[rows]
        groups, places = (
            None if part is None else part[rows] for part in (self.groups, self.places)
        )
        further = None if self.further is None else self.further[rows]
        taken: dict[str, Any] = {
            "weights": weights,
            "groups": groups,
            "places": places,
            "further": further,
            "stands_for": None,
        }
        return replace(self, inputs=inputs, target=self.target[rows], **taken)


@dataclass(frozen=True)
class Observations:
    """At least two training rows. Test rows play no part in the search or the choice."""

    names: tuple[str, ...]  # the columns' distinct identifiers, as formulas print them
    train: Rows
    test: Rows | None = None
    summary: DataSummary | None = None  # it knows what the table calls the columns
    times: Values | None = None  # of the training rows, if the table is in time order

    @classmethod
    def described_by(cls, summary: DataSummary) -> "Observations":
        """Give the columns' names and ranges, where the rows themselves are not at hand."""
        ends = np.array([(variable.low, variable.high) for variable in summary.inputs]).T
        names = tuple(variable.name for variable in summary.inputs)
        return cls(names, Rows(ends, np.zeros(2)), None, summary)

    @property
    def classes(self) -> int:
        """Count the target's classes. A row's target is then the number of its class, from 0."""
        return len(self.summary.classes) if self.summary else 0

    def leaves_out(self, name: str) -> bool:
        """Tell whether an option names a column of the table that is neither input nor target."""
        if not self.summary or name in self.names:
            return False
        others = self.summary.other_columns
        used = (*self.names, *(one.column for one in self.summary.inputs))
        is_alike = fold(name) in map(fold, others) and fold(name) not in map(fold, used)
        return name in others or is_alike

    def place_of(self, name: str, where: str) -> int:
        """Find the input that an option names, as the table or as a formula spells it."""
        inputs = self.summary.inputs if self.summary else ()
        spellings = {own: place for place, own in enumerate(self.names)}
        spellings |= {one.column: place for place, one in enumerate(inputs) if one.level is None}
        if name in spellings:
            return spellings[name]
        if labels := [one.name for one in inputs if one.column == name]:
            raise InputError(
                f"{where}: {name!r} holds labels, and became {quoted(labels)}: name one of those"
            )
        if self.summary and name in (self.summary.target, *self.summary.targets):
            raise InputError(f"{where}: {name!r} is the target, and not an input")
        if self.leaves_out(name):
            raise InputError(f"{where}: the column {name!r} was left out, and is not an input")
        by_folded = {fold(own): own for own in spellings}
        if len(same := {place for own, place in spellings.items() if fold(own) == fold(name)}) == 1:
            return same.pop()
        close = [by_folded[own] for own in get_close_matches(fold(name), by_folded, n=1)]
        hint = (
            f"did you mean {close[0]!r}?" if close else f"choose from {quoted([*self.names], 'or')}"
        )
        raise InputError(f"{where}: there is no input {quoted([name])}; {hint}")


def check_magnitudes(data: Observations) -> None:
    """Refuse numbers so large that their sums and differences would overflow."""
    for rows in filter(None, (data.train, data.test)):
        for name, values in (("an input column", rows.inputs), ("the target", rows.target)):
            if max(values.max(initial=0), -values.min(initial=0)) > LARGEST_MAGNITUDE:
                raise InputError(f"{name} has a number beyond {LARGEST_MAGNITUDE:g}; rescale it")


def root_mean_square(values: NDArray[np.float64]) -> float:
    """Infinite if a value is not finite, and safe from overflow and underflow otherwise."""
    largest = float(max(values.max(), -values.min()))
    if not 0 < largest < math.inf:
        return 0.0 if largest == 0 else math.inf
    scaled = values / largest
    return largest * math.sqrt(np.square(scaled, out=scaled).mean())


def typical_magnitude(values: NDArray[np.float64]) -> float:
    """Give the magnitude that about two values in three keep within, as for one deviation."""
    some = np.nan_to_num(np.abs(values[:: 1 + len(values) // QUANTILE_ROWS]), nan=np.inf)
    return float(np.quantile(some, 0.6827, method="nearest"))


def spread(values: NDArray[np.float64]) -> float:
    centred = values - values[0]  # so that equal values give exactly zero
    centred -= centred.mean()
    return root_mean_square(centred)
