"""NumPy's names for vectors: branch-free float32 functions, good to a few units in the last place.

Library calls would take one row at a time. Where these differ from NumPy: `exp` overflows from
88.3 and never quite reaches zero, `log` takes subnormal numbers for zero, and the trigonometric
functions give NaN beyond `LARGEST_ANGLE`, where float32 has too few digits left for an angle.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from evopool_core.kernel.lanes import FLOAT, INTEGER, Lanes

LARGEST_ANGLE = 1e5

_MANTISSA_BITS = 23
_ROUNDER = 1.5 * 2**_MANTISSA_BITS  # adding it rounds to an integer, left in the lowest bits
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
    # At the upper bound the power of two is infinite, and the rest is positive.
    power_of_two, rest = _split_exponential(clip(x, -87, 88.8))
    return power_of_two * (1 + rest)


def tanh(x: Lanes) -> Lanes:
    power_of_two, rest = _split_exponential(clip(2 * x, -20, 20))
    less_one = power_of_two * rest + (power_of_two - 1)
    return less_one / (less_one + 2)


def log(x: Lanes) -> Lanes:
    """For magnitudes only."""
    root_half = math.sqrt(0.5)
    exponent = _bits(x).emit("sub", _bits(x.like(root_half))).emit("ashr", _MANTISSA_BITS)
    near_zero = _floats(_bits(x).emit("sub", exponent.emit("shl", _MANTISSA_BITS))) - 1
    ratio = _polynomial(near_zero, lambda t: np.log1p(t) / t, root_half - 1, 2 * root_half - 1, 8)
    value = near_zero * ratio + exponent.convert("sitofp", FLOAT) * _LOG_2
    value = where(x < 2.0**-126, x.like(-math.inf), value)
    return where(x < math.inf, value, x)


def power(base: Lanes, exponent: Lanes) -> Lanes:
    return exp(exponent * log(base))


def sin(x: Lanes) -> Lanes:
    rounded = x * (1 / math.pi) + _ROUNDER
    return _sine_near(x, rounded - _ROUNDER, rounded)


def cos(x: Lanes) -> Lanes:
    rounded = (x * (1 / math.pi) + 0.5) + _ROUNDER
    return _sine_near(x, (rounded - _ROUNDER) - 0.5, rounded)


def tan(x: Lanes) -> Lanes:
    return sin(x) / cos(x)


def _sine_near(x: Lanes, half_turns: Lanes, rounded: Lanes) -> Lanes:
    """Give sin(x - half_turns*pi), negated where the integer in `rounded` is odd."""
    angle = _reduce(x, half_turns, math.pi, parts=3)
    ratio = _polynomial(angle * angle, lambda t: np.sin(t**0.5) / t**0.5, 0, 2.5, 4)
    signed = _floats(_bits(angle * ratio).emit("xor", _bits(rounded).emit("shl", 31)))
    return where(abs(x) < LARGEST_ANGLE, signed, math.nan)


def _split_exponential(x: Lanes) -> tuple[Lanes, Lanes]:
    """Give 2**k and a small rest such that exp(x) = 2**k * (1 + rest)."""
    biased = _ROUNDER + 127  # float32's exponent bias
    rounded = x * (1 / _LOG_2) + biased
    small = _reduce(x, rounded - biased, _LOG_2, parts=2)
    ratio = _polynomial(small, lambda t: np.expm1(t) / t, -_LOG_2 / 2, _LOG_2 / 2, 5)
    return _floats(_bits(rounded).emit("shl", _MANTISSA_BITS)), small * ratio


def _reduce(x: Lanes, count: Lanes, period: float, parts: int) -> Lanes:
    """Give x - count*period, taking the period in parts short enough to multiply exactly."""
    for _ in range(parts - 1):
        fraction, exponent = math.frexp(period)
        leading = math.ldexp(round(fraction * 256), exponent - 8)
        x, period = x - count * leading, period - leading
    return x - count * period


def _polynomial(
    x: Lanes, function: Callable[[Any], Any], low: float, high: float, degree: int
) -> Lanes:
    """Approximate a function on an interval by interpolating it at Chebyshev's points."""
    series = np.polynomial.Chebyshev.interpolate(function, degree, (low, high))
    coefficients: Any = series.convert(kind=np.polynomial.Polynomial).coef.tolist()
    value = x.like(coefficients.pop())
    for coefficient in reversed(coefficients):
        value = value * x + coefficient
    return value


def _bits(x: Lanes) -> Lanes:
    return x.convert("bitcast", INTEGER)


def _floats(bits: Lanes) -> Lanes:
    return bits.convert("bitcast", FLOAT)
