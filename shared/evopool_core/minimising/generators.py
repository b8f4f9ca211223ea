"""Finds out whether copies of an objective draw the same random numbers.

A generator is copied with its state, whether it is pickled, forked or seeded on import. So each
process names the generators that its first call has moved, by the state that they had before.
Two processes that name the same state repeat each other.
"""

import gc
import pickle
import random
import zlib
from typing import Any

import numpy as np

MOST_NAMED = 8  # by one process


class GeneratorWatch:
    """Watches all of this process's generators, since an objective can keep one anywhere."""

    def __init__(self) -> None:
        generators = filter(_is_generator, gc.get_objects())
        self._before = [(each, _state(each)) for each in generators]

    def used(self) -> tuple[int, ...]:
        return tuple(state for each, state in self._before if _state(each) != state)[:MOST_NAMED]


def _is_generator(thing: object) -> bool:
    kind = type(thing)  # `isinstance` would wake every lazy proxy
    return kind is random.Random or issubclass(kind, np.random.BitGenerator)


def _state(generator: Any) -> int:
    state = generator.getstate() if isinstance(generator, random.Random) else generator.state
    return zlib.crc32(pickle.dumps(state))
