"""SplitMix64, with its state in the search, so that a task depends on nothing but its seed."""

import math

import numpy as np

from evopool_core.kernel.compiling import compiled
from evopool_core.regression.evolution.state import Search

_STEP, _FIRST_MIX, _SECOND_MIX = np.array(
    [0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64
)
_11, _27, _30, _31 = np.array([11, 27, 30, 31], np.uint64)  # a signed shift would make floats


@compiled
def uniform(search: Search) -> float:
    """Draw from [0, 1)."""
    bits = search.random_state = search.random_state + _STEP
    bits = (bits ^ (bits >> _30)) * _FIRST_MIX
    bits = (bits ^ (bits >> _27)) * _SECOND_MIX
    return float((bits ^ (bits >> _31)) >> _11) * 2.0**-53


@compiled
def chance(search: Search, probability: float) -> bool:
    return uniform(search) < probability


@compiled
def below(search: Search, stop: int) -> int:
    return int(uniform(search) * stop)


@compiled
def random_factor(search: Search, spread: float) -> float:
    """Draw a factor between exp(-spread) and exp(spread), most often near 1."""
    return math.exp(spread * (uniform(search) - uniform(search)))


@compiled
def random_sign(search: Search) -> float:
    return 1.0 if chance(search, 0.5) else -1.0
