"""Runs a pool from this process: on its own threads, or on an executor."""

import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing import parent_process
from numbers import Integral
from queue import Empty, SimpleQueue
from typing import Any, Protocol, Self

from evopool_core.errors import InputError
from evopool_core.pool.driver import drive
from evopool_core.pool.pool import Pool
from evopool_core.pool.problem import Evolver, StopReason
from evopool_core.pool.tasks import Result, StopFlag, Task

PATIENCE_SECONDS = 2.0  # after this long, another Ctrl-C gives the result up
Watcher = Callable[[bool], None]  # told whether this is the last call before Ctrl-C ends the run


class Workers(Protocol):
    def submit(self, task: Task) -> None: ...

    def collect(self, seconds: float) -> Result | None:
        """Wait about `seconds` at most for the result of any task."""

    def stop(self) -> list[Result]:
        """End the work, and give the results that are there and have not been collected."""


class Arrivals:
    """The results of futures, in the order in which they are done."""

    def __init__(self) -> None:
        self._done: SimpleQueue[Future[Result]] = SimpleQueue()

    def expect(self, future: Future[Result]) -> None:
        future.add_done_callback(self._done.put)

    def next(self, seconds: float) -> Result | None:
        try:
            future = self._done.get(timeout=seconds)
        except Empty:
            return None
        return future.result()

    def rest(self) -> list[Result]:
        done = [self._done.get() for _ in range(self._done.qsize())]
        return [each.result() for each in done if not (each.cancelled() or each.exception())]


class Threads:
    """Even one job gets a thread: the main one must stay free to see Ctrl-C and the clock."""

    def __init__(self, evolver: Evolver, jobs: int) -> None:
        self._evolver = evolver
        self._stop, self._arrivals = StopFlag(), Arrivals()
        self._threads = ThreadPoolExecutor(jobs, thread_name_prefix="evopool")

    def submit(self, task: Task) -> None:
        self._arrivals.expect(self._threads.submit(self._evolver.evolve, task, self._stop))

    def collect(self, seconds: float) -> Result | None:
        return self._arrivals.next(seconds)

    def stop(self) -> list[Result]:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._stop.set()
        self._threads.shutdown()
        return self._arrivals.rest()


class CtrlC:
    """Makes Ctrl-C a request, since an exception could tear a merge in two or lose the report.

    SIGTERM and SIGHUP count as Ctrl-C. A signal that the program handles or ignores is left to it.
    """

    def __init__(self) -> None:
        self.raises = False  # while code runs that may be torn, such as a user's objective
        self._first_press: float | None = None
        self._pid = os.getpid()
        self._replaced: dict[int, Any] = {}

    def __enter__(self) -> Self:
        defaults: dict[int, Any] = {signal.SIGINT: signal.default_int_handler}
        if parent_process() is None:  # a process pool ends its workers by SIGTERM, and waits
            ending = (each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP"))
            defaults |= dict.fromkeys(ending, signal.SIG_DFL)
        if threading.current_thread() is threading.main_thread():
            for number, default in defaults.items():
                if signal.getsignal(number) is default:
                    self._replaced[number] = signal.signal(number, self._on_signal)
        return self

    def __exit__(self, *_: object) -> None:
        while self._replaced:
            signal.signal(*self._replaced.popitem())

    @property
    def pressed(self) -> bool:
        return self._first_press is not None

    def press(self) -> float:
        """Ask for the run to stop, and tell for how many seconds that has been asked."""
        self._first_press = self._first_press or time.monotonic()
        return time.monotonic() - self._first_press

    def _on_signal(self, number: int, _: object) -> None:
        if os.getpid() != self._pid and number != signal.SIGINT:  # a fork must still be ended by it
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        if self.press() > PATIENCE_SECONDS or self.raises:
            self.raises = False
            raise KeyboardInterrupt


class LocalBackend:
    """Calls `watch` at least ten times a second, always on a pool that can be resumed."""

    def __init__(
        self, workers: Workers, seconds_used: float, watch: Watcher, ctrl_c: CtrlC
    ) -> None:
        self._workers = workers
        self._started = time.monotonic() - seconds_used
        self._watch = watch
        self._arrived: dict[int, Result] = {}
        self._ctrl_c = ctrl_c

    def send(self, tasks: Sequence[Task]) -> None:
        for task in tasks:
            self._workers.submit(task)

    def receive(self, number: int, seconds: float) -> Sequence[Result]:
        self._watch(False)
        if number not in self._arrived and (result := self._workers.collect(seconds)):
            self._arrived[result.number] = result
        return [self._arrived.pop(number)] if number in self._arrived else []

    def wind_down(self, number: int) -> Sequence[Result]:
        self._watch(self._ctrl_c.pressed)
        return [*self._arrived.values(), *self._workers.stop()]

    def seconds_used(self) -> float:
        return time.monotonic() - self._started

    def interruption(self) -> StopReason | None:
        return "interrupted" if self._ctrl_c.pressed else None


def run_on(pool: Pool[Any], workers: Workers, watch: Watcher, ctrl_c: CtrlC) -> None:
    """The clock goes on from `pool.ledger.seconds_used`, so add the time of preparing there."""
    backend = LocalBackend(workers, pool.ledger.seconds_used, watch, ctrl_c)
    try:
        drive(pool, backend)
    finally:
        workers.stop()
        pool.ledger.seconds_used = backend.seconds_used()


def job_count(n_jobs: object) -> int:
    """Read `n_jobs` as scikit-learn does: -1 is all cores, -2 all but one."""
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"n_jobs must be a whole number other than 0, or None, not {n_jobs!r}")
    jobs = int(n_jobs)
    return jobs if jobs > 0 else max(1, available_cores() + 1 + jobs)


def available_cores() -> int:
    """Count as scikit-learn does, which heeds a container's quota and the process's affinity."""
    from joblib import cpu_count  # a command that starts no threads need not wait for it

    return int(cpu_count())
