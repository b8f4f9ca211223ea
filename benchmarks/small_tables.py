"""Small, noisy tables, where a search can easily do far worse than a linear model.

python -m benchmarks.small_tables [--seconds 1.5] [--prefer NAME] [--loss NAME]
"""

import argparse

import numpy as np
from sklearn.linear_model import LinearRegression

from benchmarks.own import add_choice_options, choice_options, evopool_formula
from benchmarks.scoring import model_rmse, sympy_size, test_rmse
from benchmarks.tables import SMALL_TABLES, public_table, split_table


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1.5)
    parser.add_argument("--splits", type=int, default=20)
    add_choice_options(parser)
    arguments = parser.parse_args()
    options = choice_options(arguments) | {"seconds": arguments.seconds}
    print("| table | rows | median over linear | worst over linear | size |\n|---|---|---|---|---|")
    for name in SMALL_TABLES:
        table, ratios, sizes = public_table(name), [], []
        for seed in range(arguments.splits):
            split = split_table(name, table, seed)
            formula = evopool_formula(split, **options)["formula"]
            ratios.append(test_rmse(formula, split) / model_rmse(LinearRegression(), split))
            sizes.append(sympy_size(formula))
        spread = f"{np.median(ratios):.3f} | {max(ratios):.2f}"
        print(f"| {name} | {len(table)} | {spread} | {np.median(sizes):.0f} |")


if __name__ == "__main__":
    main()
