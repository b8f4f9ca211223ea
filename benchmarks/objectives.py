"""The objectives of costly_calls.py, apart so that a process loads nothing else for them."""

import time


def cheap(x):
    offset = x - 1.234
    return offset @ offset


def slow(x):
    time.sleep(0.2)
    return cheap(x)


def slow_valley(x):
    """Rosenbrock's function."""
    time.sleep(0.2)
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()
