"""Test error and formula size beside Operon's 30 s, on one core each. Resumes where it stopped.

python -m benchmarks.accuracy --seconds 1.5 [--data FOLDER] [--prefer accurate] [--loss squared]

Operon picks its least squared error, so by default evopool is asked for the same.
"""

import argparse

import numpy as np
from sklearn.linear_model import LinearRegression

from benchmarks.operon import operon_formula
from benchmarks.own import add_choice_options, choice_options, evopool_formula
from benchmarks.scoring import geometric_mean, model_rmse, sympy_size, test_rmse
from benchmarks.tables import add_table_options, splits_of

OPERON_SECONDS = 30


def measure(split, **options):
    ours, theirs = evopool_formula(split, **options), operon_formula(split, OPERON_SECONDS)
    return {
        "table": split.table,
        "rmse": test_rmse(ours["formula"], split),
        "size": sympy_size(ours["formula"]),
        "seconds": ours["seconds"],
        "operon_rmse": test_rmse(theirs["formula"], split),
        # Standardising the inputs is this benchmark's doing, so it is not counted against Operon.
        "operon_size": sympy_size(theirs["standardised"]),
        "linear_rmse": model_rmse(LinearRegression(), split),
    }


def table_medians(runs):
    tables = dict.fromkeys(run["table"] for run in runs)
    measures = [key for key in runs[0] if key != "table"]
    return {
        table: {
            key: np.median([run[key] for run in runs if run["table"] == table]) for key in measures
        }
        for table in tables
    }


def ratio(runs, measure):
    """The geometric mean of ours over Operon's."""
    return geometric_mean([run[measure] / run[f"operon_{measure}"] for run in runs])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1.5)
    add_table_options(parser)
    add_choice_options(parser, "accurate", "squared")
    arguments = parser.parse_args()
    options = choice_options(arguments) | {"seconds": arguments.seconds}
    runs = [measure(split, **options) for split in splits_of(arguments)]
    medians = table_medians(runs)
    print("| table | RMSE | Operon's | linear | size | Operon's |\n|---|---|---|---|---|---|")
    for table, row in medians.items():
        errors = " | ".join(f"{row[key]:.4g}" for key in ("rmse", "operon_rmse", "linear_rmse"))
        print(f"| {table} | {errors} | {row['size']:.0f} | {row['operon_size']:.0f} |")
    for name, rows in (("each table's median", medians.values()), ("every split", runs)):
        print(f"Over {name}: error ratio {ratio(rows, 'rmse'):.3f}, size {ratio(rows, 'size'):.3f}")
    worst = max(runs, key=lambda run: run["rmse"] / run["linear_rmse"])
    print(f"Worst split: {worst['rmse'] / worst['linear_rmse']:.2f} of linear, on {worst['table']}")
    print(f"Longest fit: {max(run['seconds'] for run in runs):.2f} s")


if __name__ == "__main__":
    main()
