"""How long a run stands still when a process is killed.

    python -m benchmarks.cluster.recovery

Merging is in task order, so the longest gap between two merges bounds the delay. The process is
started again at once. With 1,024 species nobody is idle to take a second copy, and the task waits
for its lease to run out.
"""

import random
import time

from tests.rigs.cluster import open_rig, wait_for

KILLS = 3
CASES = [
    ("one of two workers", 2, "worker0", {}),
    ("one of two workers, 1,024 species", 2, "worker0", {"species": 1024}),
    ("the only worker", 1, "worker0", {}),
    ("the coordinator", 2, "coordinator", {}),
    ("the store", 2, "store", {}),
    ("Redis", 2, "redis", {}),
]


def longest_standstill(rig, run, victim):
    def merged():
        return int(rig.redis.hget(f"evopool:run:{run}", "merged"))

    rig.end(victim)
    killed = changed = time.monotonic()
    rig.revive()
    wait_for(rig.redis_answers)
    longest, last = 0.0, merged()
    while changed < killed + 2:
        wait_for(lambda before=last: merged() > before)
        longest, changed, last = (
            max(longest, time.monotonic() - changed),
            time.monotonic(),
            merged(),
        )
    return longest


def main():
    for title, workers, victim, request in CASES:
        with open_rig() as rig:
            rig.start_all(workers)
            run, gaps = rig.submit(seconds=3600, **request), []
            for _ in range(KILLS):
                wait_for(lambda n=workers: rig.metric("busy_workers") == n)
                time.sleep(random.uniform(0.5, 1.5))
                gaps.append(longest_standstill(rig, run, victim))
        print(f"{title:36} {min(gaps):.1f} to {max(gaps):.1f} s", flush=True)


if __name__ == "__main__":
    main()
