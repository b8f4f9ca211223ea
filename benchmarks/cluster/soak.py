"""Whether the memory of Redis or of a service grows over many real tasks of the smallest size.

python -m benchmarks.cluster.soak --tasks 100000
"""

import argparse
import math
import statistics
import time

import psutil

from tests.rigs.cluster import SERVICES, open_rig

SMALLEST_TASKS = {"task_seconds": 0.0001}  # one generation each
WINDOW = 0.02  # of the tasks: memory is the median of the samples in one, since it jitters


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tasks", type=int, default=100_000)
    tasks, samples = parser.parse_args().tasks, []
    with open_rig() as rig:
        rig.start_all(workers=2)
        run = rig.submit(evaluations=10**12, species=32, settings=SMALLEST_TASKS)
        rig.store.patience_seconds = math.inf
        while (status := rig.store.status(run)).tasks < tasks:
            assert status.state == "running", status
            names = (*SERVICES, "worker0")
            memory = {name: psutil.Process(rig.pid(name)).memory_info().rss for name in names}
            samples.append(
                (status.tasks, memory | {"redis data": rig.metric("redis_memory_bytes")})
            )
            time.sleep(0.5)
    print(f"{status.tasks:,} tasks, {status.evaluations:,} evaluations")
    for name in samples[0][1]:
        half, end = (
            statistics.median(m[name] for at, m in samples if 0 <= share - at / tasks <= WINDOW)
            for share in (0.5, 1.0)
        )
        print(
            f"{name:12} {half / 1e6:6.1f} MB halfway, {end / 1e6:6.1f} last: {end / half - 1:+.1%}"
        )


if __name__ == "__main__":
    main()
