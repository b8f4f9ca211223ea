"""What more machines buy: runs with the species and the budget that so many workers would have.

python -m benchmarks.more_workers [--data FOLDER] --tables A B C [--prefer NAME] [--loss NAME]

A run's course does not depend on who does its tasks, so one core can stand in for them all.
"""

import argparse

from benchmarks.own import add_choice_options, choice_options, evopool_formula
from benchmarks.scoring import geometric_mean, test_rmse
from benchmarks.tables import add_table_options, splits_of
from evopool_core.regression.tuning import SPECIES_PER_WORKER

WORKERS = (1, 4, 16, 64)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--evaluations", type=int, default=25_000, help="for each worker")
    add_table_options(parser)
    add_choice_options(parser, "accurate", "squared")
    arguments = parser.parse_args()
    common = choice_options(arguments)
    splits = splits_of(arguments)
    print(f"| workers | {' | '.join(map(str, WORKERS))} |\n|---{'|---' * len(WORKERS)}|")
    for table in dict.fromkeys(split.table for split in splits):
        means = []
        for workers in WORKERS:
            options = common | {
                "evaluations": workers * arguments.evaluations,
                "species": workers * SPECIES_PER_WORKER,
            }
            own = [split for split in splits if split.table == table]
            means.append(
                geometric_mean(
                    [test_rmse(evopool_formula(s, **options)["formula"], s) for s in own]
                )
            )
        print(f"| {table} | {' | '.join(f'{mean:.3g}' for mean in means)} |")


if __name__ == "__main__":
    main()
