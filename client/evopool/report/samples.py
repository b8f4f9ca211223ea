"""The rows that charts show: few enough to draw, with only the inputs that the front uses."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from evopool_core.formula.expression import columns_used
from evopool_core.regression.data.observations import Observations
from evopool_core.regression.model import Model

MOST_POINTS = 1500  # of one sample

Values = NDArray[np.float64]


@dataclass(frozen=True)
class Sample:
    label: str
    columns: dict[int, Values]  # by their places among the model's inputs
    target: Values
    drawn_from: int  # how many rows there were
    further: Values | None = None  # the other targets, as `[row, target]`

    @classmethod
    def of(
        cls,
        label: str,
        columns: Mapping[int, Values],
        target: Values,
        further: Values | None = None,
    ) -> Self:
        """Copy some rows, in random order, so that any first few are a sample too."""
        count = len(target)
        rows = np.random.default_rng(0).choice(count, min(count, MOST_POINTS), replace=False)
        taken = {place: values[rows] for place, values in columns.items()}
        return cls(label, taken, target[rows], count, None if further is None else further[rows])

    def for_output(self, output: int) -> Self:
        if not output or self.further is None:
            return self
        return replace(self, target=self.further[:, output - 1])


def samples_of_fit(model: Model, data: Observations) -> list[Sample]:
    formulas = (expression for output in model.outputs for expression in output.expressions)
    used = {place for expression in formulas for place in columns_used(expression)}
    return [
        Sample.of(
            label, {place: rows.inputs[:, place] for place in used}, rows.target, rows.further
        )
        for label, rows in (("train", data.train), ("test", data.test))
        if rows
    ]
