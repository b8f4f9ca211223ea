"""A chart as plain data. `drawing` makes SVG of it, and `plot()` a plotly figure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Values = NDArray[np.float64]
Shape = Literal["line", "steps", "guide", "area", "dots", "halo", "rug"]

PALETTE_SIZE = 8
# An axis is logarithmic if its values' ratio is between these. Beyond, the least is as good as 0.
LOGARITHMIC_RATIOS = (30, 1e30)


@dataclass(frozen=True)
class Axis:
    title: str
    is_logarithmic: bool = False
    includes: tuple[float, ...] = ()  # values that it reaches, whatever the series hold
    is_whole: bool = False  # only whole numbers get a tick

    @classmethod
    def suiting(cls, title: str, values: ArrayLike, includes: tuple[float, ...] = ()) -> Self:
        finite = (given := np.asarray(values, float))[np.isfinite(given)]
        least, most = LOGARITHMIC_RATIOS
        if len(finite) and 0 < finite.max() / most < finite.min() < finite.max() / least:
            return cls(title, is_logarithmic=True)
        return cls(title, includes=includes)


@dataclass(frozen=True)
class Series:
    """A point that is NaN or None is left out, and breaks a line."""

    shape: Shape
    x: ArrayLike
    y: ArrayLike
    name: str = ""  # in the legend
    tone: str = "train"  # a class of the style sheet, which gives the colour
    notes: Sequence[str] = ()  # one for each point, to be shown on pointing at it
    sets_range: bool = True


@dataclass(frozen=True)
class Plot:
    title: str
    series: Sequence[Series]
    x: Axis
    y: Axis
    picks: Sequence[tuple[int, str]] = ()  # rising values of x that can be clicked, with notes


@dataclass(frozen=True)
class Bars:
    title: str
    labels: Sequence[str]
    low: Values
    middle: Values
    high: Values
    axis: Axis


@dataclass(frozen=True)
class Confusion:
    title: str
    labels: Sequence[str]
    counts: list[list[int]]  # as `[actual][predicted]`


Chart = Plot | Bars | Confusion


def palette(number: int) -> str:
    return f"hue-{number % PALETTE_SIZE}"


def band(steps: Values, low: Values, high: Values) -> tuple[Values, Values]:
    """Give the outline of the area between two lines, as the steps and the values along it."""
    kept = np.isfinite(low) & np.isfinite(high)
    return np.append(steps[kept], steps[kept][::-1]), np.append(low[kept], high[kept][::-1])
