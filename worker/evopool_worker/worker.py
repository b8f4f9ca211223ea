"""A worker: its jobs, the renewal of their leases, and an orderly end."""

import logging
import math
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from evopool_core.pool.problem import Evolver
from evopool_core.process import Outage, event, process_name, show_life
from evopool_core.protocol.client import StoreClient, StoreUnavailableError
from evopool_core.protocol.messages import RENEW_SECONDS
from evopool_worker.cache import EvolverCache
from evopool_worker.job import Job

FINISH_SECONDS = 3.0  # a task that takes longer to finish is handed back
GOODBYE_SECONDS = 2.0
GLANCE_SECONDS = 0.2

log = logging.getLogger(__name__)


class Worker:
    def __init__(
        self,
        url: str,
        jobs: int,
        make_evolver: Callable[[str, bytes], Evolver],
        objectives: Mapping[str, str] | None = None,
    ) -> None:
        """`make_evolver` takes a run's kind and data. `objectives` has the versions it serves."""
        self._url, self._name = url, process_name()
        self._closing, self._closed = threading.Event(), threading.Event()
        self._failure: Exception | None = None
        outage, evolvers = Outage(log, "store"), EvolverCache(make_evolver)
        self._jobs = [
            Job(
                f"{self._name}-{n}",
                StoreClient(url, math.inf, outage),
                evolvers,
                objectives or {},
                self._closing,
            )
            for n in range(jobs)
        ]

    def close(self) -> None:
        """Ask `run` to return. A signal handler may call this."""
        self._closing.set()

    def run(self) -> None:
        log.info(event("worker_started", name=self._name, jobs=len(self._jobs)))
        # Daemons, since a thread may be waiting for a store that is down when the worker must end.
        for work in (self._renew_leases, *(job.run for job in self._jobs)):
            threading.Thread(target=self._or_close, args=(work,), daemon=True).start()
        while not self._closing.is_set():  # not `wait`, whose lock a signal handler would need
            time.sleep(GLANCE_SECONDS)
        self._let_tasks_end()
        self._closed.set()
        if self._failure:
            raise self._failure
        with suppress(StoreUnavailableError), StoreClient(self._url, GOODBYE_SECONDS) as store:
            for job in self._jobs:
                store.leave(job.name)
        log.info(event("worker_stopped", name=self._name))

    def _or_close(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:
            self._failure = self._failure or error
            self.close()

    def _renew_leases(self) -> None:
        with StoreClient(self._url, patience_seconds=0) as store:
            while not self._closed.wait(GLANCE_SECONDS):
                for job in self._jobs:
                    held = job.holding
                    if held and time.monotonic() - held.renewed > RENEW_SECONDS:
                        with suppress(StoreUnavailableError):  # leases do not age in an outage
                            if not store.renew(held.lease):
                                held.stop.set()
                            held.renewed = time.monotonic()
                            show_life()

    def _let_tasks_end(self) -> None:
        deadline = time.monotonic() + FINISH_SECONDS
        while any(job.holding for job in self._jobs) and time.monotonic() < deadline:
            time.sleep(0.02)
        for job in self._jobs:
            if held := job.holding:
                held.stop.set()
