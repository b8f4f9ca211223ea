"""The rows that charts show: few enough to draw, with only the inputs that the front uses."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from evopool_core.formula.expression import columns_used
from evopool_core.regression.data.observations import Observations, Rows, Values
from evopool_core.regression.model import Model

MOST_POINTS = 1500  # of one sample
MOST_KEPT_CELLS = 1_000_000  # of the training rows that a store keeps at hand, and of the others


@dataclass(frozen=True)
class Sample:
    label: str
    columns: dict[int, Values]  # by their places among the model's inputs
    target: Values
    further: Values | None = None  # the other targets, as `[row, target]`
    places: NDArray[np.int32] | None = None  # among the table's data rows

    @classmethod
    def of(
        cls,
        label: str,
        columns: Mapping[int, Values],
        target: Values,
        further: Values | None = None,
        places: NDArray[np.int32] | None = None,
    ) -> Self:
        """Copy some rows, in random order, so that any first few are a sample too."""
        rows = _drawn(len(target), MOST_POINTS)
        return cls(
            label,
            {place: values[rows] for place, values in columns.items()},
            target[rows],
            None if further is None else further[rows],
            None if places is None else places[rows],
        )

    def for_output(self, output: int) -> Self:
        if not output or self.further is None:
            return self
        return replace(self, target=self.further[:, output - 1])


def samples_of_fit(model: Model, data: Observations) -> list[Sample]:
    formulas = (expression for output in model.outputs for expression in output.expressions)
    used = {place for expression in formulas for place in columns_used(expression)}

    def sample(label: str, rows: Rows) -> Sample:
        columns = {place: rows.inputs[:, place] for place in used}
        return Sample.of(label, columns, rows.target, rows.further, rows.places)

    parts = {"train": data.train, "test": data.test}
    return [sample(label, rows) for label, rows in parts.items() if rows]


def thinned(data: Observations) -> Observations:
    """Keep a large table's rows few enough to stay in memory between two looks at its run."""
    most = max(MOST_KEPT_CELLS // (len(data.names) + 1), MOST_POINTS)

    def kept(rows: Rows) -> Rows:
        return rows.take(np.sort(_drawn(len(rows.target), most)))

    return replace(data, train=kept(data.train), test=data.test and kept(data.test), times=None)


def _drawn(count: int, most: int) -> NDArray[np.intp]:
    return np.random.default_rng(0).choice(count, min(count, most), replace=False)
