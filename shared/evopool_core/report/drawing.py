"""The geometry of a chart's SVG: scales, ticks and paths. `templates/charts.html` has its markup.

Paths lie in a square that the browser stretches, and labels at percentages of it. So a chart fits
any width, prints sharply and lets a finger scroll, all without a script.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from evopool_core.report.plots import Axis, Plot, Series, Values

SIDE = 1000  # of the square
MARGIN = 0.04  # of an axis, at either end
MOST_TICKS, TICK_CHARACTERS = 6, 26  # the labels along the narrowest chart have room for so many
LAYERS = 8  # one path has one opacity, so it takes several for dense dots to look darker
NARROWEST = 1e-12  # of the values: a range within it is rounding, and is drawn as one value


class Tick(NamedTuple):
    percent: float
    label: str


class Mark(NamedTuple):
    path: str
    note: str = ""


@dataclass(frozen=True)
class Scale:
    axis: Axis
    low: float  # the ends are logarithms on such an axis, and else halved, so that none overflows
    high: float

    @classmethod
    def of(cls, axis: Axis, values: Iterable[ArrayLike]) -> Self:
        along = np.concatenate([_along(axis, part) for part in (axis.includes, *values)])
        along = along[np.isfinite(along)] if np.isfinite(along).any() else np.zeros(1)
        low, high = float(along.min()), float(along.max())
        margin = MARGIN * (high - low)
        if margin <= max(NARROWEST * abs(high), 1e-300):
            margin = abs(high) / 10 if abs(high) > 1e-290 else 0.5
        return cls(axis, low - margin, high + margin)

    @np.errstate(all="ignore")
    def shares(self, values: ArrayLike) -> Values:
        """Give 0 at the low end and 1 at the high end. What lies far off is pulled in."""
        along = _along(self.axis, values) / 2
        found: Values = (along - self.low / 2) / (self.high / 2 - self.low / 2)
        return np.where(np.isfinite(along), found.clip(-20, 20), np.nan)

    def percent(self, value: float) -> float:
        return round(100 * float(np.nan_to_num(self.shares([value])[0])), 1)

    def ticks(self, characters: float = math.inf) -> list[Tick]:
        """Give as many round values as fit, if their labels may have so many characters in all."""
        for most in range(MOST_TICKS, 1, -1):
            labelled = (self._powers if self.axis.is_logarithmic else self._multiples)(most)
            if sum(len(label) + 1 for _, label in labelled) <= characters:
                break
        return [Tick(self.percent(value), label) for value, label in labelled]

    def _multiples(self, most: int) -> list[tuple[float, str]]:
        least = max((self.high / most - self.low / most) * 2, float(self.axis.is_whole))
        power = math.floor(math.log10(least))
        factor = next(factor for factor in (1, 2, 5, 10) if factor * 10.0**power >= least)
        step, power = factor * 10.0**power, power + (factor == 10)
        counts = range(math.ceil(self.low / step * 2), math.floor(self.high / step * 2) + 1)
        values = [value for count in counts if math.isfinite(value := count * step)]
        if power >= -4 and max(map(abs, values), default=0) < 1e6:
            return [(value, _signed(f"{value:,.{max(-power, 0)}f}")) for value in values]
        return [(value, _scientific(value, power)) for value in values]

    def _powers(self, most: int) -> list[tuple[float, str]]:
        powers = range(math.floor(self.low), min(math.ceil(self.high), 307) + 1)
        for factors in ((1, 2, 5), (1, 3), (1,)):
            pairs = [(factor, power) for power in powers for factor in factors]
            pairs = [(f, p) for f, p in pairs if self.low <= math.log10(f) + p <= self.high]
            if len(pairs) <= most:
                break
        return [
            (f * 10.0**p, f"{f * 10.0**p:,g}" if -4 < p < 6 else _signed(f"{f}e{p}"))
            for f, p in pairs[:: math.ceil(len(pairs) / most) or 1]
        ]


@dataclass(frozen=True)
class Drawing:
    plot: Plot
    x: Scale
    y: Scale

    @classmethod
    def of(cls, plot: Plot) -> Self:
        ranging = [series for series in plot.series if series.sets_range]
        x, y = ([getattr(series, side) for series in ranging] for side in "xy")
        return cls(plot, Scale.of(plot.x, x), Scale.of(plot.y, y))

    def marks(self, series: Series) -> list[Mark]:
        x, y = self.x.shares(series.x), self.y.shares(series.y)
        is_drawn = (np.isfinite(x) & np.isfinite(y)).tolist()
        if series.shape == "dots":
            x, y = x.clip(0, 1), y.clip(0, 1)
        points = [f"{a * SIDE:.0f} {(1 - b) * SIDE:.0f}" for a, b in zip(x, y, strict=True)]
        if series.shape == "rug":
            return [Mark("".join(f"M{a * SIDE:.0f} {SIDE}v-35" for a in x[np.isfinite(x)]))]
        if series.shape not in ("dots", "halo"):
            return [Mark("".join(_line(x, y, is_drawn, in_steps=series.shape == "steps")))]
        dots = [f"M{point}h.01" * shown for point, shown in zip(points, is_drawn, strict=True)]
        if series.notes:
            return [Mark(dot, note) for dot, note in zip(dots, series.notes, strict=True) if dot]
        return [Mark("".join(dots[layer::LAYERS])) for layer in range(min(LAYERS, len(dots)))]

    def strips(self) -> list[tuple[int, str, int, int]]:
        """Give each pick with its note, and the start and width of the strip that is nearest it."""
        if not (picks := self.plot.picks):
            return []
        shares = self.x.shares([value for value, _ in picks])
        edges = [0, *(round(SIDE * (a + b) / 2) for a, b in pairwise(shares)), SIDE]
        return [(*pick, a, b - a) for pick, (a, b) in zip(picks, pairwise(edges), strict=True)]


@np.errstate(all="ignore")
def _along(axis: Axis, values: ArrayLike) -> Values:
    given = np.asarray(values, float).ravel()
    along: Values = np.log10(given) if axis.is_logarithmic else given / 2
    return along


def _line(x: Values, y: Values, is_drawn: Sequence[bool], *, in_steps: bool) -> Iterator[str]:
    for place, (across, down) in enumerate(zip(SIDE * x, SIDE * (1 - y), strict=True)):
        if not is_drawn[place]:
            continue
        if not (place and is_drawn[place - 1]):
            yield f"M{across:.0f} {down:.1f}"
        else:
            yield f"H{across:.0f}V{down:.0f}" if in_steps else f"L{across:.0f} {down:.1f}"


def _scientific(value: float, last_power: int) -> str:
    if not value:
        return "0"
    decimals = max(math.floor(math.log10(abs(value)) + 1e-9) - last_power, 0)
    digits, _, power = f"{value:.{decimals}e}".partition("e")
    return _signed(f"{digits}e{int(power)}")


def _signed(text: str) -> str:
    return text.replace("-", "\N{MINUS SIGN}")
