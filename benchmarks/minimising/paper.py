"""Reruns Table 1 and Figure 1 of Zhang, Huang and Hu (2019). It resumes where it stopped.

python -m benchmarks.minimising.paper [--runs 30] [--jobs 2]
"""

import argparse
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import ranksums

from benchmarks.minimising.functions import FUNCTIONS
from benchmarks.minimising.runs import MARKS, run_to_target

METHODS = {"cbs-code": "CBS-CoDE", "code": "CoDE"}


def column(runs, key):
    return np.array([run[key] for run in runs])


def verdict(screened, plain):
    """+ if CBS-CoDE needs fewer evaluations, - if more, ~ if Wilcoxon cannot tell at 95%."""
    test = ranksums(column(screened, "evaluations"), column(plain, "evaluations"))
    return "~" if test.pvalue >= 0.05 else "+" if test.statistic < 0 else "-"


def print_table(results):
    print("| | target | CBS-CoDE | reached | paper | CoDE | reached | paper | verdict | paper |")
    print("|---" * 10 + "|")
    verdicts = Counter()
    for name, function in FUNCTIONS.items():
        cells, printed = (
            [name, f"{function.target:g}"],
            (function.paper_cbs_code, function.paper_code),
        )
        for method, thousands in zip(METHODS, printed, strict=True):
            runs = results[name, method]
            mean, reached = column(runs, "evaluations").mean(), column(runs, "reached").sum()
            cells += [f"{mean / 1000:.3g}", str(reached), f"{thousands:g}"]
        ours = verdict(*(results[name, method] for method in METHODS))
        verdicts[ours] += 1
        print(f"| {' | '.join(cells)} | {ours} | {'+' if printed[0] < printed[1] else '-'} |")
    print(f"\n+/-/~: {verdicts['+']}/{verdicts['-']}/{verdicts['~']}")


def draw(results, path):
    figure, axes = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
    for name, chart in zip(("f7", "f10"), axes, strict=True):
        for method, label in METHODS.items():
            runs = results[name, method]
            shown = column(runs, "evaluations").max() >= MARKS
            chart.semilogy(MARKS[shown], column(runs, "curve").mean(axis=0)[shown], label=label)
        chart.set(title=name, xlabel="evaluations", ylabel="mean best value")
    axes[0].legend()
    figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--figure", default="docs/images/cbs-figure-1.png")
    arguments = parser.parse_args()
    seeds, names, methods = zip(*product(range(arguments.runs), FUNCTIONS, METHODS), strict=True)
    results = defaultdict(list)
    with ProcessPoolExecutor(arguments.jobs) as processes:
        runs = processes.map(partial(run_to_target, shifted=False), names, methods, seeds)
        for name, method, run in zip(names, methods, runs, strict=True):
            results[name, method].append(run)
    print_table(results)
    draw(results, arguments.figure)


if __name__ == "__main__":
    main()
