"""A fit from this process, as both the command line and the estimator run it."""

import time
from collections.abc import Callable
from concurrent.futures import Executor

from evopool.progress import ProgressDisplay
from evopool_core.errors import InputError, option
from evopool_core.pool.checkpoint import FORMAT_VERSION, Checkpoint, CheckpointFile
from evopool_core.pool.local import CtrlC, Threads, Workers, available_cores, run_on
from evopool_core.regression.data.dataset import Dataset
from evopool_core.regression.evolution.evolver import RegressionEvolver, compile_search
from evopool_core.regression.model import Model
from evopool_core.regression.model.outputs import model_of
from evopool_core.regression.search.request import FitRequest, stored_request
from evopool_core.regression.validation.folds import pool_for

COMPILING = "Compiling the search for this machine. This happens once, and takes up to 30 s."
_BUDGET = {"evaluations", "seconds"}


class LocalSearch:
    """One run. Its clock starts at `seconds_used`, and stands still while code is compiled."""

    def __init__(
        self,
        dataset: Dataset,
        request: FitRequest,
        jobs: int | None,
        seconds_used: float,
        earlier: Checkpoint | None = None,
    ) -> None:
        self._started = time.monotonic() - seconds_used
        self._dataset, self._wanted = dataset, request
        self._jobs = jobs or available_cores()
        # A pool can be restored only on one that was made in the same way.
        self._request = _same_but_for_budget(earlier, dataset, request) if earlier else request
        self._workers = earlier.workers if earlier else self._jobs
        self._first_version = earlier.first_version if earlier else FORMAT_VERSION
        self.pool = pool_for(dataset.observations, self._request, workers=self._workers)
        if earlier:
            self.pool.restore(earlier.parts)
            self._started -= self.pool.ledger.seconds_used

    def set_total_budget(self) -> None:
        """Let the request's budget count from the run's very start."""
        ledger, (evaluations, seconds) = self.pool.ledger, self._wanted_budget()
        if (evaluations, seconds) != (ledger.budget.limit, ledger.seconds):
            self.pool.end("interrupted")
            self.pool.extend(evaluations and max(0, evaluations - ledger.budget.spent), None)
            ledger.seconds = seconds

    def add_budget(self) -> None:
        """Let an ended run go on for the request's budget."""
        self.pool.extend(*self._wanted_budget())

    def checkpoint(self) -> Checkpoint:
        request = self._request.model_dump_json()
        return Checkpoint(
            self._dataset.summary.hash,
            request,
            self._workers,
            self.pool.parts(),
            first_version=self._first_version,
        )

    def run(
        self,
        say: Callable[[str], None],
        display: ProgressDisplay | None = None,
        file: CheckpointFile | None = None,
        executor: Executor | None = None,
    ) -> Model:
        pool, ledger = self.pool, self.pool.ledger

        def watch(interrupted: bool) -> None:
            if file:  # on Ctrl-C, before tasks are cut short: a resumed run then ends as any other
                file.save(self.checkpoint, now=interrupted)
            if display and display.due:
                limits = ledger.budget.limit, ledger.seconds
                display.update(pool.progress(), ledger.seconds_used, *limits)

        workers = None if ledger.stop_reason else self._start_workers(executor, say)
        with CtrlC() as ctrl_c:
            if workers:
                ledger.seconds_used = time.monotonic() - self._started
                run_on(pool, workers, watch, ctrl_c)
            if file and ledger.stop_reason != "interrupted":
                file.save(self.checkpoint, now=True)
            findings = pool.problem.report()
        if workers:
            ledger.seconds_used = time.monotonic() - self._started
        return model_of(pool, findings, self._dataset, self._request.seed)

    def _start_workers(self, executor: Executor | None, say: Callable[[str], None]) -> Workers:
        paused = time.monotonic()
        if executor is None:
            compile_search(on_compile=lambda: say(COMPILING))
            self._started += time.monotonic() - paused
            return Threads(RegressionEvolver(self.pool.problem.data), self._jobs)
        from evopool.executors import ExecutorWorkers

        executor.submit(compile_search).result()
        self._started += time.monotonic() - paused
        return ExecutorWorkers(executor, RegressionEvolver, self.pool.problem.data)

    def _wanted_budget(self) -> tuple[int | None, float | None]:
        wanted = self._wanted
        if wanted.evaluations or wanted.seconds:
            return wanted.evaluations, wanted.seconds
        return pool_for(self._dataset.observations, wanted).ledger.budget.limit, None


def _same_but_for_budget(earlier: Checkpoint, dataset: Dataset, wanted: FitRequest) -> FitRequest:
    if earlier.data_hash != dataset.summary.hash:
        raise InputError(
            "the run to continue was on other data: its rows, columns, target or split differ"
        )
    request = stored_request(earlier)
    # The preference acts only on the report, and a run keeps the loss that it began with.
    request = request.model_copy(update={"prefer": wanted.prefer})
    if wanted.loss == "auto":
        wanted = wanted.model_copy(update={"loss": request.loss})
    for key, then in request:
        if key not in _BUDGET and then != (now := getattr(wanted, key)):
            raise InputError(
                f"the run to continue had {option(key)} {then!r}, and this one has {now!r}"
            )
    return request
