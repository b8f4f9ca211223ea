"""Whether the laws that need `asin` come back once it is offered, for five seeds each.

python -m benchmarks.knowledge.inverse_sines --laws FILE.tsv
"""

import argparse
import re
from pathlib import Path

from benchmarks.laws import read_laws, training_rows
from benchmarks.own import evopool_formula
from evopool_core.regression.search.settings import DEFAULT_FUNCTIONS

SEEDS = 5


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--laws", type=Path, required=True)
    parser.add_argument("--evaluations", type=int, default=1_000_000)
    clean = argparse.Namespace(rows=1000, noise=0.0, relative_noise=0.0, wild=0.0)
    arguments = parser.parse_args(namespace=clean)
    options = {"functions": [*DEFAULT_FUNCTIONS, "asin"], "evaluations": arguments.evaluations}
    for law in (law for law in read_laws(arguments.laws) if re.search("a(rc)?sin", law.formula)):
        for arguments.seed in range(SEEDS):
            fit = evopool_formula(training_rows(law, arguments, is_told=False), **options)
            mark = "+" if law.is_found_in(fit["formula"]) else "-"
            print(f"{law.name:8} {mark} {fit['seconds']:4.1f} s  {fit['formula']}")


if __name__ == "__main__":
    main()
