"""The ways in which the pool's tasks become calls: in this thread, or in other processes."""

import pickle
import sys
import time
from collections import deque
from multiprocessing.connection import wait

from evopool_core.errors import InputError, option
from evopool_core.minimising.calls import Caller, Calling, failure
from evopool_core.minimising.objective import Objective
from evopool_core.minimising.process import ObjectiveProcess
from evopool_core.pool.local import CtrlC
from evopool_core.pool.tasks import Result, StopFlag, Task

EXIT_SECONDS = 0.5
STANDARD_ERROR = 2


def has_processes() -> bool:
    return sys.platform != "win32"


class InlineWorkers:
    """Makes each call only when it is collected. Ctrl-C raises `KeyboardInterrupt` inside it."""

    def __init__(self, caller: Caller, calling: Calling, ctrl_c: CtrlC) -> None:
        self._caller, self._calling, self._ctrl_c = caller, calling, ctrl_c
        self._waiting: deque[Task] = deque()

    def submit(self, task: Task) -> None:
        self._waiting.append(task)

    def collect(self, seconds: float) -> Result | None:
        task, ctrl_c = self._waiting.popleft(), self._ctrl_c
        try:
            ctrl_c.raises = True
            outcome = None if ctrl_c.pressed else self._caller.call(task.payload, self._calling)
        finally:
            ctrl_c.raises = False
        # An objective that catches everything has turned Ctrl-C into a value that is not its own.
        return outcome.as_result(task) if outcome and not ctrl_c.pressed else None

    def stop(self) -> list[Result]:
        return []


class Processes:
    """The processes of one objective, started as they are needed. All load the same version."""

    def __init__(self, objective: Objective, output: int | None = None) -> None:
        """Load the objective once, or raise `InputError`. What it prints goes to `output`."""
        if not has_processes():
            raise InputError(
                f"{option('n_jobs')}, {option('timeout')} and a worker's objectives make calls in "
                "other processes, which need Linux or macOS. On Windows, do without or use WSL"
            )
        self._pickled, self._output = pickle.dumps(objective), output
        first = ObjectiveProcess(self._pickled, None, output)
        while not first.hear_greeting():
            first.connection.poll(first.patience)
        self.version = str(first.version)
        self._idle = [first]

    def take(self) -> ObjectiveProcess:
        while True:
            try:
                process = self._idle.pop()
            except IndexError:  # not asked beforehand, since several threads may take
                return ObjectiveProcess(self._pickled, self.version, self._output)
            if process.is_alive:
                return process

    def give_back(self, process: ObjectiveProcess) -> None:
        self._idle.append(process)

    def close(self) -> None:
        idle, self._idle = [process for process in self._idle if process.is_alive], []
        for process in idle:
            process.dismiss()
        deadline = time.monotonic() + EXIT_SECONDS
        for process in idle:
            process.kill_by(deadline)


class ProcessWorkers:
    """Begins calls only inside `collect`, so at most `jobs` are ever made and not yet collected."""

    def __init__(self, processes: Processes, jobs: int, calling: Calling) -> None:
        self._processes, self._jobs, self._calling = processes, jobs, calling
        self._waiting: deque[Task] = deque()
        self._busy: dict[ObjectiveProcess, Task] = {}

    def submit(self, task: Task) -> None:
        self._waiting.append(task)

    def collect(self, seconds: float) -> Result | None:
        while self._waiting and len(self._busy) < self._jobs:
            process, task = self._processes.take(), self._waiting.popleft()
            process.begin(task.payload, self._calling)
            self._busy[process] = task
        patience = min([seconds, *(process.patience for process in self._busy)])
        wait([process.connection for process in self._busy], patience)
        return next(filter(None, map(self._result, self._busy)), None)

    def stop(self) -> list[Result]:
        results = [self._result(process) for process in list(self._busy) if process.is_loaded]
        while self._busy:
            self._busy.popitem()[0].kill()
        self._processes.close()
        return [result for result in results if result]

    def _result(self, process: ObjectiveProcess) -> Result | None:
        outcome = process.outcome()
        if outcome is None:
            return None
        self._processes.give_back(process)
        return outcome.as_result(self._busy.pop(process))


class InlineEvolver:
    """For an executor: whichever of its threads gets the task makes the call."""

    def __init__(self, caller: Caller, calling: Calling) -> None:
        self._caller, self._calling = caller.watch_generators(), calling

    def evolve(self, task: Task, stop: StopFlag) -> Result:
        return self._caller.call(task.payload, self._calling).as_result(task)


class ProcessEvolver:
    """For a thread of a worker or an executor: it waits while a process makes the call."""

    def __init__(self, processes: Processes, calling: Calling) -> None:
        self._processes, self._calling = processes, calling

    def evolve(self, task: Task, stop: StopFlag) -> Result:
        process = self._processes.take()
        process.begin(task.payload, self._calling)
        while (outcome := process.outcome()) is None:
            if stop.is_set():
                process.kill()
                return failure("was stopped", 0.0).as_result(task)
            process.connection.poll(process.patience)
        self._processes.give_back(process)
        return outcome.as_result(task)
