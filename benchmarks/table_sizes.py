"""A planted three-column formula under noise, in very long and very wide tables, on all cores.

python -m benchmarks.table_sizes

Each table gets a process of its own, whose peak memory includes the table.
"""

import multiprocessing
import re
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from benchmarks.own import warm_up
from benchmarks.recovery import is_the_law
from benchmarks.scoring import predictions
from evopool import SymbolicRegressor

PLANTED = ("2.5*{}*{} + 3.2*sin({})", "1.7*{}**2/{} - 0.8*{}", "4.1*{}*exp(-0.6*{}) + 1.3*log({})")
NOISE = 0.1  # of the target's spread
SECONDS = 5
SHAPES = ((200, 1000), (1_000_000, 10), (10_000_000, 10))


def measure(rows, columns, number):
    warm_up()
    random = np.random.default_rng(number)
    inputs = random.uniform(1, 5, (rows, columns))
    law = PLANTED[number].format(*(f"x{i}" for i in random.choice(columns, 3, replace=False)))
    target = predictions(law, inputs)
    target += random.normal(0, NOISE * target.std(), rows)
    started = time.perf_counter()
    formula = SymbolicRegressor(seconds=SECONDS, random_state=0).fit(inputs, target).formula_
    seconds = time.perf_counter() - started
    mebibytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    found = is_the_law(formula, law, random.uniform(1, 5, (1000, columns)), tolerance=NOISE)
    shown = re.sub(r"\d+\.\d+", lambda number: f"{float(number[0]):.3g}", formula)
    return f"| {rows:,} x {columns:,} | {seconds:.2f} | {mebibytes:.0f} | {found} | `{shown}` |"


def main():
    print("| table | seconds | peak MiB | recovered | formula |\n|---|---|---|---|---|")
    for shape in SHAPES:
        for number in range(len(PLANTED)):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                print(process.submit(measure, *shape, number).result(), flush=True)


if __name__ == "__main__":
    main()
