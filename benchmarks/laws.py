"""How many known laws come back as the chosen formula, on one core. Resumes where it stopped.

python -m benchmarks.laws [--laws FILE.tsv] [--noise 0.01] [--tool rils-rols]
python -m benchmarks.laws --rows 300 --relative-noise 0.02 --beside PYTHON --true-weights

A file of laws has the columns name, formula and ranges (`variable:low:high ...`). A range may end
in `:log` (even in the logarithm), `:int` (rounded) and `:signed` (either sign). If NAME.csv lies
beside the file, with the target last, those rows are used. Else they are drawn from the ranges.
"""

import argparse
import csv
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.cache import cached
from benchmarks.own import add_choice_options, choice_options, earlier_formulas, evopool_formula
from benchmarks.recovery import is_the_law
from benchmarks.scoring import halves, predictions
from benchmarks.tables import Split

JUDGED_ROWS, JUDGED_SEED = 1000, 987_654
MOST_REDRAWS = 200
WILD_SPREADS = 1, 5


@dataclass(frozen=True)
class Law:
    name: str
    formula: str  # over x0, x1, ...
    ranges: list[list[str]]  # each has its low end, its high end and its flags

    def inputs(self, rows, random):
        """Draw rows on which the law is finite."""
        inputs, wanted = np.empty((rows, len(self.ranges))), np.ones(rows, bool)
        for _ in range(MOST_REDRAWS):
            shares = random.random((wanted.sum(), len(self.ranges))).T
            columns = [_spread(*pair, random) for pair in zip(shares, self.ranges, strict=True)]
            inputs[wanted] = np.transpose(columns)
            wanted = ~np.isfinite(predictions(self.formula, inputs))
            if not wanted.any():
                return inputs
        raise ValueError(f"{self.name} is undefined on nearly all of its ranges")

    def is_found_in(self, formula):
        inputs = self.inputs(JUDGED_ROWS, np.random.default_rng(JUDGED_SEED))
        return is_the_law(formula, self.formula, inputs)


def _spread(shares, over, random):
    low, high, flags = float(over[0]), float(over[1]), over[2:]
    values = low * (high / low) ** shares if "log" in flags else low + (high - low) * shares
    values = np.round(values) if "int" in flags else values
    return values * random.choice([-1, 1], len(values)) if "signed" in flags else values


def read_laws(path):
    for row in csv.DictReader(path.read_text().splitlines(), delimiter="\t"):
        variables = [text.split(":") for text in row["ranges"].split()]
        columns = {name: f"x{index}" for index, (name, *_) in enumerate(variables)}
        words = re.split(r"(\b[A-Za-z_]\w*)", row["formula"])
        formula = "".join(columns.get(word, word) for word in words)
        yield Law(row["name"], formula, [ends for _, *ends in variables])


def training_rows(law, arguments, is_told):
    """Add Gaussian noise and wild rows. A search that `is_told` gets the true weights."""
    random = np.random.default_rng(arguments.seed)
    own_rows = arguments.laws.with_name(f"{law.name}.csv")
    if own_rows.exists():
        table = np.loadtxt(own_rows, delimiter=",", skiprows=1)
        inputs, truth = table[:, :-1], table[:, -1]
    else:
        inputs = law.inputs(arguments.rows, random)
        truth = predictions(law.formula, inputs)
    sizes = arguments.noise * np.sqrt(np.mean(truth**2)) + arguments.relative_noise * np.abs(truth)
    target = truth + sizes * random.standard_normal(len(truth))
    wild = random.choice(len(truth), round(arguments.wild * len(truth)), replace=False)
    moves = random.uniform(*WILD_SPREADS, len(wild)) * random.choice([-1, 1], len(wild))
    target[wild] += moves * truth.std()
    weights = None
    if is_told:
        inputs, target, sizes = (np.delete(part, wild, 0) for part in (inputs, target, sizes))
        if arguments.relative_noise:
            sizes = sizes.clip(max(sizes[sizes > 0].min(), 1e-140 * sizes.max()))  # finite weights
            weights = (np.median(sizes) / sizes) ** 2
    return Split(law.name, arguments.seed, inputs, target, inputs[:0], target[:0], weights)


def rils_rols_formula(split, seconds):
    def fit():
        from rils_rols.rils_rols import RILSROLSRegressor

        search = RILSROLSRegressor(max_fit_calls=10**9, max_time=int(seconds), random_state=1)
        search.fit(split.train_inputs, split.train_target)
        return {"formula": str(search.model_string())}

    return cached(f"rils-rols-{split.fingerprint}-{seconds}s", fit)


def report(title, laws, fits):
    found = [law.is_found_in(fit["formula"]) for law, fit in zip(laws, fits, strict=True)]
    counts = (f"{name} {sum(part)} of {len(part)}" for name, part in halves(found).items())
    missed = [law.name for law, is_found in zip(laws, found, strict=True) if not is_found]
    print(f"{title}: {', '.join(counts)}. Missed: {', '.join(missed) or 'none'}", flush=True)
    return found


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--laws", type=Path, default=Path(__file__).with_name("laws.tsv"))
    add("--first", type=int, help="only so many laws")
    add("--rows", type=int, default=1000)
    add("--seed", type=int, default=0)
    add("--noise", type=float, default=0.0, help="a share of the target's root mean square")
    add("--relative-noise", type=float, default=0.0, help="a share of each row's value")
    add("--wild", type=float, default=0.0, help="the share of rows that move by 1 to 5 spreads")
    add(
        "--true-weights",
        action="store_true",
        help="weight each row by its noise and drop the wild ones; with --beside, only there",
    )
    add("--seconds", type=float, default=10.0)
    add("--evaluations", type=int, help="in place of --seconds")
    add("--tool", choices=("evopool", "rils-rols"), default="evopool")
    add("--beside", metavar="PYTHON", help="an interpreter that has an earlier evopool")
    add_choice_options(parser)
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    laws = list(read_laws(arguments.laws))[: arguments.first]
    limit = "evaluations" if arguments.evaluations else "seconds"
    budget = {limit: getattr(arguments, limit)}
    is_told = arguments.true_weights and not arguments.beside
    splits = [training_rows(law, arguments, is_told) for law in laws]
    if arguments.tool == "evopool":
        options = choice_options(arguments) | budget
        fits = [evopool_formula(split, **options) for split in splits]
    else:
        fits = [rils_rols_formula(split, arguments.seconds) for split in splits]
    now = report(arguments.tool, laws, fits)
    if arguments.beside:
        splits = [training_rows(law, arguments, arguments.true_weights) for law in laws]
        then = report("earlier", laws, earlier_formulas(arguments.beside, splits, **budget))
        for law, fit, is_found, was_found in zip(laws, fits, now, then, strict=True):
            if was_found and not is_found:
                print(f"Lost {law.name}, {law.formula}: {fit['formula']}")


if __name__ == "__main__":
    main()
