"""A cluster as a backend of the driver loop."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

from msgspec import msgpack

from evopool_core.pool.pool import Pool
from evopool_core.pool.problem import StopReason
from evopool_core.pool.tasks import Result, Task
from evopool_services.storage import Storage
from evopool_services.storage.ownership import Claim, Collected, RunLostError

POLL_SECONDS = 0.5  # in case an announcement gets lost

Answer = TypeVar("Answer")


class StorageHandle:
    """Lets the thread that drives a run use storage, which lives on the event loop."""

    def __init__(self, storage: Storage, claim: Claim) -> None:
        self.storage, self.claim = storage, claim
        self.news = threading.Event()  # a result, a first worker or a cancellation
        self._cut = False
        self._loop = asyncio.get_running_loop()

    def call(self, function: Callable[..., Awaitable[Answer]], *arguments: Any) -> Answer:
        """Call storage, for as long as an outage lasts."""

        async def attempt() -> Answer:
            if self._cut:
                raise RunLostError
            return await function(*arguments)

        patient = self.storage.connection.patiently(attempt)
        return asyncio.run_coroutine_threadsafe(patient, self._loop).result()

    def cut(self) -> None:
        """Make the next call raise `RunLostError`."""
        self._cut = True
        self.news.set()


class StorageBackend:
    """Sending tasks is storing the pool, so a run can go on from storage after any `send`."""

    def __init__(self, handle: StorageHandle, pool: Pool[Any], step: int) -> None:
        self._handle, self._pool = handle, pool
        self._ownership = handle.storage.ownership
        self._step = step
        self._collected = Collected([], False, pool.ledger.seconds_used, 0.0)
        self._collected_at = time.monotonic()

    def send(self, tasks: Sequence[Task]) -> None:
        self._step += 1
        out = self._pool.ledger.out
        self._handle.call(
            self._ownership.commit, self._handle.claim, self._step, out, self._pool.changes()
        )
        self._handle.news.set()  # the next result may have come before its turn, unannounced

    def receive(self, number: int, seconds: float) -> Sequence[Result]:
        if self._handle.news.wait(seconds) or time.monotonic() > self._collected_at + POLL_SECONDS:
            return self._collect(number)
        return []

    def wind_down(self, number: int) -> Sequence[Result]:
        results: list[Result] = []
        while more := self._collect(number, across_gaps=True):
            results += more
            number = more[-1].number + 1
        return results

    def seconds_used(self) -> float:
        since = time.monotonic() - self._collected_at
        if since > 2 * POLL_SECONDS:  # Redis was away, or this process paused: only storage knows
            since = 0
        return self._collected.served_seconds + min(since, self._collected.counting_seconds)

    def interruption(self) -> StopReason | None:
        return "cancelled" if self._collected.cancelling else None

    def _collect(self, number: int, *, across_gaps: bool = False) -> list[Result]:
        self._handle.news.clear()
        self._collected = self._handle.call(
            self._ownership.collect, self._handle.claim, self._step, number, across_gaps
        )
        self._collected_at = time.monotonic()
        return [msgpack.decode(result, type=Result) for result in self._collected.results]
