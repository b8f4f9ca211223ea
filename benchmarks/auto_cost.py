"""What inferring the noise costs where it finds nothing: `auto` over `squared`, in CPU time.

python -m benchmarks.auto_cost [--seeds 3] [--rows 100 2000] [--evaluations 10000]

Both spend the same evaluations on one core. Resumes where it stopped.
"""

import argparse
import time
from functools import partial
from itertools import product

import numpy as np

from benchmarks.cache import cached
from benchmarks.own import search_version
from benchmarks.scoring import predictions
from evopool import SymbolicRegressor

LAW, COLUMNS, NOISE = "2.5*x0*x1 + 3.2*sqrt(x2) - x3", 6, 0.2


def measure(rows, evaluations, seed):
    random = np.random.default_rng(seed)
    inputs = random.uniform(1, 5, (rows, COLUMNS))
    truth = predictions(LAW, inputs)
    target = truth + random.normal(0, NOISE * truth.std(), rows)
    run = {}
    SymbolicRegressor(evaluations=1000, n_jobs=1).fit(inputs, target)  # loads all that both need
    # The order alternates, since the first fit finds the processor's caches cold.
    for loss in ("auto", "squared")[:: (-1) ** seed]:
        model = SymbolicRegressor(evaluations=evaluations, loss=loss, n_jobs=1, random_state=seed)
        started = time.process_time()
        model.fit(inputs, target)
        run[loss] = {"seconds": time.process_time() - started, "loss": model.result_["loss"]}
    return run


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=(100, 2000, 100_000))
    parser.add_argument("--evaluations", type=int, nargs="+", default=(10_000, 100_000, 500_000))
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    if "loss" not in SymbolicRegressor().get_params():
        parser.exit(message="This evopool has only the squared loss.\n")
    print("| rows | evaluations | ended as squared | squared, s | auto, s | ratio |")
    print("|---|---|---|---|---|---|")
    for rows, evaluations in product(arguments.rows, arguments.evaluations):
        key = f"auto-cost-{search_version()}-{rows}-{evaluations}"
        runs = [
            cached(f"{key}-{seed}", partial(measure, rows, evaluations, seed))
            for seed in range(arguments.seeds)
        ]
        kept = [run for run in runs if run["auto"]["loss"] == "squared"]
        plain, auto = (
            np.median([r[loss]["seconds"] for r in kept]) for loss in ("squared", "auto")
        )
        cells = f"{len(kept)} of {len(runs)} | {plain:.3f} | {auto:.3f} | {auto / plain:.2f}"
        print(f"| {rows:,} | {evaluations:,} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
