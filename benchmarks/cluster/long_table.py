"""The same fit of a million rows, in two threads and on a cluster with two workers.

python -m benchmarks.cluster.long_table

Each time is the median of three, and each fit has a target of its own, so that no upload is reused.
"""

import statistics
import tempfile
from pathlib import Path

from benchmarks.interfaces.inputs import inputs
from benchmarks.interfaces.local import warm_up
from benchmarks.interfaces.timing import once
from evopool import SymbolicRegressor
from tests.rigs.cluster import open_rig

BUDGETS = {"evaluations": 300}, {}, {"seconds": 2}


def seconds_of(table, **options):
    model = SymbolicRegressor(random_state=0, n_jobs=2, **options)
    return statistics.median(once(model.fit, table.X, table.y + shift) for shift in range(3))


def main():
    with tempfile.TemporaryDirectory() as folder, open_rig() as rig:
        small, table, _ = inputs(Path(folder))
        warm_up(small)
        rig.start_all(workers=2)
        warm_up(small, url=rig.url)
        print("| budget | local | cluster | ratio |\n|---|---|---|---|")
        for budget in BUDGETS:
            here, there = (seconds_of(table, url=url, **budget) for url in (None, rig.url))
            print(f"| {budget or 'default'} | {here:.2f} | {there:.2f} | {there / here:.2f} |")


if __name__ == "__main__":
    main()
