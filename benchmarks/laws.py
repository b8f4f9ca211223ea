"""How many known laws come back as the chosen formula, on one core. Resumes where it stopped.

python -m benchmarks.laws [--laws FILE.tsv] [--noise 0.01] [--tool rils-rols]

A file of laws has the columns name, formula and ranges (`variable:low:high ...`). If NAME.csv
lies beside it, with the target last, those rows are used. Else 1,000 are drawn from the ranges.
"""

import argparse
import csv
import re
from pathlib import Path

import numpy as np

from benchmarks.cache import cached
from benchmarks.own import evopool_formula
from benchmarks.recovery import is_the_law
from benchmarks.scoring import predictions
from benchmarks.tables import Split

ROWS = 1000


def read_laws(path):
    """Yield each law's name, its formula over x0, x1, ..., and its variables' ranges."""
    for row in csv.DictReader(path.read_text().splitlines(), delimiter="\t"):
        variables = [text.split(":") for text in row["ranges"].split()]
        columns = {name: f"x{index}" for index, (name, *_) in enumerate(variables)}
        words = re.split(r"(\b[A-Za-z_]\w*)", row["formula"])
        formula = "".join(columns.get(word, word) for word in words)
        yield row["name"], formula, np.array([ends for _, *ends in variables], float)


def draw(ranges, random):
    return random.uniform(*ranges.T, (ROWS, len(ranges)))


def training_rows(name, law, ranges, arguments):
    """Noise is Gaussian, as a share of the target's root mean square."""
    random, own_rows = np.random.default_rng(0), arguments.laws.with_name(f"{name}.csv")
    if own_rows.exists():
        table = np.loadtxt(own_rows, delimiter=",", skiprows=1)
        inputs, target = table[:, :-1], table[:, -1]
    else:
        inputs = draw(ranges, random)
        target = predictions(law, inputs)
    noise = arguments.noise * np.sqrt(np.mean(target**2)) * random.standard_normal(len(target))
    return Split(name, 0, inputs, target + noise, inputs[:0], target[:0])


def rils_rols_formula(split, seconds):
    def fit():
        from rils_rols.rils_rols import RILSROLSRegressor

        search = RILSROLSRegressor(max_fit_calls=10**9, max_time=int(seconds), random_state=1)
        search.fit(split.train_inputs, split.train_target)
        return {"formula": str(search.model_string())}

    return cached(f"rils-rols-{split.fingerprint}-{seconds}s", fit)


def main():
    tools = {"evopool": evopool_formula, "rils-rols": rils_rols_formula}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--laws", type=Path, default=Path(__file__).with_name("laws.tsv"))
    parser.add_argument("--noise", type=float, default=0.0)
    parser.add_argument("--seconds", type=float, default=10.0)
    parser.add_argument("--tool", choices=tools, default="evopool")
    arguments = parser.parse_args()
    laws, missed = list(read_laws(arguments.laws)), []
    for name, law, ranges in laws:
        split = training_rows(name, law, ranges, arguments)
        formula = tools[arguments.tool](split, seconds=arguments.seconds)["formula"]
        if not is_the_law(formula, law, draw(ranges, np.random.default_rng(1))):
            missed.append(name)
    print(f"{len(laws) - len(missed)} of {len(laws)} came back. Missed: {', '.join(missed)}")


if __name__ == "__main__":
    main()
