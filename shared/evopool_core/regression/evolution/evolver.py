"""The `evolve` step: unpacks a task for the compiled search, and packs what that leaves."""

import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec import msgpack, structs
from numpy.typing import NDArray

from evopool_core.formula.definitions import with_definitions
from evopool_core.formula.functions import DefinedName
from evopool_core.kernel.bounding.proving import FACTS
from evopool_core.kernel.compiling import load_or_compile
from evopool_core.kernel.lanes import FLOAT_BYTES
from evopool_core.kernel.nodes import NOWHERE, UNSCORED, Tree
from evopool_core.kernel.opcodes import flags_of
from evopool_core.kernel.records import as_record, layout
from evopool_core.kernel.typed.tracing import program_of
from evopool_core.kernel.workspace import SCALE, as_column, attach, lay_out_table, new_scratch
from evopool_core.pool.tasks import Result, StopFlag, Task
from evopool_core.regression import tuning
from evopool_core.regression.data.scaling import SearchData
from evopool_core.regression.evolution.state import Search
from evopool_core.regression.evolution.task import run_task
from evopool_core.regression.search.packed import pack, unpack
from evopool_core.regression.search.row_weights import factors_of
from evopool_core.regression.search.settings import Settings
from evopool_core.regression.search.species import Restart
from evopool_core.regression.search.tasks import FRONT_PLACES, SpeciesResult, SpeciesTask, read_task
from evopool_core.regression.typed_loss import as_function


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
        statistics = np.frombuffer(sample.statistics, "<f4").reshape(len(inputs), -SCALE)
        mask = np.frombuffer(sample.root_weights, "<f4")
        self._table = lay_out_table(inputs, target, mask, statistics)
        self._shape, self._table_rows = inputs.shape, sample.table_rows
        self._outputs = [
            [as_column(np.frombuffer(part, "<f4")) for part in output]
            for output in ((sample.target, sample.root_weights), *sample.further)
        ]
        self._folds = list(map(RegressionEvolver, sample.folds))

    def evolve(self, task: Task, stop: StopFlag) -> Result:
        if place := task.slot % (1 + len(self._folds)):
            return self._folds[place - 1].evolve(task, stop)
        compile_search()
        given = read_task(task)
        is_short = given.shapes and len(given.shapes.columns) != FACTS * FLOAT_BYTES * given.columns
        if given.columns != self._shape[0] or given.rows > self._shape[1] or is_short:
            raise ValueError("the task is for other data")
        search, trees = _memory.searches[0], _memory.trees(given.most_trees)
        workspace = search["workspace"]
        attach(workspace, self._table, _memory.scratch)
        workspace["rows"], workspace["work"] = given.rows, 0
        workspace["rows_spent"], workspace["rows_allowed"] = 0, task.allowance * self._table_rows
        workspace["stop_at"], workspace["exhausted"] = stop.cell.ctypes.data, False
        target, mask = self._outputs[given.output]
        if given.row_weights:
            mask = as_column(mask[: given.rows] * factors_of(given.row_weights, given.rows))
        workspace["target_at"], workspace["mask_at"] = target.ctypes.data, mask.ctypes.data
        workspace["is_logistic"] = given.is_logistic
        _set_rules(search, given)
        _set_trees(search, trees, given)

        run_task(_memory.searches, trees)

        trees["error"][trees["violation"] > 0] = math.inf  # a packed tree has only its error
        places = np.flatnonzero(search["front"]["count"])
        result = SpeciesResult(
            work=int(workspace["work"]),
            restart=Restart(*search["restart"].item()),
            members=pack(trees, search["order"][: search["member_count"]]),
            front=pack(search["front"], places),
            places=places.tolist(),
            emigrants=search["emigrants"][: len(given.mate_homes)].tolist(),
            archive=pack(search["archive"], np.flatnonzero(search["archive"]["count"])),
        )
        spent = max(1, -(-int(workspace["rows_spent"]) // self._table_rows))
        return Result(task.number, spent, msgpack.encode(result))


def _set_rules(search: Any, task: SpeciesTask) -> None:
    settings = Settings(**task.settings)
    search["settings"], search["goals"] = as_record(settings), structs.astuple(task.goals)
    search["restart"] = structs.astuple(task.species.restart)
    search["random_state"], search["target_zero"] = task.seed, task.target_zero
    search["workspace"]["jacobian_cost"] = settings.charge_jacobians
    offered = with_definitions(task.functions.names, task.functions)
    unnested = with_definitions(task.functions.unnested, task.functions)
    search["offered"] = search["allowed"] = flags_of(offered)
    for name in offered:
        if isinstance(name, DefinedName):
            search["workspace"]["programs"][name.slot] = program_of(name.function)
    search["workspace"]["loss_power"] = task.loss.deviance.power if task.loss else 0
    if task.loss:
        search["workspace"]["loss"] = program_of(as_function(task.loss))
    form = search["workspace"]["form"]
    form["count"] = form["levels"] = form["has_poles"] = 0
    if task.form:
        task.form.write_to(form)
    prover, shapes = search["prover"], task.shapes
    prover["domain_at"] = np.frombuffer(shapes.columns, "<f4").ctypes.data if shapes else 0
    prover["low"], prover["high"] = (shapes.low, shapes.high) if shapes else (0, 0)
    search["avoids_poles"] = settings.reject_poles
    pole_error = tuning.NEARLY_EXACT_ERROR if settings.reject_poles else math.inf
    constraints = pole_error, flags_of(()), flags_of(unnested)
    search["constraints"] = search["own_constraints"] = constraints


def _set_trees(search: Any, trees: NDArray[Any], task: SpeciesTask) -> None:
    errors = np.full(FRONT_PLACES, np.inf)
    for place, error in task.front:
        errors[min(place, FRONT_PLACES - 1)] = error
    search["front_errors"] = np.minimum.accumulate(errors)
    for kept in (search["front"], search["archive"]):
        kept["count"], kept["species"] = 0, NOWHERE
    members, arrivals = len(task.species.members), len(task.arrivals)
    search["member_count"], search["arrival_count"] = members, arrivals
    search["mate_count"] = len(task.mates)
    unpack(task.mates, search["mates"])
    unpack(task.species.members, trees)
    unpack(task.arrivals, trees[members:])
    trees["species"][members : members + arrivals] = NOWHERE
    same_rows = (task.species.rows, task.species.stage) == (task.rows, task.stage)
    trees["error"][members if same_rows else 0 : members + arrivals] = UNSCORED
