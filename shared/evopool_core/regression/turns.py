"""Several searches as one problem for the pool."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from msgspec import msgpack, structs

from evopool_core.pool.problem import Problem, StopReason
from evopool_core.pool.tasks import Result, Task
from evopool_core.regression.search.progress import FormulaProgress
from evopool_core.regression.selection.selected import ScoredFront


class FormulaSearch(Problem[ScoredFront], Protocol):
    def progress(self, evaluations: int) -> FormulaProgress: ...

    def settings_in_force(self) -> dict[str, Any]: ...


Search = TypeVar("Search", bound=FormulaSearch)


class Turns(Generic[Search]):
    """A task's slot tells whose it is, and each search sees only its own numbers and slots.

    The first search's parts, species and progress go by the names of a run with no other.
    """

    _label: ClassVar[str]  # begins the names of the other parts

    def __init__(self, searches: Sequence[Search]) -> None:
        self._searches = searches
        self._turns = [0] * len(searches)  # how many tasks each has been given

    @property
    def ending(self) -> StopReason | None:
        endings = {search.ending for search in self._searches}
        return None if None in endings else "exact" if endings == {"exact"} else "exhausted"

    def merge(self, task: Task, result: Result) -> None:
        place, own = self._owned(task)
        self._searches[place].merge(own, result)

    def abandon(self, task: Task) -> None:
        place, own = self._owned(task)
        self._searches[place].abandon(own)

    def progress(self, evaluations: int) -> FormulaProgress:
        return self._searches[0].progress(evaluations)

    def report_seconds(self) -> float:
        return sum(search.report_seconds() for search in self._searches)

    def settings_in_force(self) -> dict[str, Any]:
        return self._searches[0].settings_in_force()

    def parts(self, *, changed_only: bool) -> dict[str, bytes]:
        return {f"{self._label}/turns": msgpack.encode(self._turns)} | {
            self._prefix(place) + name: part
            for place, search in enumerate(self._searches)
            for name, part in search.parts(changed_only=changed_only).items()
        }

    def restore(self, parts: Mapping[str, bytes]) -> None:
        self._turns = msgpack.decode(parts[f"{self._label}/turns"], type=list[int])
        for place, search in enumerate(self._searches):
            prefix = self._prefix(place)
            own = (name for name in parts if name.startswith(prefix))
            search.restore({name.removeprefix(prefix): parts[name] for name in own})

    def _waiting(self) -> list[int]:
        """Give the places of the searches that go on, the one with the fewest turns first."""
        unsolved = (place for place, search in enumerate(self._searches) if not search.ending)
        return sorted(unsolved, key=self._turns.__getitem__)

    def _turn(self, place: int, number: int, available: int) -> Task | None:
        task = self._searches[place].plan(self._turns[place], available)
        if task is None:
            return None
        self._turns[place] += 1
        return structs.replace(task, number=number, slot=task.slot * len(self._searches) + place)

    def _owned(self, task: Task) -> tuple[int, Task]:
        slot, place = divmod(task.slot, len(self._searches))
        return place, structs.replace(task, slot=slot)

    def _prefix(self, place: int) -> str:
        return f"{self._label}/{place}/" if place else ""
