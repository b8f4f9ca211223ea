"""What a defined function or a typed loss costs, in start-up and in speed.

python -m benchmarks.knowledge.typed

Start-up is the wall time of `evopool fit` with one evaluation. Speed is evaluations for each second
of a whole fit of the concrete table, on one core. Each figure is the best of three.
"""

import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.own import warm_up
from evopool import SymbolicRegressor

TABLE = Path(__file__).parents[2] / "examples/concrete.csv"
EVALUATIONS, REPEATS = 300_000, 3
CASES = [
    ("loss", "squared"),
    ("define", "bump(x)=exp(-x**2)"),
    ("define", "hill(a, b)=a**2/(a**2 + b**2 + 1)"),
    ("loss", "quantile:0.9"),
    ("loss", "abs(y - p)/sqrt(y)"),
    ("loss", "p - y*log(p)"),
]


def least_seconds(work):
    def seconds(seed):
        started = time.perf_counter()
        work(seed)
        return time.perf_counter() - started

    return min(map(seconds, range(REPEATS)))


def start_up(name, text, _):
    fit = "-m", "evopool", "fit", TABLE, "--evaluations", "1", "--loss", "squared"
    subprocess.run([sys.executable, *fit, f"--{name}", text], check=True, capture_output=True)


def fit(table, name, text, seed):
    options = {"loss": "squared", "evaluations": EVALUATIONS, "n_jobs": 1} | {name: text}
    SymbolicRegressor(random_state=seed, **options).fit(table[:, :-1], table[:, -1])


def main():
    warm_up()
    table, plain = np.loadtxt(TABLE, delimiter=",", skiprows=1), None
    for name, text in CASES:
        start = least_seconds(partial(start_up, name, text))
        speed = EVALUATIONS / least_seconds(partial(fit, table, name, text))
        plain = plain or (start, speed)
        print(
            f"{name} {text:36} starts in {start:.2f} s ({start - plain[0]:+.2f}), "
            f"{speed:,.0f} evaluations a second ({speed / plain[1]:.2f})"
        )


if __name__ == "__main__":
    main()
