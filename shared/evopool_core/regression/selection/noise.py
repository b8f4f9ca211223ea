"""Infers the noise from a formula's residuals: how its size varies, and which rows are wild."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from evopool_core.regression import tuning
from evopool_core.regression.data.observations import Rows
from evopool_core.regression.loss import POISSON, RELATIVE, ROBUST, SQUARED, Loss
from evopool_core.regression.selection.wild_rows import is_feature, isolated_rows
from evopool_core.tables.table import counted

Values = NDArray[np.float64]
Flags = NDArray[np.bool_]
LARGEST_ERROR = 1e100  # in medians: its square is still finite
MEDIAN_TO_SPREAD = 1.4826  # of a normal distribution's magnitudes


@dataclass(frozen=True)
class Noise:
    loss: Loss = SQUARED
    floor: float = 0.0  # below this magnitude the noise shrinks no further
    scale: float = 0.0
    wild_above: float = math.inf  # for the root of a row's deviance
    surprise: float = 0.0  # the negative log-likelihood of a row, but for a constant

    def is_wild(self, rows: Rows, predicted: Values) -> Flags:
        if self.wild_above == math.inf:
            return np.zeros(len(predicted), np.bool_)
        misses = rows.weighted(self.loss.misses(rows.target, predicted, self.floor))
        return ~(misses <= self.wild_above)

    def row_factors(self, rows: Rows, predicted: Values) -> Values:
        """Give what multiplies each residual: 0 on a wild row, and at most 1."""
        values = np.where(np.isfinite(predicted), predicted, rows.target)
        sizes = self.loss.noise_size(values, self.floor)
        factors = np.minimum(sizes.max() / sizes, tuning.WEIGHT_RANGE)
        return np.where(self.is_wild(rows, predicted), 0.0, factors / factors.max())

    def sentence(self, wild_rows: int, is_inferred: bool) -> str:
        done = f"{self.loss.minimised} were minimised"
        if wild_rows:
            done += f", with {counted(wild_rows, 'wild row')} set aside"
        if not is_inferred:
            return f"The noise was not inferred, and {done.removeprefix('their ')}."
        percent = float(f"{100 * self.scale:.2g}")
        return f"{self.loss.finding.format(percent=f'{percent:g}')}, so {done}."


class NoiseFitter:
    """Fits the loss `wanted`. For "auto", any other than squared must be clearly likelier."""

    def __init__(self, rows: Rows, wanted: Loss | None, evidence: float) -> None:
        self._rows, self._wanted = rows, wanted
        self._charge = tuning.CLEAR_GAIN + tuning.CLEAR_EVIDENCE / evidence
        self._is_count = bool(np.all((rows.target >= 0) & (rows.target % 1 == 0)))
        self._resolution, self.is_isolated = _resolution(rows.target), isolated_rows(rows.inputs)
        magnitudes = np.abs(rows.target[rows.target != 0]) if rows.target.any() else np.ones(1)
        floors = np.quantile(magnitudes, tuning.FLOOR_QUANTILES, method="lower") / 4
        self._floors = floors.clip(np.quantile(magnitudes, 0.9) / tuning.WEIGHT_RANGE)

    @np.errstate(all="ignore")
    def likeliest(self, predicted: Values, incumbent: Loss) -> Noise:
        if loss := self._wanted:
            fits = self._fits(loss, predicted, 2, loss.sets_aside)
            return min((noise for noise, _ in fits), key=lambda noise: noise.surprise)
        best = Noise(surprise=math.inf)
        for loss in (SQUARED, RELATIVE, POISSON)[: 2 + self._is_count]:
            for noise, is_wild in self._fits(loss, predicted, len(self._floors), True):
                own = ROBUST if loss is SQUARED and is_wild.any() else loss
                is_wild = is_wild & ~self.is_isolated
                # The formula was fitted under the incumbent, and a change costs the search time.
                charge = self._charge * (tuning.INCUMBENT_SHARE if own is incumbent else 1.0)
                surprise = noise.surprise + charge * (int(is_wild.any()) + (loss is not SQUARED))
                is_possible = loss is SQUARED or noise.scale < tuning.MOST_DISPERSION
                is_better = is_possible and surprise < best.surprise
                if is_better and not is_feature(is_wild, self._rows, predicted):
                    best = replace(noise, loss=own, surprise=surprise)
        return best

    def _fits(
        self, loss: Loss, predicted: Values, floor_count: int, sets_aside: bool
    ) -> Iterator[tuple[Noise, Flags]]:
        """Yield the likeliest noise with no wild rows, and then with some, if there are any."""
        target, count = self._rows.target, len(predicted)
        floors = self._floors[: 1 if loss.is_uniform else floor_count]
        # The extended quasi-likelihood. A measured 0 says nothing of the size of its noise.
        sizes = loss.noise_size(np.where(target, target, predicted), floors[:, None])
        errors = self._rows.weighted(loss.misses(target, predicted, floors[:, None]))
        errors = np.maximum(errors, self._resolution / sizes)
        unit = np.partition(errors, count // 2)[:, count // 2]
        squares = np.square((errors / unit[:, None]).clip(max=LARGEST_ERROR))
        size_length = np.log(sizes).mean(axis=1) + np.log(unit)
        for limit in (np.full(len(unit), np.inf), _wild_limit(squares))[: 1 + sets_aside]:
            is_wild = squares > limit[:, None]
            variance = _tame_mean(squares, is_wild)
            # A wild row is told by its place and its own size. An isolated one is no surprise.
            is_told = is_wild & ~self.is_isolated
            told, wild = is_told.sum(axis=1), is_wild.sum(axis=1)
            surprise = np.log(np.where(is_told, squares, variance[:, None])).mean(axis=1) / 2
            surprise += told * (np.log(count / told.clip(1)) + tuning.WILD_ROW_LENGTH) / count
            surprise += size_length
            if limit[0] < np.inf:
                surprise[(wild == 0) | (wild > tuning.MOST_WILD_SHARE * count)] = np.inf
            best = int(np.argmin(np.nan_to_num(surprise, nan=np.inf, neginf=np.inf)))
            if limit[0] == np.inf or surprise[best] < np.inf:
                scale, above = unit[best] * np.sqrt([variance[best], limit[best]])
                yield Noise(loss, floors[best], scale, above, surprise[best]), is_wild[best]


def _wild_limit(squares: Values) -> Values:
    """The squares' median is 1."""
    is_wild = squares > (tuning.WILD_SPREADS * MEDIAN_TO_SPREAD) ** 2
    return tuning.WILD_SPREADS**2 * _tame_mean(squares, is_wild)


def _tame_mean(squares: Values, is_wild: Flags) -> Values:
    mean: Values = np.where(is_wild, 0, squares).sum(axis=1) / (~is_wild).sum(axis=1)
    return mean


def _resolution(target: Values) -> Values:
    """Rounded values, such as 0 and 1, can be hit exactly without the noise being small."""
    gaps = np.diff(np.unique(target))
    step = gaps.min() / 4 if 0 < len(gaps) < len(target) / 2 else 1e-300
    return np.maximum(tuning.EXACT_ERROR * np.abs(target), step)
