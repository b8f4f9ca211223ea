"""A local minimisation's checkpoint: the pool now and then, and each call as soon as it ends."""

import hashlib
import inspect
import math
import pickle
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import msgpack

from evopool_core.errors import InputError, option
from evopool_core.minimising.calls import Call, Outcome, read_outcome
from evopool_core.minimising.command import Command
from evopool_core.minimising.objective import Objective, Reference
from evopool_core.minimising.problem import Minimisation
from evopool_core.minimising.request import MinimiseRequest
from evopool_core.minimising.result import point_text
from evopool_core.pool.checkpoint import Checkpoint, CheckpointFile
from evopool_core.pool.driver import LONGEST_WAIT_SECONDS
from evopool_core.pool.journal import Journal, framed
from evopool_core.pool.local import Workers
from evopool_core.pool.pool import Pool
from evopool_core.pool.tasks import Result, Task
from evopool_core.vector.replicates import differ

SLOW_SECONDS = 0.5  # such a call is worth waiting for the disk
NOISE_ALLOWANCE = 8  # deviations, which leaves room for the stored call to be the luckiest of many
_SETS_THE_COURSE = (
    *("bounds", "method", "seed", "x0", "batch"),
    *("residuals", "constraints", "noisy", "maximize", "known"),
)


class Saver:
    def __init__(
        self,
        path: Path,
        objective: Objective,
        warn: Callable[[str], None],
        constraints: Sequence[Any] = (),
    ) -> None:
        """`constraints` are SciPy's objects, which count as a part of the objective."""
        self._file = CheckpointFile(path, warn)
        self._identity = _identity(objective) + "".join(map(_constraint_identity, constraints))
        content = self._file.read()
        self._earlier = Journal.from_bytes(content) if content else None
        entries = self._earlier.entries if self._earlier else []
        calls = [msgpack.decode(entry, type=Call) for entry in entries]
        self._recalled: dict[bytes, Outcome] = {call.point: call.outcome for call in calls}
        self._unmerged: dict[int, Call] = {}  # by task; some may have been merged since
        self._saved_tasks = -1

    @property
    def earlier_request(self) -> MinimiseRequest | None:
        earlier = self._earlier
        if earlier is None:
            return None
        request = MinimiseRequest.model_validate_json(earlier.checkpoint.request)
        return request.model_copy(update={"batch": request.batch_in_force})

    def resume(self, pool: Pool[Any], request: MinimiseRequest, *, same_objective: bool) -> bool:
        """Take up the file's run, if it has one. The request's budget counts from its start."""
        if self._earlier is None:
            return False
        then, checkpoint = self.earlier_request, self._earlier.checkpoint
        if changed := [k for k in _SETS_THE_COURSE if getattr(then, k) != getattr(request, k)]:
            raise InputError(
                f"the checkpoint's run differs from this one in its {option(changed[0])}"
            )
        if checkpoint.data_hash != self._identity and not same_objective:
            raise InputError(
                "the objective has changed since the checkpoint was made. Name a new checkpoint "
                f"or, if the old values still hold, add {option('same_objective', True)}"
            )
        pool.restore(checkpoint.parts)
        pool.end("interrupted")
        budget = request.budget()
        pool.extend(budget and max(0, budget - pool.ledger.budget.spent), None)
        pool.ledger.seconds = request.seconds
        return True

    def verify(self, problem: Minimisation, workers: Workers) -> None:
        """Call the best point again: a global, a closure or a file can change with no trace."""
        (state, found), sign = problem.report(), -1 if problem.request.maximize else 1
        calls = self._recalled.items()
        stored = [(sign * o.value, point) for point, o in calls if o.ranked_value < math.inf]
        stored += [(state.best.rank[0], state.best.point)] if state.best else []
        if not stored or min(stored)[0] == math.inf:
            return
        value, point = sign * min(stored)[0], min(stored)[1]
        now, noise = _call(point, workers), found and found.noise
        if not differ(now.ranked_value, value) or abs(now.value - value) < NOISE_ALLOWANCE * (
            noise or 0
        ):
            return
        if problem.may_be_noisy and now.ranked_value < math.inf:
            # The run has not measured its noise yet, or not well. A change would repeat itself.
            again = _call(point, workers).ranked_value
            scatter = abs(again - now.value) if noise else math.inf
            if differ(now.value, again) and abs(again - value) <= NOISE_ALLOWANCE * scatter:
                return
        raise InputError(
            f"the objective has changed since the checkpoint was made: at "
            f"{point_text(problem.request.space(), point)} it gave {value!r}, and this time "
            f"{now.error or repr(now.value)}. Name a new checkpoint or, if the old values "
            f"still hold, as with noise, add {option('same_objective', True)}"
        )

    def recall(self, task: Task) -> Result | None:
        """Give a task's result if its call was made before a crash."""
        outcome = self._recalled.pop(task.payload, None)
        if outcome is None:
            return None
        self._unmerged[task.number] = Call(task.payload, outcome)
        return outcome.as_result(task)

    def note(self, task: Task, result: Result) -> None:
        call = self._unmerged[task.number] = Call(task.payload, read_outcome(result))
        self._file.append(framed(msgpack.encode(call)), sync=call.outcome.seconds >= SLOW_SECONDS)

    def save(self, pool: Pool[Any], request: MinimiseRequest, *, now: bool) -> None:
        if now or pool.ledger.merged != self._saved_tasks:
            self._file.save(partial(self._journal, pool, request), now=now)

    def _journal(self, pool: Pool[Any], request: MinimiseRequest) -> Journal:
        self._saved_tasks = pool.ledger.merged
        self._unmerged = {n: call for n, call in self._unmerged.items() if n in pool.tasks}
        calls = [*self._unmerged.values(), *(Call(*known) for known in self._recalled.items())]
        checkpoint = Checkpoint(self._identity, request.model_dump_json(), 1, pool.parts())
        return Journal(checkpoint, list(map(msgpack.encode, calls)))


def _call(point: bytes, workers: Workers) -> Outcome:
    workers.submit(Task(-1, 0, 1, point))
    while (result := workers.collect(LONGEST_WAIT_SECONDS)) is None:
        pass
    return read_outcome(result)


def _constraint_identity(constraint: Any) -> str:
    """One of SciPy's constraints is a dict or an object, with a function or a matrix."""
    fields = constraint if isinstance(constraint, dict) else vars(constraint)
    given = tuple(fields.get(name) for name in ("A", "lb", "ub", "type", "args"))
    return _identity(Objective(fields.get("fun", len), given))


def _identity(objective: Objective) -> str:
    """A function goes by its own source, since its file may well be the one with the budget."""
    function, given = objective.function, [objective.args]
    digest = hashlib.sha256(objective.name.encode())
    if isinstance(function, Reference | Command):
        digest.update(str(function.version()).encode())
    else:
        if isinstance(function, partial):
            given += [function.args, tuple(function.keywords.items())]
            function = function.func
        with suppress(OSError, TypeError):
            coded = function if inspect.isroutine(function) else type(function)
            digest.update(inspect.getsource(coded).encode())
    with suppress(Exception):  # what cannot be pickled cannot be compared
        digest.update(pickle.dumps(given, protocol=4))
    return digest.hexdigest()
