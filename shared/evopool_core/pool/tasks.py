"""What travels between the driver and whoever does the work."""

import msgspec
import numpy as np


class Task(msgspec.Struct, frozen=True):
    """A piece of work. It is pure: the same task on the same data gives the same result."""

    number: int
    slot: int = msgspec.field(name="species")  # which part of the problem's state it works on
    allowance: int  # the evaluations reserved for it
    payload: bytes


class Result(msgspec.Struct, frozen=True):
    """What came of a task. Only the problem understands the payload."""

    number: int
    spent: int
    payload: bytes


class StopFlag:
    """Asks running tasks to return what they have. Compiled code reads `cell` directly."""

    def __init__(self) -> None:
        self.cell = np.zeros(1, np.uint8)

    def set(self) -> None:
        self.cell[0] = 1

    def is_set(self) -> bool:
        return bool(self.cell[0])
