"""The objectives that a worker's operator has named. It runs no other."""

from collections.abc import Sequence
from typing import Self

from evopool_core.errors import InputError
from evopool_core.kinds.registry import KINDS
from evopool_core.minimising.command import Command
from evopool_core.minimising.objective import Objective, Reference
from evopool_core.minimising.workers import STANDARD_ERROR, Processes
from evopool_core.pool.problem import Evolver


class Offers:
    def __init__(self, names: Sequence[str], commands: Sequence[str] = ()) -> None:
        """Load each objective, or raise `InputError`."""
        self._processes: dict[str, Processes] = {}
        offered: list[Reference | Command] = [
            *map(Reference.parse, names),
            *map(Command.parse, commands),
        ]
        for reference in dict.fromkeys(offered):
            if reference.name in self._processes:
                raise InputError(f"two objectives are named {reference.name}; rename one's file")
            self._processes[reference.name] = Processes(Objective(reference), STANDARD_ERROR)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for processes in self._processes.values():
            processes.close()

    @property
    def versions(self) -> dict[str, str]:
        return {name: processes.version for name, processes in self._processes.items()}

    def evolver(self, kind: str, data: bytes) -> Evolver:
        return KINDS[kind].evolver(data, self._processes)
