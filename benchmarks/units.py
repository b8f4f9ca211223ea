"""How many dimensional laws come back from few noisy rows, with their units and without.

python -m benchmarks.units [--seconds 1.5] [--seeds 3] [--half even]

The file of laws is as for `benchmarks.laws`, with two more columns: the units of the variables and
of the target, and the known constants. Each fit gets the evaluations that about so many seconds
give on one core. Resumes where it stopped.
"""

import argparse
import csv
from pathlib import Path

import numpy as np

from benchmarks.laws import read_laws
from benchmarks.own import evopool_formula
from benchmarks.scoring import halves, predictions
from benchmarks.tables import Split
from evopool_core.regression.search.schedule import seconds_of

LAWS = Path(__file__).with_name("laws-with-units.tsv")
ROWS, NOISE = 50, 0.05  # the noise is a share of each row's value


def unit_options(row):
    *units, target_unit = row["units"].split()
    return {
        "units": {f"x{place}": unit for place, unit in enumerate(units)},
        "target_unit": target_unit,
        "known_constants": dict(one.split("=") for one in row["constants"].split(";") if one),
    }


def outcomes(law, options, arguments):
    """Tell for each seed whether the law came back without its units, and with them."""
    evaluations, found = int(arguments.seconds / seconds_of(1, ROWS)), []
    for seed in range(arguments.seeds):
        random = np.random.default_rng(seed)
        inputs = law.inputs(ROWS, random)
        target = predictions(law.formula, inputs) * (1 + NOISE * random.standard_normal(ROWS))
        split = Split(law.name, seed, inputs, target, inputs[:0], target[:0])
        fits = [evopool_formula(split, evaluations=evaluations, **own) for own in ({}, options)]
        found.append([law.is_found_in(fit["formula"]) for fit in fits])
        if not found[-1][1]:
            print(f"  missed {law.formula} with its units: {fits[1]['formula']}")
    return np.array(found)


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--seconds", type=float, default=1.5)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--half", choices=("even", "odd"), help="the even laws were tuned on")
    arguments = parser.parse_args()
    rows = csv.DictReader(LAWS.read_text().splitlines(), delimiter="\t")
    laws = list(zip(read_laws(LAWS), map(unit_options, rows), strict=True))
    results = []
    for law, options in laws[arguments.half == "odd" :: 2] if arguments.half else laws:
        results.append(outcomes(law, options, arguments))
        print(law.name, "without and with units:", *results[-1].sum(axis=0), flush=True)
    for name, part in ({arguments.half: results} if arguments.half else halves(results)).items():
        free, told = np.concatenate(part).T
        print(
            f"{name}: of {len(free)} fits, {free.sum()} without units and {told.sum()} with them. "
            f"Units recover {told[~free].sum()} of the {(~free).sum()} missed, "
            f"and lose {free[~told].sum()}."
        )


if __name__ == "__main__":
    main()
