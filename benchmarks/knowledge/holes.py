"""How many laws that a free search misses come back within a form.

python -m benchmarks.knowledge.holes --laws FILE.tsv [--relative-noise 0.01] [--no-free]

holes.tsv gives about a third of each law that it names. `benchmarks.laws` describes FILE.tsv.
"""

import argparse
import csv
from pathlib import Path

from benchmarks.laws import read_laws, report, training_rows
from benchmarks.own import evopool_formula


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--laws", type=Path, required=True)
    add("--evaluations", type=int, default=1_000_000)
    add("--seed", type=int, default=0)
    add("--relative-noise", type=float, default=0.0, help="a share of each row's value")
    add("--free", action=argparse.BooleanOptionalAction, default=True, help="search freely too")
    arguments = parser.parse_args(namespace=argparse.Namespace(rows=1000, noise=0.0, wild=0.0))
    lines = Path(__file__).with_name("holes.tsv").read_text().splitlines()
    forms = {row["name"]: row["form"] for row in csv.DictReader(lines, delimiter="\t")}
    laws = [law for law in read_laws(arguments.laws) if law.name in forms]
    splits = [training_rows(law, arguments, is_told=False) for law in laws]
    budget = {"evaluations": arguments.evaluations}
    if arguments.free:
        report("free", laws, [evopool_formula(split, **budget) for split in splits])
    fits = [evopool_formula(split, form=forms[split.table], **budget) for split in splits]
    for law, fit, is_found in zip(laws, fits, report("in a form", laws, fits), strict=True):
        print(f"{law.name:10} {'+' if is_found else '-'} {fit['seconds']:4.1f} s  {fit['formula']}")


if __name__ == "__main__":
    main()
