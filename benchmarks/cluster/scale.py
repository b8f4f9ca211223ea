"""How busy one store and one coordinator keep many workers, and what a task costs each service.

    python -m benchmarks.cluster.scale --workers 256

The workers are real but for `evolve`, which waits and then gives the result that the same task had
in a local run. That run is recorded first, in a file that later calls read and add to.
"""

import argparse
import tempfile
import threading
import time
from pathlib import Path

from msgspec import msgpack

from evopool_core.pool.tasks import Result, StopFlag
from evopool_core.regression.evolution.evolver import RegressionEvolver
from evopool_core.regression.problem import new_pool
from evopool_core.regression.search.request import FitRequest
from evopool_worker.worker import Worker
from tests.rigs.cluster import SERVICES, example_dataset, open_rig, wait_for

REQUEST = {"evaluations": 10**12, "species": 1024}
WARM_UP_SECONDS = 8


def recorded_results(file, tasks, minutes):
    """Give the run's first results, or None if recording them needs another call."""
    pool = new_pool(example_dataset().observations, FitRequest(**REQUEST))
    results, parts = [], None
    if file.exists():
        results, parts = msgpack.decode(
            file.read_bytes(), type=tuple[list[Result], dict[str, bytes]]
        )
        pool.restore(parts)
    if len(results) < tasks:
        evolver, deadline = RegressionEvolver(pool.problem.data), time.monotonic() + 60 * minutes
        pool.plan()
        while len(results) < tasks and time.monotonic() < deadline:
            results.append(evolver.evolve(pool.tasks[len(results)], StopFlag()))
            pool.merge(results[-1])
            pool.plan()
        file.write_bytes(msgpack.encode([results, pool.parts()]))
    print(f"{len(results):,} tasks are recorded, and {tasks:,} are needed")
    return results if len(results) >= tasks else None


class Replay:
    def __init__(self, results, seconds):
        self.results, self.seconds = results, seconds

    def evolve(self, task, stop):
        time.sleep(self.seconds)
        return self.results[task.number]


def measure(replay, workers, seconds):
    with open_rig() as rig:
        rig.start_all(workers=0)
        worker = Worker(rig.url, workers, lambda kind, data: replay)
        working = threading.Thread(target=worker.run)
        working.start()
        try:
            wait_for(lambda: len(rig.store.workers()) == workers)
            run = rig.submit(**REQUEST)

            def sample():
                costs = {name: rig.cpu_seconds(name) for name in SERVICES}
                costs["worker"] = time.process_time()
                return rig.store.status(run).tasks, time.monotonic(), costs

            time.sleep(WARM_UP_SECONDS)
            first, started, before = sample()
            last = first
            while last < len(replay.results) - 1024 and time.monotonic() < started + seconds:
                time.sleep(0.5)
                last, ended, after = sample()
            memory = rig.metric("redis_memory_bytes")
        finally:
            worker.close()
            working.join()
    rate = (last - first) / (ended - started)
    size = sum(len(result.payload) for result in replay.results[first:last]) / (last - first)
    print(f"{workers} workers, {replay.seconds} s a task, results of {size / 1000:.0f} kB")
    print(f"{rate:.0f} tasks merged a second over {ended - started:.0f} s")
    print(f"workers busy: {rate * replay.seconds / workers:.1%}; Redis holds {memory / 1e6:.0f} MB")
    for name in before:
        cost = (after[name] - before[name]) / (last - first)
        print(
            f"{name:12} {1000 * cost:.2f} ms of CPU a task: one core does {1 / cost:,.0f} a second"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--workers", type=int, default=256)
    parser.add_argument("--task-seconds", type=float, default=1.0)
    parser.add_argument("--seconds", type=float, default=60, help="how long to measure, at most")
    parser.add_argument("--tasks", type=int, default=18_500, help="how many results to record")
    parser.add_argument("--record-minutes", type=float, default=60, help="in this call, at most")
    default = Path(tempfile.gettempdir()) / "evopool-recording.msgpack"
    parser.add_argument("--recording", type=Path, default=default, help="delete it after a change")
    arguments = parser.parse_args()
    results = recorded_results(arguments.recording, arguments.tasks, arguments.record_minutes)
    if results and arguments.seconds:
        measure(Replay(results, arguments.task_seconds), arguments.workers, arguments.seconds)


if __name__ == "__main__":
    main()
