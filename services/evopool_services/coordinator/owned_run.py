"""One run, from when a coordinator claims it until it ends or is lost."""

import logging
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from evopool_core.errors import InvalidResultError
from evopool_core.kinds.kind import Fetch, Report, Search
from evopool_core.pool.driver import drive
from evopool_core.pool.pool import Pool
from evopool_core.pool.problem import StopReason
from evopool_core.process import event
from evopool_core.protocol.messages import Extension, RunState
from evopool_services.coordinator.backend import StorageBackend, StorageHandle
from evopool_services.storage.ownership import RunLostError, StoredRun

# A young run changes fast, so each doubling of its evaluations gets a report besides.
STEADY_REPORT_SHARE = 0.01  # of one core
_STATES: dict[StopReason | None, RunState] = {"cancelled": "cancelled", "error": "failed"}

log = logging.getLogger(__name__)

Reopen = Callable[[bytes, Fetch], Search]


class OwnedRun:
    def __init__(self, handle: StorageHandle, reopen: Reopen) -> None:
        self.handle, self._reopen = handle, reopen
        self._claim, self._ownership = handle.claim, handle.storage.ownership
        self._searching: Search | None = None
        self._reported_evaluations, self._next_report = 0, 0.0
        self.thread = threading.Thread(target=self._run, name=self._claim.run, daemon=True)

    def _run(self) -> None:
        try:
            stored = self.handle.call(self._ownership.load, self._claim)
            search = self._searching = self._resume(stored)
            self._drive(search.pool, StorageBackend(self.handle, search.pool, stored.step))
            self._searching = None
            self._finish(search)
        except RunLostError:
            log.info(event("run_released", run=self._claim.run))
        except Exception as error:  # one run's fault must not stop the others
            reason = f"the coordinator met {type(error).__name__}: {error}"
            log.error(event("run_failed", run=self._claim.run, trace=traceback.format_exc()))
            with suppress(RunLostError):
                self.handle.call(self._ownership.fail, self._claim, reason)

    def fresh_report(self) -> Report | None:
        """Rescore the best so far, if it is time to. This is called beside the run's thread."""
        search, started = self._searching, time.monotonic()
        if search is None:
            return None
        spent, before = search.pool.ledger.budget.spent, self._reported_evaluations
        if spent == before or (spent < 2 * before and started < self._next_report):
            return None
        report = search.report()
        self._reported_evaluations = spent
        self._next_report = started + (time.monotonic() - started) / STEADY_REPORT_SHARE
        return report

    def _resume(self, stored: StoredRun) -> Search:
        search = self._reopen(stored.spec, self._read_dataset)
        pool = search.pool
        pool.restore(stored.parts)
        stored.parts.clear()  # or they would stay in memory for as long as the run lasts
        if stored.extension:
            extension = Extension.model_validate_json(stored.extension)
            # A run that failed still has tasks out, and some of them have a result.
            arrived = StorageBackend(self.handle, pool, stored.step).wind_down(pool.ledger.merged)
            pool.end("interrupted", arrived)
            pool.extend(extension.evaluations, extension.seconds)
        self.handle.call(self._ownership.share_data, self._claim, pool.problem.data)
        log.info(event("run_claimed", run=self._claim.run, evaluations=pool.ledger.budget.spent))
        return search

    def _read_dataset(self, digest: str) -> bytes:
        content = self.handle.call(self.handle.storage.blobs.get, "dataset", digest)
        if content is None:
            raise LookupError(f"the run's dataset {digest} is gone from Redis")
        return content

    def _drive(self, pool: Pool[Any], backend: StorageBackend) -> None:
        while True:
            try:
                return drive(pool, backend)
            except InvalidResultError as error:  # it changed nothing, so the task is done again
                task, reason = pool.ledger.merged, f"its result was invalid: {error}"
                log.warning(event("result_rejected", run=self._claim.run, task=task, cause=error))
                self.handle.call(self._ownership.reject, self._claim, task, reason)

    def _finish(self, search: Search) -> None:
        ledger, started = search.pool.ledger, time.monotonic()
        report = search.report()
        state = _STATES.get(ledger.stop_reason, "finished")
        self.handle.call(self._ownership.finish, self._claim, state, ledger.seconds_used, report)
        log.info(
            event(
                f"run_{state}",
                run=self._claim.run,
                evaluations=ledger.budget.spent,
                reason=ledger.stop_reason,
                report_seconds=round(time.monotonic() - started, 2),
            )
        )
