"""What release 0.1.0 stored, and what it means for a run to go on from there."""

import json
from pathlib import Path

import numpy as np
import pytest

FOLDER = Path(__file__).with_name("0.1.0")
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
GROWTH = np.loadtxt(FOLDER / "growth.csv", delimiter=",", skiprows=1)
INPUTS, TARGET = GROWTH[:, 1:-1], GROWTH[:, -1]  # the release drops the first column, a count


def holds(now, then):
    """Whether all that was there still is. A newer release may add fields."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == (pytest.approx(then) if isinstance(then, float) else then)


def rmse(formula, names, rows):
    values = eval(formula, vars(np) | dict(zip(names, INPUTS[rows].T, strict=True)))
    return np.sqrt(np.mean((values - TARGET[rows]) ** 2))


def assert_goes_on(now, then, train=EXPECTED["split"]["train"], test=EXPECTED["split"]["test"]):
    """A newer search may take another course, on the same rows and from the same best so far."""
    kept = ("target", "inputs", "train_rows", "test_rows", "split")
    assert holds(now["data"], {key: then["data"][key] for key in kept})
    assert now["seed"] == then["seed"]
    # The sentence tells a loss that was asked for from one that was inferred.
    assert now["loss"] == "squared" and now["noise"].startswith("The noise was not inferred")
    assert now["evaluations"] >= then["evaluations"]
    names = [variable["name"] for variable in then["data"]["inputs"]]
    assert now["train_rmse"] == pytest.approx(rmse(now["formula"], names, train))
    if test:
        assert now["test_rmse"] == pytest.approx(rmse(now["formula"], names, test))
    # A report may give up a little accuracy for a plainer formula.
    assert min(entry["train_rmse"] for entry in now["front"]) <= 1.05 * then["train_rmse"]
