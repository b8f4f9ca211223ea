"""What `minimize` gains from more workers, and what it adds to each call.

python -m benchmarks.costly_calls jobs        # a call of 0.2 s: 8 processes against one
python -m benchmarks.costly_calls workers     # the same on a cluster
python -m benchmarks.costly_calls target      # the time to reach the same value
python -m benchmarks.costly_calls overhead    # a call of nearly nothing, at 30 dimensions
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from evopool import Optimizer, minimize
from evopool.minimising.remote import fetch_minimum, start_minimising
from evopool.progress import Voice
from evopool_core.minimising.objective import Reference
from evopool_core.minimising.request import MinimiseRequest
from tests.rigs.cluster import open_rig, wait_for

OBJECTIVES = Path(__file__).with_name("objectives.py")
SLOW, CHEAP, VALLEY = (f"{OBJECTIVES}:{name}" for name in ("slow", "cheap", "slow_valley"))
WORKERS, BOUNDS, TARGET = 8, [(-5, 5)] * 5, 1e-3


def compare_jobs(evaluations):
    times = []
    for jobs in (1, WORKERS):
        started = time.perf_counter()
        minimize(SLOW, BOUNDS, evaluations=evaluations, seed=0, n_jobs=jobs)
        times.append(time.perf_counter() - started)
        print(f"n_jobs {jobs} {times[-1]:6.1f} s {times[0] / times[-1]:5.2f}x", flush=True)


def compare_times_to_target(evaluations):
    """Each has the batch that follows from its jobs."""
    for jobs in (1, WORKERS):
        options = {"evaluations": evaluations, "target": TARGET, "n_jobs": jobs}
        runs = [minimize(VALLEY, [(-2, 2)] * 3, seed=seed, **options) for seed in range(5)]
        seconds, calls = np.median([(run.seconds, run.nfev) for run in runs], axis=0)
        reached = sum(run.success for run in runs)
        print(f"n_jobs {jobs} {seconds:6.1f} s, {calls:.0f} calls; {reached} reached", flush=True)


def compare_workers(evaluations):
    options = {"bounds": BOUNDS, "evaluations": evaluations, "seed": 0}
    times, outcomes = [], set()

    def measure(workers, search, remark=""):
        started = time.perf_counter()
        found = search()
        times.append(time.perf_counter() - started)
        outcomes.add((tuple(found.x), found.fun, found.nfev))
        speed = times[0] / times[-1]
        print(f"workers {workers} {times[-1]:6.1f} s {speed:5.2f}x {remark}", flush=True)

    with open_rig() as rig:

        def search(disturb=lambda run: None):
            run = start_minimising(
                rig.cluster, Reference.parse(SLOW), MinimiseRequest(**options)
            ).id
            disturb(run)
            return fetch_minimum(rig.cluster, rig.cluster.follow(run), None, Voice())

        def kill_one(run):
            wait_for(lambda: rig.store.status(run).evaluations >= evaluations // 2)
            own = f"-{rig.pid('worker0')}-"
            wait_for(lambda: any(own in each.name and each.run for each in rig.store.workers()))
            rig.end("worker0")

        rig.start_all(workers=0)
        for workers in (1, WORKERS):
            for number in range(len(rig.store.workers()), workers):
                rig.start_worker(f"worker{number}", None, "--objective", SLOW)
            wait_for(lambda workers=workers: len(rig.store.workers()) == workers, 300)
            measure(workers, search)
        measure(WORKERS, lambda: search(kill_one), "one got kill -9 halfway")
        print(f"leases that ran out: {rig.metric('expired_leases_total'):.0f}")
    print("the results are the same" if len(outcomes) == 1 else f"the results DIFFER: {outcomes}")


def measure_overhead(evaluations):
    bounds, cheap = [(-5, 5)] * 30, Reference.parse(CHEAP).load()

    def bare(count):
        optimizer = Optimizer(bounds, seed=0)
        while optimizer.nfev < count:
            points = optimizer.ask()[: count - optimizer.nfev]
            optimizer.tell(points, [cheap(x) for x in points])

    def microseconds(search, count):
        started = time.perf_counter()
        search(count)
        return 1e6 * (time.perf_counter() - started) / count

    def through(**options):
        return lambda count: minimize(CHEAP, bounds, evaluations=count, seed=0, **options)

    def recorded(count):
        with tempfile.TemporaryDirectory() as folder:
            through(log=f"{folder}/log.csv", checkpoint=f"{folder}/run")(count)

    ways = {
        "ask and tell alone": bare,
        "minimize": through(),
        "with log and checkpoint": recorded,
        "in a process": through(timeout=60),
    }
    through()(100)  # imports
    rounds = [[microseconds(way, evaluations) for way in ways.values()] for _ in range(3)]
    print(f"microseconds for each evaluation, the median of three runs of {evaluations:,}")
    for name, cost in zip(ways, np.median(rounds, axis=0), strict=True):
        print(f"{name:24} {cost:5.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parts = {
        "jobs": (compare_jobs, 400),
        "workers": (compare_workers, 400),
        "target": (compare_times_to_target, 1000),
        "overhead": (measure_overhead, 5000),
    }
    parser.add_argument("what", choices=parts)
    parser.add_argument("--evaluations", type=int)
    arguments = parser.parse_args()
    measure, evaluations = parts[arguments.what]
    measure(arguments.evaluations or evaluations)


if __name__ == "__main__":
    main()
