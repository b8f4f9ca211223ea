"""Cross-validation of the whole search, and prediction intervals."""

import io
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evopool import SymbolicClassifier, SymbolicRegressor
from evopool.search import LocalSearch
from evopool_core.formula.parsing import parse_formula
from evopool_core.pool.tasks import StopFlag
from evopool_core.protocol.fits import pack_dataset, unpack_dataset
from evopool_core.regression import tuning
from evopool_core.regression.data.dataset import TableOptions, read_dataset
from evopool_core.regression.evolution.evolver import RegressionEvolver
from evopool_core.regression.search.request import FitRequest
from evopool_core.regression.validation.splits import default_folds, split_into_folds
from evopool_core.regression.validation.terms import terms_by_pattern

pytestmark = pytest.mark.usefixtures("compiled")


def table(rows, seed=0, is_relative=False):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.uniform(1, 6, (rows, 3)), columns=["a", "b", "idle"])
    true = 2.3 * X.a * X.b
    return X, (true + random.normal(0, 0.1 * true if is_relative else 0.5, rows)).rename("y")


def dataset(frame, **options):
    return read_dataset(frame.to_csv(index=False).encode(), TableOptions(**options))


def fitted(X, y, kind=SymbolicRegressor, **options):
    return kind(**{"evaluations": 20_000, "folds": 3, "random_state": 0} | options).fit(X, y)


def write(rows):
    X, y = table(rows)
    X.join(y).to_csv("t.csv", index=False)
    return "t.csv"


def test_the_error_is_that_of_each_folds_formula_on_the_rows_it_left_out():
    X, y = table(90)
    weights = np.random.default_rng(0).uniform(0.5, 2, 90)
    data = dataset(X.assign(w=weights, y=y), weights="w", test_size=0)
    result = LocalSearch(data, FitRequest(evaluations=30_001, folds=3), 2, 0.0).run(print).result
    folds, errors = result.cross_validation, np.full(90, np.nan)
    for split, formula in zip(split_into_folds(data.observations, 3), folds.formulas, strict=True):
        errors[split.test.places] = (X.eval(formula) - y).to_numpy()[split.test.places]
    assert folds.rmse == pytest.approx(np.average(errors**2, weights=weights) ** 0.5)
    assert folds.rmse < 0.7 < folds.linear_rmse and result.evaluations <= 30_001
    assert folds.columns == {"a": 3, "b": 3}
    assert dict(folds.terms[0]) == {"term": "c*a*b", "folds": 3, "chosen": True}


def test_noise_is_not_flattered():
    X, _ = table(40)
    y = np.random.default_rng(1).normal(size=40)
    result = fitted(X, y, settings={"parsimony": 0}, folds=4).result_
    assert result["cross_validation"]["rmse"] > y.std() > 1.2 * result["train_rmse"]


@pytest.mark.parametrize("is_exact", [False, True])
def test_with_no_budget_the_folds_come_on_top(monkeypatch, is_exact):
    monkeypatch.setattr(tuning, "DEFAULT_SECONDS", 0.3)
    X, y = table(40)
    y = X.a / X.b if is_exact else y + np.sin(3 * X.a)
    alone, validated = (fitted(X, y, evaluations=None, folds=folds) for folds in (None, 2))
    assert alone.front_ == validated.front_ and alone.cross_validation_ is None
    assert validated.evaluations_ > 2 * alone.evaluations_
    assert validated.result_["stop_reason"] == alone.result_["stop_reason"]


def test_groups_equal_inputs_and_classes_are_respected():
    X, y = table(60)
    grouped = dataset(X.assign(rat=np.arange(60) // 5, y=y), group="rat", test_size=0)
    for split in split_into_folds(grouped.observations, 4):
        assert not set(split.train.groups) & set(split.test.groups)
    with pytest.raises(ValueError, match="too many for 12 groups"):
        split_into_folds(grouped.observations, 13)
    repeated = dataset(pd.DataFrame({"a": np.arange(60) % 20 / 3, "y": y}), test_size=0)
    for split in split_into_folds(repeated.observations, 4):
        assert not set(split.train.inputs[:, 0]) & set(split.test.inputs[:, 0])
    classes = dataset(X.assign(y=["ill"] * 8 + ["well"] * 52), test_size=0)
    assert [sum(s.test.target == 0) for s in split_into_folds(classes.observations, 4)] == [2] * 4
    few = dataset(X.assign(rat=np.arange(60) % 2, y=y)[:30], group="rat")
    assert default_folds(few.observations) is None


def test_in_time_order_a_fold_sees_only_the_past():
    X, y = table(40)
    data = dataset(X.assign(year=np.arange(2020, 1980, -1), y=y))
    for observations in data.observations, unpack_dataset(pack_dataset(data)).observations:
        splits, year = split_into_folds(observations, 5), observations.names.index("year")
        assert [len(split.train.target) for split in splits] == [20, 24, 28, 32, 36]
        assert all(s.train.inputs[:, year].max() < s.test.inputs[:, year].min() for s in splits)


def test_terms_are_the_same_whatever_their_numbers_and_order():
    def patterns(text):
        return set(terms_by_pattern(parse_formula(text, "ab"), "ab"))

    assert patterns("2.31*a*b - exp(-0.41*a) + 1.7") == patterns("3.3*(exp(a/7.1) + b*a)")
    assert not patterns("a/b + a**2") & patterns("b/a + a**3 + a*b")


def test_the_command_has_folds_from_20_to_49_rows(evopool):
    def fit(rows, *options):
        return evopool("fit", write(rows), "--evaluations", 3000, *options)

    def folds(*given):
        return (json.loads(fit(*given, "--json").out)["cross_validation"] or {}).get("folds")

    assert [folds(19), folds(20), folds(49), folds(50)] == [None, 5, 5, None]
    assert folds(30, "--folds", 0) is folds(30, "--test-size", 0.2) is None
    assert folds(30, "--folds", 2, "--checkpoint", "c") == folds(30, "--checkpoint", "c") == 2
    assert "had --folds 2" in fit(30, "--folds", 3, "--checkpoint", "c").err
    assert "Cross-validated in 5 folds" in fit(30).out
    assert "from 2 to 50" in fit(30, "--folds", 1).err


def test_a_restored_run_goes_on_alike_and_can_be_extended():
    X, y = table(80)
    data = dataset(X.assign(y=y, z=y + X.idle), target=("y", "z"))
    request = FitRequest(evaluations=60_000, folds=2)
    search = LocalSearch(data, request, 1, 0.0)
    pool, evolver = search.pool, RegressionEvolver(search.pool.problem.data)
    while pool.plan() or pool.ledger.merged < 3:
        pool.merge(evolver.evolve(pool.tasks[pool.ledger.merged], StopFlag()))
    assert pool.tasks and not pool.problem.report().folds
    resumed = LocalSearch(data, request, 2, 0.0, search.checkpoint()).run(print).result
    assert resumed.outputs == search.run(print).result.outputs
    assert ["idle" in one["cross_validation"]["columns"] for one in resumed.outputs] == [0, 1]
    search.add_budget()
    assert search.run(print).result.evaluations == 120_000


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"loss": "relative"},
        {"loss": "quantile:0.9"},
        {"form": "k*a*b"},
        {"form": "a*f(b)", "increasing": ["a"]},
        {"units": {"a": "cm", "b": "m", "idle": "s"}, "target_unit": "m**2"},
    ],
    ids=str,
)
def test_intervals_cover_small_and_large_values_alike(options):
    model = fitted(*table(900, is_relative=True), evaluations=4000, **options)
    X, y = table(5000, 1, is_relative=True)
    for coverage in (0.6, 0.9):
        low, high = model.predict_interval(X, coverage=coverage)
        is_in = ((low <= y) & (y <= high)).to_numpy()[np.argsort(X.a * X.b)]
        shares = is_in.mean(), is_in[:1000].mean(), is_in[-1000:].mean()
        assert shares == pytest.approx([coverage] * 3, abs=0.08)
    key = {"relative": "percent", "quantile:0.9": "loss"}.get(model.result_["loss"], "rmse")
    assert model.cross_validation_[key] < model.cross_validation_[f"linear_{key}"]


def test_wild_rows_do_not_widen_the_intervals():
    X, y = table(300)
    low, high = fitted(X, y.mask(y.index % 50 == 0, 1e9)).predict_interval(X)
    assert np.quantile(high - low, [0, 1]) == pytest.approx([1.7, 1.7], rel=0.3)


def test_intervals_by_command_and_from_a_model_file(evopool):
    evopool("fit", write(60), "--evaluations", 3000, "--out", "m.json")
    stored = json.loads(Path("m.json").read_text())["result"]["intervals"]
    assert stored["rows"] == 15 and stored["coverages"] == [0.25, 0.5, 0.7, 0.8, 0.9]
    predict = "predict", "m.json", "t.csv", "--interval"
    written = pd.read_csv(io.StringIO((outcome := evopool(*predict, 0.9)).out))
    assert list(written) == ["predicted_y", "low_y", "high_y"] and "guess" not in outcome.err
    model = pickle.loads(pickle.dumps(SymbolicRegressor.load("m.json")))
    np.testing.assert_allclose(written.to_numpy().T[1:], model.predict_interval(table(60)[0]))
    assert "15 unseen rows" in evopool(*predict, 0.99, "--out", "p.csv").err
    assert (pd.read_csv("p.csv").high_y > written.high_y).all()
    assert evopool(*predict, 0.5, "--out", "p.csv").code == 0
    assert "between 0 and 1" in evopool(*predict, 90).err
    assert "leave out --size" in evopool(*predict, 0.9, "--size", 1).err
    Path("m.json").write_text(
        Path("m.json").read_text().replace('"quantiles":[', '"quantiles":[9,')
    )
    assert "damaged" in evopool(*predict, 0.9).err


def test_several_targets_have_their_own_intervals():
    X, y = table(90)
    low, high = fitted(X, pd.DataFrame({"y": y, "z": 100 * y})).predict_interval(X)
    assert (high - low).mean(axis=0) == pytest.approx([1.7, 170], rel=0.3)


def test_a_model_without_intervals_says_how_to_get_them():
    X, y = table(30)
    with pytest.raises(ValueError, match="fit it again with folds=5"):
        fitted(X, y, folds=None, evaluations=100).predict_interval(X)


def test_classes_have_a_log_loss_and_no_intervals():
    X, y = table(150)
    model = fitted(X, np.digitize(y + 3 * X.idle, [25, 45]), SymbolicClassifier)
    folds = model.cross_validation_
    assert folds["rmse"] is None and 0 < folds["log_loss"] < 0.5 and folds["accuracy"] > 0.8
    assert "Cross-validated in 3 folds" in model._repr_html_()
    with pytest.raises(ValueError, match="predict_interval is for numbers"):
        model.predict_interval(X)


def test_a_fold_that_cannot_be_fitted_is_left_out():
    X = pd.DataFrame({"a": [1.0] * 11 + [2.0]})
    model = fitted(X, np.arange(12.0), evaluations=400)
    assert model.cross_validation_["folds"] == 2 and "of 3 is left out" in model.warnings_[0]
