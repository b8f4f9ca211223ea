"""What the user already knows, and how well the constants are known afterwards."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import linregress

from evopool import SymbolicRegressor
from evopool_core.formula.expression import Call, walk
from evopool_core.protocol.fits import RunRequest, pack_dataset, unpack_dataset
from evopool_core.regression.data.dataset import TableOptions, read_dataset
from evopool_core.regression.model.digits import constant_text
from evopool_core.regression.model.result import Constant

RNG = np.random.default_rng(0)
X = RNG.uniform(1, 3, (120, 2))
LINE = 2.37 * X[:, 0] + 4.81 + RNG.normal(0, 0.1, len(X))
IS_ROUGH = np.arange(len(X)) % 3 == 0
TABLE = pd.DataFrame({"a": X[:, 0], "y": LINE + 9 * IS_ROUGH, "w": np.where(IS_ROUGH, 1e-6, 4)})
pytestmark = pytest.mark.usefixtures("compiled")


def regressor(**parameters):
    return SymbolicRegressor(**{"evaluations": 5000, "random_state": 0} | parameters)


def dataset(table, **options):
    return read_dataset(table.to_csv(index=False).encode(), TableOptions(weights="w", **options))


def test_weights_steer_the_fit_alike_in_the_estimator_and_on_the_command_line(evopool):
    model = regressor(max_size=5).fit(TABLE[["a"]], TABLE["y"], sample_weight=TABLE["w"])
    predicted = model.predict(TABLE[["a"]])
    np.testing.assert_allclose(predicted, LINE, atol=0.4)
    squared = np.average((predicted - TABLE["y"]) ** 2, weights=TABLE["w"])
    assert model.result_["train_rmse"] == pytest.approx(np.sqrt(squared))
    TABLE.to_csv("t.csv", index=False)
    options = ("--weights", "w", "--max-size", 5, "--evaluations", 5000, "--test-size", 0)
    assert json.loads(evopool("fit", "t.csv", *options, "--json").out)["front"] == model.front_


def test_weights_are_no_input_count_in_the_hash_and_reach_a_cluster():
    read = dataset(TABLE.assign(w=[0, None, *TABLE["w"][2:]]))
    assert (read.observations.names, read.summary.target) == (("a",), "y")
    assert read.summary.train_rows + read.summary.test_rows == len(TABLE) - 2
    assert dataset(TABLE).summary.hash != dataset(TABLE.assign(w=TABLE["w"] ** 2)).summary.hash
    sent, arrived = read.observations, unpack_dataset(pack_dataset(read)).observations
    for here, there in ((sent.train, arrived.train), (sent.test, arrived.test)):
        assert np.array_equal(here.weights, there.weights)
        assert np.array_equal(here.target, there.target)


@pytest.mark.parametrize(
    ("weights", "options", "cause"),
    [
        (-1, {}, "negative"),
        (0, {}, "above zero"),
        ("big", {}, "numbers"),
        (1, {"target": "w"}, "both"),
    ],
)
def test_bad_weights_are_refused(weights, options, cause):
    with pytest.raises(ValueError, match=cause):
        dataset(TABLE.assign(w=weights), **options)


def test_a_formula_to_start_from_is_fitted_at_once(evopool):
    y = 1.7 * np.sin(5.3 * X[:, 0] * X[:, 1]) / (X[:, 0] + 0.6)
    start = "1.5*sin(5.25*x0*x1)/(x0 + 0.5)"
    assert regressor(evaluations=1000, start_from=start).fit(X, y).score(X, y) > 0.9999
    np.savetxt("t.csv", np.column_stack([X, y]), delimiter=",")
    found = evopool("fit", "t.csv", "--evaluations", 1000, "--start-from", start, "--json")
    assert json.loads(found.out)["train_rmse"] < 0.01


@pytest.mark.parametrize("formula", ["a +", "b*2", "__import__('pathlib').Path('harm').touch()"])
def test_a_bad_formula_to_start_from_is_refused_and_never_run(evopool, tmp_path, formula):
    TABLE.to_csv("t.csv", index=False)
    assert evopool("fit", "t.csv", "--start-from", formula).code == 2
    assert not (tmp_path / "harm").exists()


def test_functions_that_may_not_nest_do_not(evopool):
    y = np.sin(3 * np.cos(2 * X[:, 0])) + np.exp(np.sin(3 * X[:, 1]))
    np.savetxt("t.csv", np.column_stack([X, y]), delimiter=",")
    evopool(
        "fit", "t.csv", "--evaluations", 20_000, "--no-nesting", "sin,cos,exp", "--out", "m.json"
    )
    group = {"sin", "cos", "exp"}

    def members(expression):
        return [n for n in walk(expression) if isinstance(n, Call) and n.function in group]

    for model in (SymbolicRegressor.load("m.json"), regressor(no_nesting=list(group)).fit(X, y)):
        found = [node for expression in model._model.expressions for node in members(expression)]
        assert found and all(len(members(node)) == 1 for node in found)


def test_the_http_request_takes_all_three():
    request = RunRequest(dataset="0" * 64, weights="w", start_from=["a"], no_nesting=["sin"])
    assert request.table_options().weights == "w"
    assert (request.search().start_from, request.search().no_nesting) == (("a",), ("sin",))


def test_standard_errors_are_those_of_a_linear_regression_and_are_kept(evopool, capsys):
    model = regressor(max_size=5, functions=["+", "*"], verbose=True).fit(X[:, :1], LINE)
    line = linregress(X[:, 0], LINE)
    expected = [[line.slope, line.stderr], [line.intercept, line.intercept_stderr]]
    found = [[constant["value"], constant["standard_error"]] for constant in model.constants_]
    np.testing.assert_allclose(found, expected, rtol=0.02)
    assert capsys.readouterr().err.count(" ± ") == 2
    model.save("m.json")
    assert SymbolicRegressor.load("m.json").constants_ == model.constants_


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (2.371234, 0.01634, "2.371 ± 0.016"),
        (-123456.7, 2345, "-123500 ± 2300"),
        (6.67431234e-11, 1.5e-15, "6.67431e-11 ± 1.5e-15"),
        (0.3099999999999999, 0, "0.31 ± 0"),
        (9.3106, 0.498, "9.31 ± 0.50"),
        (0.010502, 0.0005, "0.01050 ± 0.00050"),
        (586.2, 28, "586 ± 28"),
        (1.2345, 50, "1.23 ± 50"),
        (1.23456, None, "1.23 (not determined)"),
    ],
)
def test_a_constant_is_shown_with_the_digits_that_matter(value, error, text):
    constant = Constant(value=value, standard_error=error)
    assert constant_text(constant) == text


def test_shapes_are_read_from_flags_and_kept_by_a_checkpoint(evopool, concrete):
    fit = ("fit", concrete, "--evaluations", 3000, "--checkpoint", "run", "--json")
    shapes = ("--increasing", "age", "--increasing", "cement", "--target-range", "-1:")
    first, again = (json.loads(evopool(*fit, *shapes, "--domain", "age=:999").out) for _ in "ab")
    assert again["front"] == first["front"]
    assert first["settings"]["increasing"] == ["age", "cement"]
    assert first["settings"]["target_range"] == [-1, None]
    assert "the run to continue had --domain" in evopool(*fit, *shapes).err
