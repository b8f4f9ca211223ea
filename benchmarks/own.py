"""evopool as a benchmark runs it: through the estimator, on one core, with results cached."""

import hashlib
import json
import time
from functools import cache
from pathlib import Path

import evopool_core
from benchmarks.cache import cached
from evopool import SymbolicRegressor


@cache
def search_version():
    """A digest of the search's source, so that no cached result outlives a change to it."""
    core = Path(evopool_core.__file__).parent
    packages = ("formula", "kernel", "neat", "variation", "pool", "regression")
    sources = sorted(path for package in packages for path in (core / package).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


@cache
def warm_up():
    SymbolicRegressor(evaluations=100, n_jobs=1).fit([[1], [2], [4]], [1, 3, 2])


def evopool_formula(split, **options):
    """Give the chosen formula, and the wall time that the fit took."""

    def fit():
        warm_up()
        model = SymbolicRegressor(n_jobs=1, random_state=split.seed, **options)
        started = time.perf_counter()
        model.fit(split.train_inputs, split.train_target)
        return {"formula": model.formula_, "seconds": time.perf_counter() - started}

    asked = hashlib.sha256(json.dumps(options, sort_keys=True).encode()).hexdigest()[:8]
    return cached(f"evopool-{search_version()}-{split.fingerprint}-{split.seed}-{asked}", fit)
