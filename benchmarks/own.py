"""evopool as a benchmark runs it: through the estimator, on one core, with results cached.

The benchmarks also run under the Python of an earlier release, whose results are cached apart.
"""

import hashlib
import json
import pickle
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import evopool_core
from benchmarks.cache import cached
from evopool import SymbolicRegressor


def source_digest(*folders):
    sources = [path for folder in folders for path in sorted(Path(folder).rglob("*.py"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


@cache
def search_version():
    """A digest of the search's source, so that no cached result outlives a change to it."""
    core = Path(evopool_core.__file__).parent
    packages = ("formula", "kernel", "neat", "variation", "pool", "regression")
    return source_digest(*(core / package for package in sorted(packages)))


@cache
def warm_up():
    SymbolicRegressor(evaluations=100, n_jobs=1).fit([[1], [2], [4]], [1, 3, 2])


def evopool_formula(split, **options):
    """Give the chosen formula, and the wall time that the fit took."""

    def fit():
        warm_up()
        model = SymbolicRegressor(n_jobs=1, random_state=split.seed, **options)
        started = time.perf_counter()
        model.fit(split.train_inputs, split.train_target, split.train_weights)
        return {"formula": model.formula_, "seconds": time.perf_counter() - started}

    asked = hashlib.sha256(json.dumps(options, sort_keys=True).encode()).hexdigest()[:8]
    return cached(f"evopool-{search_version()}-{split.fingerprint}-{split.seed}-{asked}", fit)


def earlier_formulas(python, splits, **options):
    """Give `evopool_formula` of each split, from the evopool that another interpreter has."""
    command, root = [python, "-m", "benchmarks.own"], Path(__file__).parents[1]
    asked = pickle.dumps((splits, options))
    answer = subprocess.run(command, input=asked, stdout=subprocess.PIPE, cwd=root, check=True)
    return json.loads(answer.stdout)


def add_choice_options(parser, prefer=None, loss=None):
    parser.add_argument("--prefer", default=prefer, help=f"by default {prefer or 'as in evopool'}")
    parser.add_argument("--loss", default=loss, help=f"by default {loss or 'as in evopool'}")


def choice_options(arguments):
    """Give the options of `add_choice_options` that this evopool has, and say which they are."""
    defaults = SymbolicRegressor().get_params()
    names = [name for name in ("prefer", "loss") if name in defaults]
    options = {name: getattr(arguments, name) or defaults[name] for name in names}
    print(f"evopool in {Path(evopool_core.__file__).parent}, with {options or 'its defaults'}\n")
    return options


if __name__ == "__main__":
    splits, options = pickle.load(sys.stdin.buffer)
    json.dump([evopool_formula(split, **options) for split in splits], sys.stdout)
