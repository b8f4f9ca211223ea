"""Composite differential evolution (Wang, Cai and Zhang, 2011), with or without a screen."""

import msgspec
import numpy as np
from numpy.random import Generator

from evopool_core.vector.domain.box import Array
from evopool_core.vector.method import Setting

POPULATION_SIZE = 30
TRIALS = 3  # for each member: one from each strategy
CONTROLS = np.array([(1.0, 0.1), (1.0, 0.9), (0.8, 0.2)])  # pairs of F and CR
DONORS = 5  # the most other members that a strategy draws on


class CoDE(msgspec.Struct, tag="code"):
    population: Array | None = None
    values: Array | None = None
    trials: Array | None = None  # by strategy, then by member
    evaluated: Array | None = None  # 1 for each trial that was proposed, else 0

    def propose(self, setting: Setting) -> Array:
        if self.population is None:
            self.population = setting.first_positions(POPULATION_SIZE)
            return self.population
        self.trials = setting.box.reflect(_trials(self.population, setting.random))
        accepted = _accepted(self.population, self.trials, setting)
        self.evaluated = accepted.astype(float)
        proposed: Array = self.trials[accepted]
        return proposed

    def learn(self, values: Array, setting: Setting) -> None:
        values = np.where(np.isnan(values), np.inf, values)
        if self.trials is None:
            self.values = values
            return
        assert self.population is not None and self.values is not None
        assert self.evaluated is not None
        trial_values = np.full(self.evaluated.shape, np.nan)
        trial_values[self.evaluated > 0] = values
        best = trial_values.argsort(axis=0, kind="stable")[0], np.arange(POPULATION_SIZE)
        wins = trial_values[best] <= self.values
        self.population = np.where(wins[:, None], self.trials[best], self.population)
        self.values = np.where(wins, trial_values[best], self.values)


def _trials(population: Array, random: Generator) -> Array:
    shape = (TRIALS, len(population))
    scale, rate = np.moveaxis(CONTROLS[random.integers(len(CONTROLS), size=shape)], -1, 0)
    scale, uniform = scale[..., None], random.random((*shape, 1))
    size = len(population)
    one, two = (
        population[_distinct_others(size, random)],
        population[_distinct_others(size, random)],
    )
    # Its authors draw these with replacement, and with distinct ones CoDE is half as fast.
    any_three = population[random.integers(size, size=(3, size))]
    rand_1 = one[0] + scale[0] * (one[1] - one[2])
    rand_2 = two[0] + uniform[1] * (two[1] - two[2]) + scale[1] * (two[3] - two[4])
    pulled = population + uniform[2] * (any_three[0] - population)
    current_to_rand = pulled + scale[2] * (any_three[1] - any_three[2])
    return np.stack(
        [
            _binomial_crossover(population, rand_1, rate[0], random),
            _binomial_crossover(population, rand_2, rate[1], random),
            current_to_rand,
        ]
    )


def _distinct_others(size: int, random: Generator) -> np.ndarray:
    """Give a column of indices for each member."""
    others = random.random((size, size - 1)).argsort()[:, :DONORS].T
    indices: np.ndarray = others + (others >= np.arange(size))
    return indices


def _binomial_crossover(parents: Array, mutants: Array, rate: Array, random: Generator) -> Array:
    from_mutant = random.random(parents.shape) < rate[:, None]
    size, dimensions = parents.shape
    from_mutant[np.arange(size), random.integers(dimensions, size=size)] = True
    return np.where(from_mutant, mutants, parents)


def _accepted(population: Array, trials: Array, setting: Setting) -> np.ndarray:
    """A member whose trials are all rejected keeps the top-scored one, or the search stalls."""
    if setting.screen is None:
        return np.ones(trials.shape[:2], bool)
    # Differences in widths of the box, so that no parameter's unit outweighs another's.
    members, candidates = (
        (each - population[0]) / setting.box.width for each in (population, trials)
    )
    scores = setting.screen(members, np.concatenate(candidates)).reshape(trials.shape[:2])
    accepted = scores >= 0
    accepted[scores.argmax(axis=0), np.arange(len(population))] = True
    return accepted
