"""One core's loop: lease a task, evolve it, push the result."""

import logging
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from msgspec import msgpack

from evopool_core.pool.tasks import StopFlag, Task
from evopool_core.process import event, show_life
from evopool_core.protocol.client import RefusedError, StoreClient, StoreUnavailableError
from evopool_core.protocol.messages import Lease
from evopool_worker.cache import EvolverCache

log = logging.getLogger(__name__)


@dataclass
class Holding:
    lease: Lease
    stop: StopFlag = field(default_factory=StopFlag)
    renewed: float = field(default_factory=time.monotonic)


class Job:
    def __init__(
        self,
        name: str,
        store: StoreClient,
        evolvers: EvolverCache,
        objectives: Mapping[str, str],
        closing: threading.Event,
    ) -> None:
        self.name = name
        self.holding: Holding | None = None
        self._store, self._evolvers, self._closing = store, evolvers, closing
        self._objectives = objectives

    def run(self) -> None:
        """Work until the worker closes. It raises if the store refuses the token or the version."""
        with self._store:
            lease = None
            while not self._closing.is_set():
                if lease is None:
                    lease = self._store.lease(self.name, self._objectives)
                else:
                    self.holding = Holding(lease)
                    lease = self._serve(lease, self.holding.stop)
                    self.holding = None
                show_life()

    def _serve(self, lease: Lease, stop: StopFlag) -> Lease | None:
        try:
            evolver = self._evolvers.get(lease.kind, lease.prepared, self._store.prepared)
            result = evolver.evolve(msgpack.decode(lease.task, type=Task), stop)
        except Exception as error:  # one run's fault must not take the worker from the others
            self._give_up(lease, f"{type(error).__name__}: {error}")
            return None
        if stop.is_set():  # it was cut short, so it is not the task's true result
            log.debug(event("task_dropped", lease=lease.id))
            return None
        try:
            return self._store.push(lease, result, take_next=not self._closing.is_set())
        except (RefusedError, StoreUnavailableError) as error:
            self._give_up(lease, str(error))
            return None

    def _give_up(self, lease: Lease, reason: str) -> None:
        log.error(event("task_failed", lease=lease.id, reason=reason))
        self._store.give_up(lease, reason)
