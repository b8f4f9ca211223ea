"""Runs tasks on any `concurrent.futures.Executor`, without sending the data along with each."""

import threading
import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, Future
from contextlib import ExitStack
from functools import partial
from typing import Any

from evopool_core.pool.local import Arrivals
from evopool_core.pool.problem import Evolver
from evopool_core.pool.tasks import Result, StopFlag, Task

MakeEvolver = Callable[[bytes], Evolver]
RUNS_KEPT = 8  # by a worker that is never told when a run ends

_evolvers: dict[str, Evolver] = {}  # in a worker's process, by run
_lock = threading.Lock()


def as_executor(given: Any) -> Executor | None:
    """Take an executor, or Dask's client, whose own futures are of another kind."""
    executor: Executor | None = given.get_executor() if hasattr(given, "get_executor") else given
    if executor is not None and not hasattr(executor, "submit"):
        raise TypeError(f"executor must be a concurrent.futures.Executor, not {given!r}")
    return executor


def keep(run: str, make_evolver: MakeEvolver, data: bytes) -> Evolver:
    with _lock:
        if run not in _evolvers:
            _evolvers[run] = make_evolver(data)
        if len(_evolvers) > RUNS_KEPT:
            del _evolvers[next(iter(_evolvers))]
        return _evolvers[run]


def forget(run: str) -> None:
    with _lock:
        _evolvers.pop(run, None)


def _evolve(run: str, task: Task, supply: tuple[MakeEvolver, bytes] | None) -> Result | None:
    """Give None if this worker lacks the run's data."""
    evolver = keep(run, *supply) if supply else _evolvers.get(run)
    return evolver.evolve(task, StopFlag()) if evolver else None


class ExecutorWorkers:
    """A task goes out bare, and once more with the data if it meets a worker that lacks it.

    An executor cannot address its workers. Dask can, so there each gets the data just once.
    """

    def __init__(self, executor: Executor, make_evolver: MakeEvolver, data: bytes) -> None:
        self._executor, self._supply = executor, (make_evolver, data)
        self._run = f"evopool-{uuid.uuid4().hex}"
        self._pending: set[Future[Result | None]] = set()
        self._arrivals, self._stopped = Arrivals(), False
        self._cleanup = ExitStack()
        self._cleanup.callback(forget, self._run)  # the workers may be this process's threads
        if type(executor).__module__.startswith("distributed."):
            from evopool.dask_plugin import RunData, data_on_every_worker

            plugin = RunData(partial(keep, self._run, *self._supply), partial(forget, self._run))
            self._cleanup.enter_context(data_on_every_worker(executor, self._run, plugin))

    def submit(self, task: Task) -> None:
        outcome: Future[Result] = Future()
        self._arrivals.expect(outcome)
        self._attempt(task, outcome, None)

    def collect(self, seconds: float) -> Result | None:
        return self._arrivals.next(seconds)

    def stop(self) -> list[Result]:
        """Tasks that have begun cannot be reached, and nobody waits for them."""
        self._stopped = True
        for attempt in self._pending.copy():
            attempt.cancel()
        self._cleanup.close()
        return self._arrivals.rest()

    def _attempt(
        self, task: Task, outcome: Future[Result], supply: tuple[MakeEvolver, bytes] | None
    ) -> None:
        def settle(attempt: Future[Result | None]) -> None:
            self._pending.discard(attempt)
            if self._stopped:
                return
            try:
                if result := attempt.result():
                    outcome.set_result(result)
                else:
                    self._attempt(task, outcome, self._supply)
            except CancelledError:
                outcome.set_exception(RuntimeError("the executor cancelled a task of this run"))
            except BaseException as error:  # it is raised again in the thread that drives the run
                outcome.set_exception(error)

        attempt = self._executor.submit(_evolve, self._run, task, supply)
        self._pending.add(attempt)
        attempt.add_done_callback(settle)
