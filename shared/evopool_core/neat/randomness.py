"""SplitMix64, with its state in the population, so that a task depends on nothing but its seed."""

import math

import numpy as np

from evopool_core.kernel.compiling import compiled
from evopool_core.neat.population import Population

_STEP, _FIRST_MIX, _SECOND_MIX = np.array(
    [0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64
)
_11, _27, _30, _31 = np.array([11, 27, 30, 31], np.uint64)  # a signed shift would make floats


@compiled
def uniform(population: Population) -> float:
    """Draw from [0, 1)."""
    bits = population.random_state = population.random_state + _STEP
    bits = (bits ^ (bits >> _30)) * _FIRST_MIX
    bits = (bits ^ (bits >> _27)) * _SECOND_MIX
    return float((bits ^ (bits >> _31)) >> _11) * 2.0**-53


@compiled
def chance(population: Population, probability: float) -> bool:
    return uniform(population) < probability


@compiled
def below(population: Population, stop: int) -> int:
    return int(uniform(population) * stop)


@compiled
def random_factor(population: Population, spread: float) -> float:
    """Draw a factor between exp(-spread) and exp(spread), most often near 1."""
    return math.exp(spread * (uniform(population) - uniform(population)))


@compiled
def random_sign(population: Population) -> float:
    return 1.0 if chance(population, 0.5) else -1.0
