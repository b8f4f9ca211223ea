"""A fit from this process, as both the command line and the estimator run it."""

import time
from collections.abc import Callable

from evopool.display import ProgressDisplay
from evopool_core.errors import InputError
from evopool_core.pool.local import available_cores, run_locally
from evopool_core.regression.dataset import Dataset
from evopool_core.regression.model import Model
from evopool_core.regression.request import FitRequest
from evopool_core.regression.result import fit_result

COMPILING = "Compiling the search for this machine. This happens once and takes about 30 s."


class LocalSearch:
    def __init__(
        self,
        dataset: Dataset,
        request: FitRequest,
        jobs: int | None,
        seconds_used: float,
        say: Callable[[str], None],
    ) -> None:
        """Prepare a run that has taken `seconds_used` so far. Compiling stops its clock."""
        if jobs is not None and jobs < 1:
            raise InputError(f"the number of jobs must be at least 1, not {jobs}")
        from evopool_core.regression.evolver import compile_search
        from evopool_core.regression.problem import new_pool

        compile_search(on_compile=lambda: say(COMPILING))
        self._started = time.monotonic() - seconds_used
        self._summary, self._seed = dataset.summary, request.seed
        self._jobs = jobs or available_cores()
        self.pool = new_pool(dataset.observations, request, workers=self._jobs)

    def run(self, display: ProgressDisplay | None) -> Model:
        from evopool_core.regression.evolver import RegressionEvolver

        pool, ledger = self.pool, self.pool.ledger

        def watch() -> None:
            if display and display.due:
                display.update(
                    pool.progress(), ledger.seconds_used, ledger.budget.limit, ledger.seconds
                )

        evolver = RegressionEvolver(pool.problem.data)
        ledger.seconds_used = time.monotonic() - self._started
        run_locally(pool, evolver, self._jobs, watch=watch)
        findings = pool.problem.report()
        ledger.seconds_used = time.monotonic() - self._started
        return Model.from_findings(fit_result(pool, findings, self._summary, self._seed), findings)
