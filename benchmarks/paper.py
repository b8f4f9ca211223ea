"""Reruns the experiment of Juárez-Smith and Trujillo (2016) and draws its Figure 2.

python -m benchmarks.paper [--runs 30] [--jobs 2]

Each run has its own 70/30 split of Boston Housing. It resumes where it stopped.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import ranksums

from benchmarks.cache import cached
from benchmarks.own import search_version
from benchmarks.tables import public_table, split_table
from evopool_core.pool.tasks import StopFlag
from evopool_core.regression.data.observations import Observations, Rows
from evopool_core.regression.evolution.evolver import RegressionEvolver
from evopool_core.regression.problem import new_pool
from evopool_core.regression.search.request import FitRequest

EVALUATIONS = 100_000
MARKS = np.arange(5000, EVALUATIONS + 1, 5000)
PRESETS = {
    "GP": "paper-gp",
    "neat-GP": "paper-neat-gp",
    "GP-LS": "paper-gp-ls",
    "neat-GP-LS": "paper-neat-gp-ls",
}
MEASURES = ("training RMSE of the best", "test RMSE of the best", "mean nodes in the population")
SHORT_TASKS = {"task_seconds": 0.02}  # so that a task ends near every mark


def trace(preset, seed):
    """Give the three measures at the first task's end that reaches each mark."""
    split = split_table("boston", public_table("boston"), seed)
    observations = Observations(
        tuple(f"x{index}" for index in range(split.train_inputs.shape[1])),
        Rows(split.train_inputs, split.train_target),
        Rows(split.test_inputs, split.test_target),
    )
    request = FitRequest(preset=preset, evaluations=EVALUATIONS, seed=seed, settings=SHORT_TASKS)
    pool = new_pool(observations, request)
    evolver, points = RegressionEvolver(pool.problem.data), []
    while tasks := pool.plan():
        pool.merge(evolver.evolve(tasks[0], StopFlag()))
        if passed := int((pool.ledger.budget.spent >= MARKS).sum()) - len(points):
            best = pool.problem.report().chosen
            points += [[best.train_rmse, best.test_rmse, pool.progress().mean_size]] * passed
    return points


def cached_trace(preset, seed):
    return cached(f"paper-{search_version()}-{preset}-{seed}", partial(trace, preset, seed))


def draw(traces, path):
    figure, axes = plt.subplots(2, 3, figsize=(12, 7), layout="constrained")
    for measure, (title, curves, boxes) in enumerate(zip(MEASURES, *axes, strict=True)):
        for name, runs in traces.items():
            curves.plot(MARKS, np.median(runs[:, :, measure], axis=0), label=name)
        curves.set(title=f"Median {title}", xlabel="evaluations")
        finals = [runs[:, -1, measure] for runs in traces.values()]
        boxes.boxplot(finals, tick_labels=list(traces))
        boxes.set(title="At the end of each run", yscale="log")
    axes[0, 0].legend()
    figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--figure", default="docs/images/paper-figure-2.png")
    arguments = parser.parse_args()
    with ProcessPoolExecutor(arguments.jobs) as processes:
        traces = {
            name: np.array(
                list(processes.map(partial(cached_trace, preset), range(arguments.runs)))
            )
            for name, preset in PRESETS.items()
        }
    draw(traces, arguments.figure)
    print(f"| | {' | '.join(MEASURES)} |\n|---|---|---|---|")
    for name, runs in traces.items():
        print(f"| {name} | {' | '.join(f'{m:.3g}' for m in np.median(runs[:, -1], axis=0))} |")
    print("\nWilcoxon rank-sum p for the same three measures:")
    for one, other in combinations(traces, 2):
        p_values = ranksums(traces[one][:, -1], traces[other][:, -1]).pvalue
        print(f"{one} and {other}: {', '.join(f'{p:.2g}' for p in p_values)}")


if __name__ == "__main__":
    main()
