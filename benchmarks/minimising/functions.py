"""f1 to f13 of Yao, Liu and Lin (1999) in 30 dimensions, for one point a row."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

DIMENSIONS = 30
INDEX = np.arange(1, DIMENSIONS + 1)


class Function(NamedTuple):
    values: Callable
    bound: float
    target: float
    # Mean evaluations, in thousands, as Zhang, Huang and Hu (2019) print them.
    paper_code: float
    paper_cbs_code: float
    noise: float = 0.0


def rosenbrock(x):
    return (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (x[:, :-1] - 1) ** 2).sum(1)


def schwefel(x):
    return 418.9828872724338 * DIMENSIONS - (x * np.sin(np.sqrt(abs(x)))).sum(1)


def rastrigin(x):
    return (x**2 - 10 * np.cos(2 * np.pi * x) + 10).sum(1)


def ackley(x):
    bowl, ripples = np.sqrt((x**2).mean(1)), np.cos(2 * np.pi * x).mean(1)
    return -20 * np.exp(-0.2 * bowl) - np.exp(ripples) + 20 + np.e


def griewank(x):
    return (x**2).sum(1) / 4000 - np.cos(x / np.sqrt(INDEX)).prod(1) + 1


def penalty(x, beyond):
    return 100 * (np.maximum(abs(x) - beyond, 0) ** 4).sum(1)


def first_penalised(x):
    y = 1 + (x + 1) / 4
    waves = 10 * np.sin(np.pi * y) ** 2
    chain = ((y[:, :-1] - 1) ** 2 * (1 + waves[:, 1:])).sum(1)
    return np.pi / DIMENSIONS * (waves[:, 0] + chain + (y[:, -1] - 1) ** 2) + penalty(x, 10)


def second_penalised(x):
    waves = np.sin(3 * np.pi * x) ** 2
    chain = ((x[:, :-1] - 1) ** 2 * (1 + waves[:, 1:])).sum(1)
    last = (x[:, -1] - 1) ** 2 * (1 + np.sin(2 * np.pi * x[:, -1]) ** 2)
    return 0.1 * (waves[:, 0] + chain + last) + penalty(x, 5)


FUNCTIONS = {
    "f1": Function(lambda x: (x**2).sum(1), 100, 1e-60, 274, 104),
    "f2": Function(lambda x: abs(x).sum(1) + abs(x).prod(1), 10, 1e-30, 263, 99.8),
    "f3": Function(lambda x: (x.cumsum(1) ** 2).sum(1), 100, 1.5e-15, 300, 280),
    "f4": Function(lambda x: abs(x).max(1), 100, 1e-15, 300, 127),
    "f5": Function(rosenbrock, 30, 15, 109, 267),
    "f6": Function(lambda x: (np.floor(x + 0.5) ** 2).sum(1), 100, 0, 21, 10.4),
    "f7": Function(lambda x: (INDEX * (x * x) ** 2).sum(1), 1.28, 1e-2, 87.7, 26.4, noise=1.0),
    "f8": Function(schwefel, 500, 20, 48.2, 75.1),
    "f9": Function(rastrigin, 5.12, 0, 180, 57.6),
    "f10": Function(ackley, 32, 1e-10, 98.5, 37.2),
    "f11": Function(griewank, 600, 1e-3, 39.8, 13.8),
    "f12": Function(first_penalised, 50, 1e-2, 22.6, 7.85),
    "f13": Function(second_penalised, 50, 1e-30, 144, 54.7),
}
