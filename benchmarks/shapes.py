"""What known directions are worth just beyond the rows, and what proving them costs.

python -m benchmarks.shapes [--seconds 2] [--seeds 3] [--tables concrete auto]

Each fit gets the evaluations that about so many seconds give on one core, and its speed is taken
from the processor time of the whole fit. Resumes where it stopped.
"""

import argparse
import time

import numpy as np

from benchmarks.cache import cached
from benchmarks.own import search_version, warm_up
from benchmarks.scoring import geometric_mean, halves, test_rmse
from benchmarks.tables import edge_splits, public_frame
from evopool import SymbolicRegressor
from evopool_core.regression.search.schedule import seconds_of

# name: (R package, table, target, columns to leave out), increasing, decreasing.
# The directions are the textbook ones, and every target is positive.
TABLES = {
    "concrete": (
        ("modeldata", "concrete", "compressive_strength"),
        "cement blast_furnace_slag fly_ash age",
        "water",
    ),
    "auto": (("ISLR", "Auto", "mpg"), "year", "weight horsepower displacement"),
    "boston": (("MASS", "Boston", "medv"), "rm", "lstat crim nox ptratio"),
    "ozone": (("datasets", "airquality", "Ozone"), "Temp Solar.R", "Wind"),
    "cpus": (("MASS", "cpus", "perf", ["estperf"]), "mmin mmax cach chmin chmax", "syct"),
    "windsor": (("Ecdat", "Housing", "price"), "lotsize bedrooms bathrms stories garagepl", ""),
    "computers": (("Ecdat", "Computers", "price"), "speed hd ram screen", "trend"),
    "diamonds": (("ggplot2", "diamonds", "price"), "carat x y z", ""),
    "quakes": (("datasets", "quakes", "stations"), "mag", ""),
    "wages": (("AER", "CPS1985", "wage", ["age"]), "education experience", ""),
}
ARMS = "free", "shapes", "shapes and domain"


def fit(split, seed, seconds, options):
    warm_up()
    evaluations = int(seconds / seconds_of(1, len(split.train_target)))
    model = SymbolicRegressor(evaluations=evaluations, n_jobs=1, random_state=seed, **options)
    started = time.process_time()
    model.fit(split.train_inputs, split.train_target)
    speed = model.evaluations_ / (time.process_time() - started)
    return {"formula": model.formula_, "speed": speed}


def measure(name, arguments):
    """Give each arm's error and speed, as geometric means over the splits and seeds."""
    source, rising, falling = TABLES[name]
    frame = public_frame(*source).select_dtypes("number").dropna()
    names, table = {c: f"x{i}" for i, c in enumerate(frame.columns[:-1])}, frame.to_numpy(float)
    shapes = {
        "increasing": [names[column] for column in rising.split()],
        "decreasing": [names[column] for column in falling.split()],
        "target_range": (0, None),
    }
    domain = {own: (frame[column].min(), frame[column].max()) for column, own in names.items()}
    results = []
    for arm, options in zip(ARMS, ({}, shapes, shapes | {"domain": domain}), strict=True):
        errors, speeds = [], []
        for split in edge_splits(name, table):
            for seed in range(arguments.seeds):
                key = f"{search_version()}-{split.fingerprint}-{seed}-{arguments.seconds}-{arm}"
                asked = split, seed, arguments.seconds, options
                found = cached(f"shapes-{key}", lambda asked=asked: fit(*asked))
                errors.append(test_rmse(found["formula"], split))
                speeds.append(found["speed"])
        results.append((geometric_mean(errors), geometric_mean(speeds)))
    return (np.array(results[1:]) / results[0]).T.ravel()


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--seconds", type=float, default=2.0)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    arguments = parser.parse_args()
    print("Each figure is over that of a fit with no shapes.\n")
    print("| table | error | with a domain | speed | with a domain |\n|---|---|---|---|---|")

    def show(name, ratios):
        print(f"| {name} | {' | '.join(f'{ratio:.2f}' for ratio in ratios)} |", flush=True)

    rows = []
    for name in arguments.tables:
        rows.append(measure(name, arguments))
        show(name, rows[-1])
    for name, part in halves(rows).items():
        show(name, map(geometric_mean, np.transpose(part)))


if __name__ == "__main__":
    main()
