"""A target of classes: reading it, splitting it evenly, and scoring log-odds against it."""

import math
import re
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from evopool_core.errors import InputError, option
from evopool_core.regression.data.observations import Rows, Values
from evopool_core.tables.table import NumberColumn, TextColumn, quoted

MAX_CLASSES, FEWEST_TRUSTED_ROWS = 30, 5
# So many rows, in all, count for the other side, which keeps separable classes' numbers finite.
DOUBTED_ROWS = 0.1
USUAL_LOG_ODDS = 10.0
SHARE_STEPS = 3  # in a split, groups of mixed classes are of so many kinds, and one more
_NUMBER = re.compile(r"[<>~≤≥]?\s*[-+]?\d*[.,]?\d+(e[-+]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class ClassRows(Rows):
    """One class against the rest. A target is nearly 0 or 1, and a formula gives log-odds."""

    is_logistic: ClassVar[bool] = True
    is_squared: ClassVar[bool] = False

    @classmethod
    def of(cls, rows: Rows, number: int, training_rows: int) -> "ClassRows":
        doubt = DOUBTED_ROWS / training_rows
        target = np.where(rows.target == number, 1 - doubt, doubt)
        return cls(
            rows.inputs, target, rows.weights, rows.groups, rows.places, None, rows.stands_for
        )

    def error(self, values: Values) -> float:
        losses = np.maximum(values, 0) + np.log1p(np.exp(-np.abs(values))) - self.target * values
        loss = float(self.mean(losses))
        return math.exp(min(loss, 700)) if math.isfinite(loss) else math.inf

    def linearised(self, values: Values) -> tuple[Values, Values]:
        """As in the kernel, no row asks for much more than to bring its log-odds to zero."""
        probabilities = self.predicted(values)
        misses = self.target - probabilities
        least = np.abs(misses) / (3 + np.abs(values)) + 1e-20
        roots = np.sqrt(np.maximum(probabilities * (1 - probabilities), least))
        return self.weighted(misses / roots), self.weighted(roots)

    def predicted(self, values: Values) -> Values:
        return np.asarray(0.5 + np.tanh(values / 2) / 2)

    @property
    def span(self) -> float:
        return USUAL_LOG_ODDS

    @property
    def best_constant(self) -> float:
        share = float(self.mean(self.target))
        return math.log(share / (1 - share))


def check_is_words(column: TextColumn) -> None:
    """Measurements among remarks, such as "n.d.", are no classes however few they are."""
    numbers = [level for level in column.levels if _NUMBER.fullmatch(level)]
    if numbers and (words := [level for level in column.levels if level not in numbers]):
        raise InputError(
            f"the target, {column.name!r}, holds both numbers and words such as {words[0]!r}: "
            f"add {option('missing', words[:1])} if that marks a missing value, or "
            f"{option('classify', True)} if all are classes"
        )


def numbered_classes(
    labels: TextColumn, rows: NDArray[np.intp], weights: NumberColumn | None, *, sort: bool
) -> tuple[NumberColumn, tuple[str, ...]]:
    """Give the number of each row's class, and the classes that these rows have."""
    codes = labels.codes[rows]
    present = np.unique(codes).tolist()
    if sort:
        present.sort(key=labels.levels.__getitem__)
    classes = tuple(labels.levels[code] for code in present)
    if len(classes) < 2:
        raise InputError(f"the target, {labels.name!r}, has only one class, {classes[0]!r}")
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"the target, {labels.name!r}, has {len(classes):,} different values, and there may be "
            f"{MAX_CLASSES} classes: choose another with {option('target')}"
        )
    # A weight of 2 stands for a repeated row.
    counts = np.bincount(codes, None if weights is None else weights.values[rows].clip(1))
    if lone := [labels.levels[code] for code in present if counts[code] < 2]:
        raise InputError(
            f"in {labels.name!r}, only one row has the class {quoted(lone, 'or')}: mend its "
            "spelling, merge it with another class, or leave its row out"
        )
    numbers = np.full(len(labels.levels) + 1, np.nan)
    numbers[present] = range(len(present))
    return NumberColumn(labels.name, numbers[labels.codes]), classes


def small_classes(
    classes: tuple[str, ...], target: Values, is_test: NDArray[np.bool_]
) -> tuple[str, ...]:
    """A class may also be left with no rows to fit by a split in time."""
    members = ((name, target == number) for number, name in enumerate(classes))
    return tuple(n for n, own in members if own.sum() < FEWEST_TRUSTED_ROWS or is_test[own].all())


def stratified(
    order: NDArray[np.integer], units: NDArray[np.integer], target: Values
) -> NDArray[np.intp]:
    """Turn an order of the units into one whose every stretch has each class in its share.

    Units are alike if they have the same rarest class, in about the same share of their rows.
    """
    classes, sizes = target.astype(np.intp), np.bincount(units)
    rarities = np.bincount(classes).argsort(kind="stable").argsort()[classes]
    rarest, keys = np.full(len(sizes), MAX_CLASSES), np.zeros(len(sizes))
    np.minimum.at(rarest, units, rarities)
    shares = np.bincount(units, rarities == rarest[units]) / sizes.clip(1)
    strata = rarest * (SHARE_STEPS + 1) + np.rint(SHARE_STEPS * shares)
    in_order = np.argsort(order)
    for stratum in np.unique(strata):
        own = in_order[strata[in_order] == stratum]
        keys[own] = (np.cumsum(sizes[own]) - sizes[own] / 2) / max(sizes[own].sum(), 1)
    return np.lexsort((order, keys)).argsort()
