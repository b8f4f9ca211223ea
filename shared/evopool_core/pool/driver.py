"""The one loop: hand tasks out, merge their results in order, plan again after each."""

from collections.abc import Sequence
from typing import Any, Protocol

from evopool_core.pool.pool import Pool
from evopool_core.pool.problem import StopReason
from evopool_core.pool.tasks import Result, Task

LONGEST_WAIT_SECONDS = 0.1


class Backend(Protocol):
    """Where a run's tasks get done: threads, an executor, or workers behind a store."""

    def send(self, tasks: Sequence[Task]) -> None:
        """Hand new tasks out. The pool is consistent here, so this is the moment to store it."""

    def receive(self, number: int, seconds: float) -> Sequence[Result]:
        """Wait at most `seconds` for result `number`; give it and any that follow it gaplessly."""

    def wind_down(self, number: int) -> Sequence[Result]:
        """Stop the work, and give the results from `number` on that are there, gaps or not."""

    def seconds_used(self) -> float:
        """Tell how much time counts against the run's limit, from the run's very start."""

    def interruption(self) -> StopReason | None:
        """Tell whether somebody has asked for the run to stop."""


def drive(pool: Pool[Any], backend: Backend) -> None:
    """Run a new or restored pool to its end. Tasks that are already out are sent again."""
    ledger = pool.ledger
    pool.plan()
    backend.send(list(pool.tasks.values()))
    while ledger.stop_reason is None:
        ledger.seconds_used = backend.seconds_used()
        wait = _seconds_to_wait(pool)
        reason = backend.interruption() or ("seconds" if wait <= 0 else None)
        if reason:
            pool.end(reason, backend.wind_down(ledger.merged))
            backend.send([])
        elif results := backend.receive(ledger.merged, wait):
            backend.send(_merge_and_plan(pool, backend, results))


def _seconds_to_wait(pool: Pool[Any]) -> float:
    ledger = pool.ledger
    if ledger.seconds is None:
        return LONGEST_WAIT_SECONDS
    # However slow the report, the search gets a share of the time.
    for_report = min(pool.problem.report_seconds(), 0.8 * ledger.seconds)
    return min(LONGEST_WAIT_SECONDS, ledger.seconds - for_report - ledger.seconds_used)


def _merge_and_plan(pool: Pool[Any], backend: Backend, results: Sequence[Result]) -> list[Task]:
    planned = []
    for result in results:
        pool.merge(result)
        if pool.problem.ending == "error":  # the run will be resumed, so keep all that is paid for
            pool.end("error", backend.wind_down(pool.ledger.merged))
        planned += pool.plan()
        if pool.ledger.stop_reason is not None:
            return []
    return planned
