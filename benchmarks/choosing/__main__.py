"""Whether the default result is what an expert would print, on tables that mislead a search.

python -m benchmarks.choosing [--seconds 1] [--cases mammals coin] [--beside PYTHON]

Each case runs `evopool fit` on one core for three seeds. Resumes where it stopped.
"""

import argparse
import subprocess
import sys

from benchmarks.choosing.cases import CASES
from benchmarks.choosing.fitting import Fitter


def run(name, seed, seconds):
    """Give what the case expected and did not find, and the formula."""
    fitter = Fitter(seed, seconds)
    try:
        missed = [claim for claim, holds in CASES[name](fitter).items() if not holds]
    except (ValueError, KeyError, SystemExit) as refusal:  # an earlier version lacks some options
        missed = [repr(refusal)]
    return missed, fitter.formula


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--seconds", type=float, default=2.0)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES), metavar="NAME")
    parser.add_argument("--beside", metavar="PYTHON", help="one that has an earlier evopool")
    arguments = parser.parse_args()
    print("| case | seed | missed | formula |\n|---|---|---|---|")
    failed = set()
    for name in arguments.cases:
        for seed in range(arguments.seeds):
            missed, formula = run(name, seed, arguments.seconds)
            print(f"| {name} | {seed} | {'; '.join(missed)} | `{formula}` |", flush=True)
            if missed:
                failed.add(name)
    total = len(arguments.cases)
    print(f"\n{total - len(failed)} of {total} cases hold for every seed.", flush=True)
    if arguments.beside:
        print("\nThe earlier version:\n", flush=True)
        same = [*sys.argv[1:], "--beside="]
        subprocess.run([arguments.beside, "-m", "benchmarks.choosing", *same], check=True)


if __name__ == "__main__":
    main()
