"""The rows that the search sees: shuffled, scaled to about 1, and in float32."""

import math
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from evopool_core.formula.bounds import Box
from evopool_core.regression import tuning
from evopool_core.regression.data.observations import Rows, root_mean_square, spread

MOST_SAMPLE_ROWS = 2**17
MOST_SAMPLE_CELLS = 2**24
FAR_FROM_ZERO = 30  # spreads: such a column is shifted, since to float32 it is nearly constant
BOX_MARGIN = 0.1  # of a column's range: new rows fall a little outside the training rows' box


class TableScaling(msgspec.Struct, frozen=True):
    """The search's column `k` is `(inputs[:, columns[k]] - shifts[k]) / scales[k]`."""

    columns: list[int]  # constant columns are left out
    shifts: list[float]
    scales: list[float]
    target_shift: float
    target_scale: float
    box: list[
        tuple[float, float]
    ]  # of every input, in the user's units, with its margin and domain
    ranges: list[tuple[float, float]]  # the same in the training rows
    weighted_spread: float | None = None  # the target's, if the rows have weights
    # Of a form's constants and holes, whose columns follow the inputs.
    form_scales: list[float] = []
    # With units, the inputs are groups, and a formula over them goes in the frame's braces.
    groups: list[str] = []
    frame: str = "{}"

    @property
    def error_scale(self) -> float:
        """What an error of 1 in the search is in the target's units."""
        return self.weighted_spread or self.target_scale


class SearchData(
    msgspec.Struct, frozen=True, rename={"root_weights": "emphasis", "statistics": "facts"}
):
    """What workers get. The arrays are little-endian float32."""

    table_rows: int  # one evaluation is a pass over so many rows
    inputs: bytes  # column after column
    target: bytes
    root_weights: bytes  # what each row's error is multiplied by
    statistics: bytes  # of each column: scale, low, high, spread, and its shift's nodes in print
    further: tuple[tuple[bytes, bytes], ...] = ()  # the target and root weights of other outputs
    folds: tuple[bytes, ...] = ()  # the same again, for each fold of a cross-validation


def draw_sample(train: Rows, bounded: bool) -> Rows:
    """Shuffle, so that the first so many rows are always a fair sample."""
    return train.take(sample_places(len(train.target), train.inputs.shape[1], bounded=bounded))


def sample_places(rows: int, columns: int, *, bounded: bool) -> NDArray[np.intp]:
    most = max(min(MOST_SAMPLE_ROWS, MOST_SAMPLE_CELLS // columns), 1024) if bounded else rows
    return np.random.default_rng(0).choice(rows, min(rows, most), replace=False)


def choose_scaling(train: Rows, sample: Rows, scaled: bool, domain: Box = ()) -> TableScaling:
    lows, highs = train.inputs.min(axis=0).tolist(), train.inputs.max(axis=0).tolist()
    ranges = list(zip(lows, highs, strict=True))
    box = [_with_margin(low, high) for low, high in ranges]
    for index, (low, high) in enumerate(domain):
        box[index] = min(low, box[index][0]), max(high, box[index][1])
    spreads = [spread(column) for column in sample.inputs.T]
    columns = [index for index, width in enumerate(spreads) if width > 0]
    if not scaled:
        return TableScaling(
            columns, [0.0] * len(columns), [1.0] * len(columns), 0.0, 1.0, box, ranges
        )
    shifts, scales = [], []
    for index in columns:
        values, mean = sample.inputs[:, index], float(sample.inputs[:, index].mean())
        is_far = abs(mean) > FAR_FROM_ZERO * spreads[index]
        shifts.append(round(mean, -math.floor(math.log10(spreads[index]))) if is_far else 0.0)
        scales.append(root_mean_square(values - shifts[-1]))
    if sample.is_logistic:
        return TableScaling(columns, shifts, scales, 0.0, 1.0, box, ranges)
    # A shift by the mean would leave float32 no digits for the small values of a wide target.
    shift = float(np.clip(0, sample.target.min(), sample.target.max()))
    sample = replace(sample, target=_without_sentinels(sample.target))
    weighted = None if sample.weights is None else sample.spread
    return TableScaling(
        columns, shifts, scales, shift, spread(sample.target) or 1.0, box, ranges, weighted
    )


def search_data(sample: Rows, scaling: TableScaling, table_rows: int) -> SearchData:
    shifts, scales = np.array(scaling.shifts)[:, None], np.array(scaling.scales)[:, None]
    inputs = (sample.inputs.T[scaling.columns] - shifts) / scales
    box = (np.array(scaling.box)[scaling.columns] - shifts) / scales
    spreads = np.array([spread(column) for column in inputs])
    statistics = np.column_stack([scales, box, spreads, 2 * (shifts != 0)])
    target = (_without_sentinels(sample.target) - scaling.target_shift) / scaling.target_scale
    root_weights = sample.weighted(np.full(len(target), scaling.target_scale / scaling.error_scale))
    root_weights = root_weights.clip(max=tuning.WEIGHT_RANGE)
    arrays: list[Any] = list(map(_as_float32, (inputs, target, root_weights, statistics)))
    return SearchData(table_rows, *arrays)


def _without_sentinels(target: NDArray[np.float64]) -> NDArray[np.float64]:
    """Beside a fill value such as 1e36, float32 could not hold the other rows. It stays wild."""
    largest = np.sort(np.abs(target))[int((1 - tuning.MOST_WILD_SHARE) * len(target)) - 1 :]
    below_gaps = largest[:-1][
        (largest[1:] / tuning.SENTINEL_GAP > largest[:-1]) & (largest[:-1] > 0)
    ]
    limit = tuning.SENTINEL_GAP * below_gaps[0] if len(below_gaps) else math.inf
    return target.clip(-limit, limit)


def _as_float32(values: NDArray[Any]) -> bytes:
    with np.errstate(over="ignore"):  # unscaled columns may overflow; formulas then avoid them
        return values.astype("<f4").tobytes()


def _with_margin(low: float, high: float) -> tuple[float, float]:
    """A column that keeps to one side of zero is taken to stay there."""
    margin = BOX_MARGIN * (high - low)
    return (
        max(low - margin, low / 2) if low >= 0 else low - margin,
        min(high + margin, high / 2) if high <= 0 else high + margin,
    )
