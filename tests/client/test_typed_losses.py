"""Quantiles, and losses that are formulas in y and p."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import PoissonRegressor, QuantileRegressor

from evopool import SymbolicClassifier, SymbolicRegressor
from evopool_core.errors import InputError

RNG = np.random.default_rng(0)
X = RNG.uniform(1, 3, (600, 2))
LAW = 2.5 * X[:, 0] * np.exp(-X[:, 1] / 2)
FAN = 2 * X[:, 0] + X[:, 0] * RNG.normal(0, 0.4, len(X))
pytestmark = pytest.mark.usefixtures("compiled")


def fitted(y, loss, inputs=X, **parameters):
    defaults = {"evaluations": 10_000, "random_state": 0, "n_jobs": 1}
    return SymbolicRegressor(loss=loss, **defaults | parameters).fit(inputs, y)


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_a_quantile_is_that_of_a_linear_program(share):
    result = (model := fitted(FAN, f"quantile:{share}")).result_

    def pinball(predicted):
        return np.maximum(share * (FAN - predicted), (share - 1) * (FAN - predicted)).mean()

    exact = pinball(QuantileRegressor(quantile=share, alpha=0).fit(X, FAN).predict(X))
    assert result["loss"] == f"quantile:{share}"
    assert result["train_loss"] == pytest.approx(pinball(model.predict(X)))
    assert result["linear"]["train_loss"] == pytest.approx(exact, rel=1e-3)
    assert result["train_loss"] < 1.01 * exact
    assert np.mean(model.predict(X) >= FAN) == pytest.approx(share, abs=0.02)
    losses = [entry["train_loss"] for entry in result["front"]]
    assert losses == sorted(losses, reverse=True)


def test_the_standard_error_of_a_median_is_the_textbook_one():
    y = 5 + RNG.normal(0, 1, 4000)
    model = fitted(y, "quantile:0.5", RNG.normal(size=(len(y), 1)), max_size=1, evaluations=100)
    (constant,) = model.constants_
    assert constant["value"] == pytest.approx(np.median(y), abs=2e-3)
    assert constant["standard_error"] == pytest.approx(np.sqrt(np.pi / 2 / len(y)), rel=0.15)


@pytest.mark.parametrize(
    "loss", ["abs(y - p)/sqrt(y)", "p - y*log(p)", "quantile:0.8", "cube(y-p)"]
)
def test_an_exact_law_is_exact_under_any_loss(loss):
    options = {"define": "cube(r)=abs(r)**3"} if "cube" in loss else {}
    model = fitted(LAW, loss, evaluations=60_000, **options)
    assert model.result_["stop_reason"] == "exact"
    np.testing.assert_allclose(model.predict(X), LAW, rtol=1e-9)


def test_a_loss_with_an_offset_fits_counts_that_may_be_zero():
    counts = RNG.poisson(np.exp(X[:, 0] - 1.5))
    line = PoissonRegressor(alpha=0).fit(X[:, :1], counts).predict(X[:, :1])
    found = fitted(counts, "p - y*log(p)").result_["train_loss"]
    assert found < np.mean(line - counts * np.log(line)) + 0.01


def test_weights_multiply_a_typed_loss():
    weights = np.where(X[:, 1] > 2, 1.0, 1e-9)
    model = SymbolicRegressor(loss="abs(y - p)", evaluations=5000, max_size=3, random_state=0)
    model.fit(X[:, :1], np.where(X[:, 1] > 2, 3, 1) * X[:, 0], sample_weight=weights)
    np.testing.assert_allclose(model.predict(X[:, :1]), 3 * X[:, 0], rtol=1e-4)


def test_the_command_line_shows_the_loss_and_keeps_it(evopool):
    pd.DataFrame({"a": X[:, 0], "y": FAN}).to_csv("t.csv", index=False)
    fit = ("fit", "t.csv", "--evaluations", 3000, "--loss", "quantile:0.9", "--increasing", "a")
    shown = evopool(*fit, "--checkpoint", "run", "--out", "m.json", "--report", "r.html").out
    assert "test loss" in shown and "the 0.9 quantile" in shown and "Warning" not in shown
    assert "Mean loss" in Path("r.html").read_text()
    again = json.loads(evopool(*fit, "--checkpoint", "run", "--json").out)
    assert again["front"] == SymbolicRegressor.load("m.json").front_


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        ("sqared", "did you mean 'squared'"),
        ("quantil:0.9", "did you mean 'quantile:0.9'"),
        ("quantile:90", "character 10: give a share"),
        ("quantile:nan", "give a share"),
        ("abs(y - q)", "character 9: q is neither"),
        ("abss(y - p)", "did you mean abs"),
        ("y - p", "least where p equals y"),
        ("y**2", "does not use p"),
        ("abs(y - p)/sqrt(y - 3)", "undefined where y is"),
        ("0*abs(y - p)", "leaves no fit"),
        ("abs(y - p)" + " + y" * 40, "the limit is 60"),
        ("__import__('os')", "not one of the functions"),
        (abs, "given as text"),
    ],
)
def test_a_bad_loss_is_refused(loss, message):
    with pytest.raises(InputError, match=message):
        fitted(FAN, loss)


def test_classes_have_their_own_loss():
    with pytest.raises(InputError, match="logistic"):
        SymbolicClassifier(loss="quantile:0.5").fit(X, FAN > 4)
