"""The `evolve` step: unpacks a task for the compiled search, and packs what that leaves."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec import msgpack, structs
from numpy.typing import NDArray

from evopool_core.kernel.compiling import load_or_compile
from evopool_core.kernel.records import layout
from evopool_core.kernel.trees import NOWHERE, UNSCORED, Tree
from evopool_core.kernel.workspace import attach, lay_out_table, new_scratch
from evopool_core.pool.tasks import Result, StopFlag, Task
from evopool_core.regression.data.scaling import SearchData
from evopool_core.regression.evolution.state import FRONT_SIZES, Search
from evopool_core.regression.evolution.task import run_task
from evopool_core.regression.search.packed import pack, unpack
from evopool_core.regression.search.species import Assignment, Harvest, Scout


def compile_search(on_compile: Callable[[], None] = lambda: None) -> None:
    """Load the compiled search. If it has to be compiled first, call `on_compile` before that."""
    load_or_compile(run_task, on_compile)


class _ThreadMemory(threading.local):
    """Memory that a thread reuses. Most is never touched, and no task reads what another left."""

    def __init__(self) -> None:
        self.searches = np.zeros(1, layout(Search))
        self.scratch = new_scratch()
        self._trees = np.zeros(0, layout(Tree))

    def trees(self, count: int) -> NDArray[Any]:
        if count > len(self._trees):
            self._trees = np.zeros(count, layout(Tree))
        return self._trees[:count]


_memory = _ThreadMemory()


class RegressionEvolver:
    def __init__(self, data: bytes) -> None:
        sample = msgpack.decode(data, type=SearchData)
        target = np.frombuffer(sample.target, "<f4")
        inputs = np.frombuffer(sample.inputs, "<f4").reshape(-1, len(target))
        facts = np.frombuffer(sample.facts, "<f4").reshape(len(inputs), -1)
        self._table = lay_out_table(inputs, target, np.frombuffer(sample.emphasis, "<f4"), facts)
        self._shape, self._table_rows = inputs.shape, sample.table_rows

    def evolve(self, task: Task, stop: StopFlag) -> Result:
        compile_search()
        assignment = msgpack.decode(task.payload, type=Assignment)
        if assignment.columns != self._shape[0] or assignment.rows > self._shape[1]:
            raise ValueError("the task is for other data")
        search, trees = _memory.searches[0], _memory.trees(assignment.most_trees)
        workspace = search["workspace"]
        attach(workspace, self._table, _memory.scratch)
        workspace["rows"], workspace["jacobian_cost"] = assignment.rows, assignment.jacobian_cost
        workspace["rows_spent"], workspace["rows_allowed"] = 0, task.allowance * self._table_rows
        workspace["stop_at"], workspace["exhausted"] = stop.cell.ctypes.data, False
        workspace["work"] = 0
        _set_rules(search, assignment)
        _set_trees(search, trees, assignment)

        run_task(_memory.searches, trees)

        harvest = Harvest(
            work=int(workspace["work"]),
            scout=Scout(*search["scout"].item()),
            members=pack(trees, search["order"][: search["member_count"]]),
            front=pack(search["front"], np.flatnonzero(search["front"]["count"])),
            emigrants=search["emigrants"][: len(assignment.mate_homes)].tolist(),
            rivals=pack(search["rivals"], np.flatnonzero(search["rivals"]["count"])),
        )
        spent = max(1, -(-int(workspace["rows_spent"]) // self._table_rows))
        return Result(task.number, spent, msgpack.encode(harvest))


def _set_rules(search: Any, assignment: Assignment) -> None:
    rules = search["rules"]
    for name in rules.dtype.names:
        rules[name] = assignment.rules[name]
    search["random_state"] = assignment.seed
    for name in ("rows_wanted", "work_wanted", "target_zero", "rival_bar", "rival_price"):
        search[name] = getattr(assignment, name)
    search["scout"] = structs.astuple(assignment.species.scout)
    errors = np.full(FRONT_SIZES, np.inf)
    for size, error in assignment.front:
        errors[min(size, FRONT_SIZES - 1)] = error
    search["front_errors"] = np.minimum.accumulate(errors)
    for kept in (search["front"], search["rivals"]):
        kept["count"], kept["species"] = 0, NOWHERE


def _set_trees(search: Any, trees: NDArray[Any], assignment: Assignment) -> None:
    members, arrivals = len(assignment.species.members), len(assignment.arrivals)
    search["member_count"], search["arrival_count"] = members, arrivals
    search["mate_count"] = len(assignment.mates)
    unpack(assignment.mates, search["mates"])
    unpack(assignment.species.members, trees)
    unpack(assignment.arrivals, trees[members:])
    trees["species"][members : members + arrivals] = NOWHERE
    same_rows = assignment.species.rows == assignment.rows
    trees["error"][members if same_rows else 0 : members + arrivals] = UNSCORED
