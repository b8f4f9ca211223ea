"""Draws test error against time for evopool, Operon and gplearn, on one core each.

python -m benchmarks.error_against_time [--data FOLDER] [--prefer accurate] [--loss squared]
"""

import argparse
import time

import matplotlib.pyplot as plt
import numpy as np
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import LinearRegression

from benchmarks.cache import cached
from benchmarks.operon import operon_formula
from benchmarks.own import add_choice_options, choice_options, evopool_formula
from benchmarks.scoring import geometric_mean, model_rmse, rmse, test_rmse
from benchmarks.tables import add_table_options, splits_of

OWN_SECONDS = (0.15, 0.5, 1.5, 30.0)
PEER_SECONDS = (1, 3, 30)  # Operon takes whole seconds
GPLEARN_SECONDS = (1, 5)


def gplearn_errors(split):
    """gplearn has no time limit, so it runs a generation at a time, on standardised data."""
    from gplearn.genetic import SymbolicRegressor

    centre, spread = split.train_inputs.mean(axis=0), split.train_inputs.std(axis=0)
    train, test = ((x - centre) / spread for x in (split.train_inputs, split.test_inputs))
    mean, scale = split.train_target.mean(), split.train_target.std()
    functions = ("add", "sub", "mul", "div", "sqrt", "log", "sin", "cos")
    search = SymbolicRegressor(
        function_set=functions, metric="rmse", warm_start=True, random_state=split.seed
    )
    search.generations, errors, started = 0, [], time.perf_counter()
    for seconds in GPLEARN_SECONDS:
        while time.perf_counter() - started < seconds:
            search.generations += 1
            search.fit(train, (split.train_target - mean) / scale)
        errors.append(rmse(search.predict(test) * scale + mean, split.test_target))
    return errors


def errors_of(split, options):
    """Give each tool's test errors, in the order of its times."""
    ours = [evopool_formula(split, seconds=seconds, **options) for seconds in OWN_SECONDS]
    operons = [operon_formula(split, seconds) for seconds in PEER_SECONDS]
    return {
        "evopool": [test_rmse(fit["formula"], split) for fit in ours],
        "Operon": [test_rmse(fit["formula"], split) for fit in operons],
        "gplearn": cached(
            f"gplearn-{split.fingerprint}-{split.seed}", lambda: gplearn_errors(split)
        ),
        "gradient boosting": [model_rmse(GradientBoostingRegressor(random_state=0), split)],
        "linear model": [model_rmse(LinearRegression(), split)],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--figure", default="docs/images/error-against-time.png")
    add_table_options(parser)
    add_choice_options(parser, "accurate", "squared")
    arguments = parser.parse_args()
    options = choice_options(arguments)
    runs = [errors_of(split, options) for split in splits_of(arguments)]
    times = {"evopool": OWN_SECONDS, "Operon": PEER_SECONDS, "gplearn": GPLEARN_SECONDS}
    figure, axes = plt.subplots(figsize=(7, 4.5), layout="constrained")
    for tool, style in zip(runs[0], ("o-", "s-", "^-", "--", ":"), strict=True):
        relative = np.array([np.divide(run[tool], run["linear model"]) for run in runs])
        means = [geometric_mean(column) for column in relative.T]
        print(tool, np.round(means, 3))
        if tool in times:
            axes.plot(times[tool], means, style, label=tool)
        else:
            axes.axhline(means[0], linestyle=style, color="grey", label=tool)
    axes.set(xscale="log", xlabel="seconds on one core", ylabel="test RMSE over the linear model's")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.legend()
    figure.savefig(arguments.figure, dpi=100)


if __name__ == "__main__":
    main()
