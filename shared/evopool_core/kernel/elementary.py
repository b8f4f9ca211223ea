"""NumPy's names for vectors: branch-free float32 functions. Library calls take a row at a time.

Each is about as exact as its argument, which was rounded to float32: the error of `exp`, `sin`
and `cos` grows with the argument, by about 1e-7 of it. Where these differ from NumPy: `exp`
overflows from 88.4 and never quite reaches zero; `log` takes subnormal numbers for zero and gives
NaN for infinity; and an angle beyond `LARGEST_ANGLE`, which has too few digits left, gives NaN.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from evopool_core.kernel.lanes import FLOAT, INTEGER, Lanes

LARGEST_ANGLE = 1e5

_LARGEST_FLOAT = float(np.finfo(np.float32).max)
_MANTISSA_BITS = 23
# Adding it rounds to an integer, left in the lowest bits with float32's exponent bias on top.
_ROUNDER = 1.5 * 2**_MANTISSA_BITS + 127
_TANH_FLAT, _ERF_FLAT = 9.0, 3.9
_LOG_2 = math.log(2)


def abs(x: Lanes) -> Lanes:
    return x.intrinsic("fabs")


def sqrt(x: Lanes) -> Lanes:
    return x.intrinsic("sqrt")


def floor(x: Lanes) -> Lanes:
    return x.intrinsic("floor")


def copysign(magnitude: Lanes | float, sign: Lanes) -> Lanes:
    return sign.like(magnitude).intrinsic("copysign", sign)


def where(condition: Lanes, chosen: Lanes, otherwise: Lanes | float) -> Lanes:
    vectors = condition.vector, chosen.vector, chosen.like(otherwise).vector
    return Lanes(chosen.builder, chosen.builder.select(*vectors))


def clip(x: Lanes, low: Lanes | float, high: Lanes | float) -> Lanes:
    """NaN passes through."""
    x = where(x < low, x.like(low), x)
    return where(x > high, x.like(high), x)


def exp(x: Lanes) -> Lanes:
    """It is 2**k times 2**fraction. At the upper bound of the clip, 2**k is infinite."""
    doublings = clip(x * (1 / _LOG_2), -126, 128)
    rounded = doublings + _ROUNDER
    fraction = doublings - (rounded - _ROUNDER)
    power_of_two = _floats(_bits(rounded).emit("shl", _MANTISSA_BITS))
    return power_of_two * _polynomial(fraction, np.exp2, -0.5, 0.5, 5)


def tanh(x: Lanes) -> Lanes:
    """An odd polynomial over an even one. Beyond the clip, float32 rounds tanh to 1."""
    x = clip(x, -_TANH_FLAT, _TANH_FLAT)
    above, below = (_horner(x * x, coefficients) for coefficients in _tanh_rational())
    return x * above / below


def log(x: Lanes) -> Lanes:
    """For magnitudes only. With x = m * 2**k and m near 1, log(m) is 2*atanh((m-1)/(m+1))."""
    exponent = _bits(x).emit("sub", _bits(x.like(math.sqrt(0.5)))).emit("ashr", _MANTISSA_BITS)
    near_one = _floats(_bits(x).emit("sub", exponent.emit("shl", _MANTISSA_BITS)))
    small = (near_one - 1) / (near_one + 1)
    ratio = _polynomial(small * small, lambda t: 2 * np.arctanh(t**0.5) / t**0.5, 0, 0.0295, 2)
    value = small * ratio + (exponent.convert("sitofp", FLOAT) * _LOG_2 + 0 * x)
    return where(x < 2.0**-126, x.like(-math.inf), value)


def power(base: Lanes, exponent: Lanes) -> Lanes:
    return exp(exponent * log(base))


def sin(x: Lanes) -> Lanes:
    turn = _part_of_a_turn(x)
    return turn * _polynomial(turn * turn, lambda t: np.sin(math.tau * t**0.5) / t**0.5, 0, 0.25, 5)


def cos(x: Lanes) -> Lanes:
    turn = _part_of_a_turn(x)
    return _polynomial(turn * turn, lambda t: np.cos(math.tau * t**0.5), 0, 0.25, 6)


def tan(x: Lanes) -> Lanes:
    return sin(x) / cos(x)


def atan(x: Lanes) -> Lanes:
    """Beyond 1 it is a quarter turn less the arctangent of the reciprocal."""
    is_steep = abs(x) > 1
    ratio = where(is_steep, 1 / abs(x), abs(x))
    angle = ratio * _polynomial(ratio * ratio, lambda t: np.arctan(t**0.5) / t**0.5, 0, 1, 8)
    return copysign(where(is_steep, math.pi / 2 - angle, angle), x)


def asin(x: Lanes) -> Lanes:
    return atan(x / sqrt((1 - x) * (1 + x)))


def acos(x: Lanes) -> Lanes:
    return 2 * atan(sqrt((1 - x) / (1 + x)))


def erf(x: Lanes) -> Lanes:
    """It is the tanh of a function so smooth that a short polynomial will do."""

    def stretch(squares: Any) -> Any:
        return np.arctanh(np.vectorize(math.erf)(squares**0.5)) / squares**0.5

    x = clip(x, -_ERF_FLAT, _ERF_FLAT)
    return tanh(x * _polynomial(x * x, stretch, 0, _ERF_FLAT**2, 11))


def minimum(a: Lanes, b: Lanes) -> Lanes:
    return where(a < b, a, b) + 0 * a  # so that NaN in either passes through


def maximum(a: Lanes, b: Lanes) -> Lanes:
    return where(a > b, a, b) + 0 * a


def __getattr__(name: str) -> Callable[..., Lanes]:
    """Take any other function from C's maths library, which is several times slower."""
    if not hasattr(math, name) or name.startswith("_"):
        raise AttributeError(name)
    return lambda first, *others: first.each_through(f"{name}f", *others)


def _part_of_a_turn(angle: Lanes) -> Lanes:
    """Give it between -1/2 and 1/2."""
    turns = angle * (1 / math.tau)
    overflows_if_too_large = turns * (_LARGEST_FLOAT / LARGEST_ANGLE * math.tau)
    return turns - turns.intrinsic("rint") + 0 * overflows_if_too_large


def _polynomial(
    x: Lanes, function: Callable[[Any], Any], low: float, high: float, degree: int
) -> Lanes:
    """Approximate a function on an interval by interpolating it at Chebyshev's points."""
    series = np.polynomial.Chebyshev.interpolate(function, degree, (low, high))
    return _horner(x, series.convert(kind=np.polynomial.Polynomial).coef)


@cache
def _tanh_rational() -> tuple[Any, Any]:
    """Fit tanh(x)/x = P(x²)/Q(x²) by linear least squares, reweighted towards relative error."""
    x = _TANH_FLAT * np.sin(np.linspace(1e-3, math.pi / 2, 400))
    wanted, powers = np.tanh(x) / x, np.polynomial.polynomial.polyvander((x / _TANH_FLAT) ** 2, 4)
    below = np.eye(5)[0]
    for _ in range(10):
        weights = 1 / (wanted * (powers @ below))
        system = np.hstack([powers, -wanted[:, None] * powers[:, 1:]]) * weights[:, None]
        above, rest = np.split(np.linalg.lstsq(system, wanted * weights)[0], [5])
        below = np.array([1, *rest])
    scales = _TANH_FLAT ** (-2.0 * np.arange(5))
    return above * scales, below * scales


def _horner(x: Lanes, coefficients: Any) -> Lanes:
    value = x.like(float(coefficients[-1]))
    for coefficient in coefficients[-2::-1]:
        value = value * x + float(coefficient)
    return value


def _bits(x: Lanes) -> Lanes:
    return x.convert("bitcast", INTEGER)


def _floats(bits: Lanes) -> Lanes:
    return bits.convert("bitcast", FLOAT)
