"""Operon as a peer: one thread, standardised inputs, one step of local search per offspring."""

import re
from importlib.metadata import version

import numpy as np

from benchmarks.cache import cached

SYMBOLS = "add,sub,mul,div,sin,cos,exp,logabs,sqrtabs,tanh,square,constant,variable"


def operon_formula(split, seconds):
    """Return Operon's formula for a split: `formula` in the table's units, `standardised` not."""
    key = f"operon-{version('pyoperon')}-{split.fingerprint}-{split.seed}-{seconds}s"
    return cached(key, lambda: _fit(split, seconds))


def _fit(split, seconds):
    from pyoperon.sklearn import SymbolicRegressor

    centre = split.train_inputs.mean(axis=0)
    spread = split.train_inputs.std(axis=0)
    spread[spread == 0] = 1
    search = SymbolicRegressor(
        n_threads=1,
        max_time=seconds,
        random_state=split.seed + 1,
        allowed_symbols=SYMBOLS,
        max_length=50,
        objectives=["r2", "length"],
        model_selection_criterion="mean_squared_error",
        optimizer_iterations=1,
        epsilon=1e-7,
        # Only the clock ends the search.
        generations=10**6,
        max_evaluations=10**9,
    )
    search.fit(np.asarray((split.train_inputs - centre) / spread), split.train_target)
    printed = search.get_model_string(search.model_, precision=20).replace("^", "**")

    def with_columns(columns):
        return re.sub(r"X(\d+)", lambda name: columns[int(name[1]) - 1], printed)

    moments = enumerate(zip(centre.tolist(), spread.tolist(), strict=True))
    return {
        "formula": with_columns([f"((x{i} - {mean}) / {std})" for i, (mean, std) in moments]),
        "standardised": with_columns([f"x{i}" for i in range(len(centre))]),
    }
