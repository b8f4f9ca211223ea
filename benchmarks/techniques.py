"""What each technique of the default preset is worth: the accuracy benchmark without it.

python -m benchmarks.techniques [--data FOLDER] [--prefer accurate] [--loss squared]
"""

import argparse

from benchmarks.accuracy import measure, ratio
from benchmarks.own import add_choice_options, choice_options
from benchmarks.tables import add_table_options, splits_of

WITHOUT = {
    "nothing": {},
    "fitting each offspring": {"settings": {"fit_offspring": False}},
    "guided growth": {"settings": {"growth_candidates": 0}},
    "all mutations but the paper's": {"settings": {"mutation": "subtree"}},
    "skipping unpromising offspring": {"settings": {"promising_ratio": 1000}},
    "speciation and sharing": {"settings": {"speciation": False}},
    "row samples": {"settings": {"sample_rows": False}},
    "rejecting poles": {"settings": {"reject_poles": False}},
    "a price on nodes": {"settings": {"parsimony": 0}},
    "scouts": {"settings": {"scouts": False}},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1.5)
    add_table_options(parser)
    add_choice_options(parser, "accurate", "squared")
    arguments = parser.parse_args()
    common = choice_options(arguments) | {"seconds": arguments.seconds}
    splits = splits_of(arguments)
    print("| without | error ratio | size ratio | worst split over linear |\n|---|---|---|---|")
    for name, options in WITHOUT.items():
        runs = [measure(split, **common, **options) for split in splits]
        worst = max(run["rmse"] / run["linear_rmse"] for run in runs)
        print(f"| {name} | {ratio(runs, 'rmse'):.3f} | {ratio(runs, 'size'):.2f} | {worst:.2f} |")


if __name__ == "__main__":
    main()
