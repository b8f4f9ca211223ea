"""The default method on f1 to f13 with the optimum off centre. It resumes where it stopped.

python -m benchmarks.minimising.shifted [--seeds 2]
"""

import argparse

import numpy as np
from scipy.stats import gmean

from benchmarks.minimising.functions import FUNCTIONS
from benchmarks.minimising.runs import run_to_target


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=2)
    seeds = range(parser.parse_args().seeds)
    print("| | median | most | reached | share of the paper's CBS-CoDE |\n" + "|---" * 5 + "|")
    shares = []
    for name, function in FUNCTIONS.items():
        runs = [run_to_target(name, "default", seed, shifted=True) for seed in seeds]
        thousands = [run["evaluations"] / 1000 for run in runs]
        shares.append(np.median(thousands) / function.paper_cbs_code)
        print(
            f"| {name} | {np.median(thousands):.3g} | {max(thousands):.3g} "
            f"| {sum(run['reached'] for run in runs)} | {shares[-1]:.3f} |",
            flush=True,
        )
    print(f"\nThe geometric mean of the shares is {gmean(shares):.3f}.")


if __name__ == "__main__":
    main()
