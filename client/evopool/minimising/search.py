"""A minimisation from this process, as both the command line and `minimize` run it."""

import time
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from evopool.executors import ExecutorWorkers
from evopool.minimising.log import CallLog
from evopool.minimising.recording import RecordedWorkers
from evopool.minimising.saving import Saver
from evopool.progress import ProgressDisplay
from evopool_core.minimising.calls import Call, Caller, exception_text
from evopool_core.minimising.objective import Objective
from evopool_core.minimising.problem import Minimisation
from evopool_core.minimising.request import MinimiseRequest
from evopool_core.minimising.result import Minimum, point_text
from evopool_core.minimising.workers import (
    STANDARD_ERROR,
    InlineWorkers,
    Processes,
    ProcessEvolver,
    ProcessWorkers,
)
from evopool_core.pool.local import CtrlC, Workers, run_on
from evopool_core.pool.pool import Pool
from evopool_core.pool.problem import Evolver


@dataclass(frozen=True)
class Arrangement:
    """Where the calls are made and noted. None of it changes a run's course."""

    jobs: int = 1
    executor: Executor | None = None
    apart: bool = False  # even one job gets a process, and what it prints goes to standard error
    log: Path | None = None
    saver: Saver | None = None
    same_objective: bool = False


class LocalMinimisation:
    def __init__(
        self,
        objective: Objective,
        request: MinimiseRequest,
        arrangement: Arrangement,
        classifier: Any = None,
    ) -> None:
        self._objective, self._request, self._arrangement = objective, request, arrangement
        problem = Minimisation(objective.name, request, classifier)
        self.pool = Pool(problem, request.budget(), request.seconds)
        self.is_resumed = arrangement.saver is not None and arrangement.saver.resume(
            self.pool, request, same_objective=arrangement.same_objective
        )
        self.failure: Call | None = None  # after `run`: the call that stopped it, if one did
        self.cause: BaseException | None = None  # and the exception, if it is in this process
        self._caller: Caller | None = None

    def run(self, display: ProgressDisplay | None = None) -> Minimum:
        pool, request, ledger = self.pool, self._request, self.pool.ledger
        saver, ctrl_c, started = self._arrangement.saver, CtrlC(), time.monotonic()

        def watch(_: bool) -> None:
            if saver:
                saver.save(pool, request, now=False)
            if display and display.due:
                limits = ledger.budget.limit, ledger.seconds
                display.update(pool.progress(), ledger.seconds_used, *limits)

        with ExitStack() as stack:
            workers = self._start_workers(ctrl_c)
            stack.callback(workers.stop)
            recorded = RecordedWorkers(
                workers, stack.enter_context(ctrl_c), self._log(stack), saver
            )
            ledger.seconds_used += time.monotonic() - started
            run_on(pool, recorded, watch, ctrl_c)
            if saver:
                saver.save(pool, request, now=True)
        return self._conclude(recorded)

    def _conclude(self, recorded: RecordedWorkers) -> Minimum:
        standing = self.pool.problem.report()
        minimum = Minimum.of(self._objective.name, self._request, self.pool.ledger, standing)
        if recorded.breakdown:
            self.cause, tasks = recorded.breakdown
            error = f"the calls could not go on: {exception_text(self.cause)}"
            if tasks:
                point = point_text(self._request.space(), tasks[0].payload)
                error += f". {len(tasks)} had no result, the first at {point}"
            return minimum.stopped_by(error)
        if minimum.stop_reason == "error":
            self.failure = standing.failure
            self.cause = self._caller.last_raised if self._caller else None
        return minimum

    def _start_workers(self, ctrl_c: CtrlC) -> Workers:
        objective, how, timeout = self._objective, self._arrangement, self._request.timeout
        if how.executor:
            return ExecutorWorkers(how.executor, partial(_evolver, objective, timeout), b"")
        if how.jobs > 1 or timeout or how.apart:
            processes = Processes(objective, STANDARD_ERROR if how.apart else None)
            return ProcessWorkers(processes, how.jobs, timeout)
        self._caller = objective.load()
        return InlineWorkers(self._caller, ctrl_c)

    def _log(self, stack: ExitStack) -> CallLog | None:
        if self._arrangement.log is None:
            return None
        log = CallLog(self._arrangement.log, self._request.space(), goes_on=self.is_resumed)
        return stack.enter_context(log)


def _evolver(objective: Objective, timeout: float | None, _: bytes) -> Evolver:
    """Runs where an executor's tasks do. Only a process can be ended at a timeout."""
    return ProcessEvolver(Processes(objective), timeout) if timeout else objective.load()
