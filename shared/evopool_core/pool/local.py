"""Runs a pool from this process: on its own threads, or on an executor."""

import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Protocol, Self

from evopool_core.pool.driver import drive
from evopool_core.pool.pool import Pool, StopReason
from evopool_core.pool.problem import Evolver
from evopool_core.pool.tasks import Result, StopFlag, Task

PATIENCE_SECONDS = 2.0  # after this long, another Ctrl-C gives the result up
Watcher = Callable[[bool], None]  # told whether this is the last call before Ctrl-C ends the run


class Workers(Protocol):
    def submit(self, task: Task) -> Future[Result]: ...

    def stop(self) -> None:
        """End the work. The futures that are done on return are all that is to be had."""


class Threads:
    """Even one job gets a thread: the main one must stay free to see Ctrl-C and the clock."""

    def __init__(self, evolver: Evolver, jobs: int) -> None:
        self._evolver = evolver
        self._stop = StopFlag()
        self._threads = ThreadPoolExecutor(jobs, thread_name_prefix="evopool")

    def submit(self, task: Task) -> Future[Result]:
        return self._threads.submit(self._evolver.evolve, task, self._stop)

    def stop(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._stop.set()
        self._threads.shutdown()


class CtrlC:
    """Makes Ctrl-C a request, since an exception could tear a merge in two or lose the report."""

    def __init__(self) -> None:
        self._first_press: float | None = None
        self._is_ours = (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        )

    def __enter__(self) -> Self:
        if self._is_ours:
            signal.signal(signal.SIGINT, self._press)
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    @property
    def pressed(self) -> bool:
        return self._first_press is not None

    def _press(self, *_: object) -> None:
        if self._first_press is None:
            self._first_press = time.monotonic()
        elif time.monotonic() > self._first_press + PATIENCE_SECONDS:
            raise KeyboardInterrupt


class LocalVenue:
    """Calls `watch` at least ten times a second, always on a pool that can be resumed."""

    def __init__(
        self, workers: Workers, seconds_used: float, watch: Watcher, ctrl_c: CtrlC
    ) -> None:
        self._workers = workers
        self._started = time.monotonic() - seconds_used
        self._watch = watch
        self._futures: dict[int, Future[Result]] = {}
        self._ctrl_c = ctrl_c

    def send(self, tasks: Sequence[Task]) -> None:
        for task in tasks:
            self._futures[task.number] = self._workers.submit(task)

    def receive(self, number: int, seconds: float) -> Sequence[Result]:
        self._watch(False)
        with suppress(TimeoutError):
            self._futures[number].exception(seconds)
        return self._finished_from(number)

    def wind_down(self, number: int) -> Sequence[Result]:
        self._watch(self._ctrl_c.pressed)
        self._workers.stop()
        return self._finished_from(number)

    def seconds_used(self) -> float:
        return time.monotonic() - self._started

    def interruption(self) -> StopReason | None:
        return "interrupted" if self._ctrl_c.pressed else None

    def _finished_from(self, number: int) -> list[Result]:
        results = []
        while (future := self._futures.get(number)) and future.done() and not future.cancelled():
            results.append(self._futures.pop(number).result())
            number += 1
        return results


def run_locally(pool: Pool[Any], evolver: Evolver, jobs: int) -> None:
    """Run a pool to its end on `jobs` threads. Ctrl-C ends it early, as "interrupted"."""
    with CtrlC() as ctrl_c:
        run_on(pool, Threads(evolver, jobs), lambda _: None, ctrl_c)


def run_on(pool: Pool[Any], workers: Workers, watch: Watcher, ctrl_c: CtrlC) -> None:
    """The clock goes on from `pool.ledger.seconds_used`, so add the time of preparing there."""
    venue = LocalVenue(workers, pool.ledger.seconds_used, watch, ctrl_c)
    try:
        drive(pool, venue)
    finally:
        workers.stop()
    pool.ledger.seconds_used = venue.seconds_used()


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
