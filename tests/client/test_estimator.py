"""`SymbolicRegressor`."""

import json
import os
import pickle
import random
import signal
import threading
import time

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sympy
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from evopool import SymbolicRegressor
from evopool_core.formula.expression import Column, call
from evopool_core.pool.local import CtrlC

RNG = np.random.default_rng(0)
X = RNG.uniform(1, 3, (120, 3))
EXACT = X[:, 0] * X[:, 1]
NOISY = EXACT + np.sin(3 * X[:, 2]) + RNG.normal(0, 0.1, len(X))
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])
pytestmark = pytest.mark.usefixtures("compiled")


def regressor(**parameters):
    return SymbolicRegressor(**{"evaluations": 5000, "random_state": 0} | parameters)


@parametrize_with_checks([SymbolicRegressor(evaluations=2000)])
def test_scikit_learns_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # or one check skips itself
    check(estimator)


def test_scikit_learns_check_of_column_names():
    check_dataframe_column_names_consistency("SymbolicRegressor", regressor())


def test_a_fit_is_silent_and_touches_nothing_outside(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    states = pickle.dumps((np.random.get_state(), random.getstate()))
    threads = threading.active_count()
    model = regressor(random_state=None).fit(X, NOISY)
    assert pickle.dumps((np.random.get_state(), random.getstate())) == states
    assert capfd.readouterr() == ("", "") and list(tmp_path.iterdir()) == []
    assert threading.active_count() <= threads
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert regressor(random_state=model.result_["seed"]).fit(X, NOISY).front_ == model.front_


def test_verbose_shows_the_front_on_standard_error(capfd):
    formula = regressor(verbose=True).fit(X, NOISY).formula_
    out, err = capfd.readouterr()
    assert out == "" and f"y = {formula}" in err


@pytest.mark.parametrize("frame", [FRAME, pl.from_pandas(FRAME)], ids=["pandas", "Polars"])
def test_frames_give_their_names_and_are_never_swapped(frame):
    model = regressor(evaluations=None).fit(frame, EXACT)
    assert model.to_sympy().free_symbols == set(sympy.symbols("a b"))
    np.testing.assert_allclose(model.predict(frame), EXACT)
    for other in (frame[["b", "a", "c"]], frame[["a", "b"]], FRAME.assign(d=1)):
        with pytest.raises(ValueError, match="feature names should match"):
            model.predict(other)


def test_odd_names_stay_columns():
    names = ["E", "lambda", "T (°C)"]
    model = regressor(evaluations=None).fit(FRAME.set_axis(names, axis=1), X.prod(axis=1))
    assert model.to_sympy().free_symbols == set(sympy.symbols("E lambda_ T_C"))
    assert list(model.feature_names_in_) == names


@pytest.mark.parametrize("rows", [range(30), [*range(20), 3, 3, 7]], ids=["distinct", "repeated"])
def test_a_small_table_gives_the_command_line_s_formulas(evopool, rows):
    frame, y = FRAME.iloc[list(rows)], NOISY[list(rows)]
    frame.assign(y=y)[::-1].to_csv("t.csv", index=False)
    printed = json.loads(evopool("fit", "t.csv", "--evaluations", 3000, "--json").out)
    assert regressor(evaluations=3000, folds=5).fit(frame, y).front_ == printed["front"]


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (pd.cut([1, 3] * 60, [0, 2, 4, 6]), ["(0, 2]", "(2, 4]"]),
        (pd.Categorical([1.0, 2.5] * 60), ["1.0", "2.5"]),
        (pd.Series(["a"] * 110 + [7] * 10, dtype=object), ["7", "a"]),
    ],
)
def test_a_frame_s_categories_are_named_as_python_prints_them(cells, levels):
    model = regressor().fit(FRAME.assign(kind=cells, flag=X[:, 0] > 2), NOISY)
    assert model.result_["data"]["levels"] == {"kind": levels}


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize("kind", ["Int64", "Float64", "boolean", "int64[pyarrow]"])
def test_a_gap_beside_text_is_named_whatever_its_type(convert, kind):
    frame = FRAME.assign(oil=["thin", "thick"] * 60, n=pd.array([1, 0, None] * 40, kind))
    with pytest.raises(ValueError, match="column 'n' holds NaN in row 2"):
        regressor().fit(convert(frame), NOISY)


def test_a_frame_of_x1_x0_is_refused_by_a_model_of_an_array():
    with pytest.raises(ValueError, match="order of the fit"):
        regressor().fit(X, NOISY).predict(FRAME.set_axis(["x1", "x0", "x2"], axis=1))


@pytest.mark.parametrize(
    "convert", [pd.DataFrame, pl.from_pandas, lambda f: f.astype({"oil": "category"})]
)
def test_text_in_a_frame_becomes_indicators(convert):
    frame = FRAME.assign(oil=["thin", "thick"] * 60)
    y = X[:, 0] + 5 * (frame["oil"] == "thin")
    model = regressor(evaluations=None).fit(convert(frame), y)
    np.testing.assert_allclose(model.predict(convert(frame[1:2])), y[1:2])
    with pytest.warns(RuntimeWarning, match="'tar', which the fit never saw"):
        assert np.isnan(model.predict(convert(frame.assign(oil="tar")))).all()


@pytest.mark.parametrize("named", [True, False])
def test_groups_and_categories_give_the_command_line_s_formulas(evopool, named):
    frame = FRAME.assign(c=[1, 2, 5] * 40)
    y, vats = X[:, 0] + 5 * (frame.c == 2), [f"vat {n // 6:02}" for n in range(120)]
    frame.assign(y=y, vat=vats).to_csv("t.csv", index=False)
    options = "--group", "vat", "--categorical", "c", "--test-size", 0, "--evaluations", 5000
    printed = json.loads(evopool("fit", "t.csv", *options, "--json").out)
    inputs = frame if named else frame.to_numpy()
    model = regressor(categorical=["c" if named else 2]).fit(inputs, y, groups=vats)
    assert (model.result_["data"]["hash"] == printed["data"]["hash"]) == named
    assert model.result_["train_rmse"] == printed["train_rmse"]
    np.testing.assert_allclose(model.predict(inputs), y)


def test_the_estimator_takes_no_column_for_a_group():
    data = regressor().fit(FRAME.assign(subject=np.arange(120) // 6), NOISY).result_["data"]
    assert (data["group"], data["inputs"][-1]["name"]) == (None, "subject")


@pytest.mark.parametrize(
    ("categorical", "groups", "cause"),
    [
        ([3], None, "no name or place"),
        (["d"], None, "no name or place"),
        (None, [1, 2], "groups has the shape"),
        (None, ["a"] * 119 + [None], "no label in row 119"),
    ],
)
def test_bad_groups_and_categories_are_refused(categorical, groups, cause):
    with pytest.raises(ValueError, match=cause):
        regressor(categorical=categorical).fit(FRAME, NOISY, groups=groups)


def test_a_fold_with_one_value_of_a_text_column_fits():
    frame = FRAME.assign(oil=["thin"] * 110 + ["thick"] * 10)
    assert (cross_val_score(regressor(), frame, EXACT, cv=3, error_score="raise") > 0.9).all()


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_nan_and_infinity_are_refused_with_column_and_row(value, word):
    bad, bad_y = X.copy(), NOISY.copy()
    bad[7, 2] = bad_y[9] = value
    model = regressor().fit(X, NOISY)
    for attempt, place in (
        (lambda: regressor().fit(bad, NOISY), "'x2' holds {} in row 7"),
        (lambda: regressor().fit(FRAME.assign(c=bad[:, 2]), NOISY), "'c' holds {} in row 7"),
        (lambda: regressor().fit(X, bad_y), "'y' holds {} in row 9"),
        (lambda: model.predict(bad), "'x2' holds {} in row 7"),
    ):
        with pytest.raises(ValueError, match=place.format(word)):
            attempt()


@pytest.mark.parametrize(
    "parameters",
    [
        {"evaluations": -1},
        {"seconds": "long"},
        {"settings": {"colour": 1}},
        {"functions": ["sine"]},
        {"n_jobs": 0},
        {"random_state": 1.5},
        {"executor": "dask"},
        {"url": "http://127.0.0.1:1", "warm_start": True},
    ],
)
def test_a_refused_fit_leaves_the_last_one_whole(parameters):
    model = regressor().fit(FRAME, NOISY)
    before = model.predict(FRAME)
    with pytest.raises((ValueError, TypeError)):
        model.set_params(**parameters).fit(X[:, :2], NOISY)
    assert np.array_equal(model.set_params(n_jobs=None).predict(FRAME), before)


def test_where_the_formula_is_undefined_predict_gives_nan_and_says_so(model_of, tmp_path):
    (tmp_path / "m.json").write_bytes(model_of("1,2\n3,4\n", call("log", Column(0))).to_json())
    with pytest.warns(RuntimeWarning, match="2 rows where the formula is undefined"):
        predicted = SymbolicRegressor.load(tmp_path / "m.json").predict([[-1], [0], [1]])
    np.testing.assert_equal(predicted, [np.nan, np.nan, 0])


def test_a_long_array_is_predicted_and_checked_as_a_short_one():
    model, many = regressor().fit(X, NOISY), np.tile(X, (1000, 1))
    np.testing.assert_allclose(model.predict(many), np.tile(model.predict(X), 1000), rtol=1e-12)
    many[100_000, 1] = np.nan
    with pytest.raises(ValueError, match="'x1' holds NaN in row 100000"):
        model.predict(many)


def test_save_load_pickle_and_the_command_line_agree(evopool):
    model = regressor().fit(FRAME, NOISY)
    model.save("m.json")
    for twin in (SymbolicRegressor.load("m.json"), pickle.loads(pickle.dumps(model))):
        assert (twin.formula_, twin.front_) == (model.formula_, model.front_)
        assert np.array_equal(twin.predict(FRAME), model.predict(FRAME))
    FRAME[["c", "b", "a"]].to_csv("new.csv")
    predicted = np.array(evopool("predict", "m.json", "new.csv").out.split()[1:], float)
    np.testing.assert_allclose(predicted, model.predict(FRAME), rtol=1e-12)
    for to in ("latex", "numpy", "c", "excel"):
        assert evopool("export", "m.json", "--to", to).out == getattr(model, f"to_{to}")() + "\n"


def test_any_formula_of_the_front_can_be_picked():
    model = regressor().fit(X, NOISY)
    for entry in model.front_:
        errors = model.predict(X, size=entry["size"]) - NOISY
        assert np.sqrt(np.mean(errors**2)) == pytest.approx(entry["train_rmse"])


def test_a_second_fit_starts_afresh():
    model = regressor().fit(FRAME, EXACT).fit(X[:, :2], NOISY)
    assert model.front_ == clone(model).set_params(n_jobs=1).fit(X[:, :2], NOISY).front_
    assert not hasattr(model, "feature_names_in_")


def test_warm_start_goes_on_but_only_with_the_same_data():
    model = regressor(random_state=None).fit(X, NOISY)
    first = model.front_[-1]["train_rmse"]
    model = pickle.loads(pickle.dumps(model)).set_params(warm_start=True, evaluations=20_000)
    assert 20_000 < model.fit(X, NOISY).evaluations_ <= 25_000
    assert model.front_[-1]["train_rmse"] <= first
    with pytest.raises(ValueError, match="other data"):
        model.fit(X, EXACT)


def test_in_a_pipeline_in_a_grid_search_on_two_processes():
    pipeline = make_pipeline(StandardScaler(), regressor())
    grid = GridSearchCV(pipeline, {"symbolicregressor__max_size": [1, 25]}, cv=2, n_jobs=2)
    assert grid.fit(X, NOISY).best_params_ == {"symbolicregressor__max_size": 25}


def test_ctrl_c_keeps_the_best_so_far():
    def press():
        while signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            time.sleep(0.01)
        time.sleep(0.2)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=press, daemon=True).start()
    with pytest.warns(UserWarning, match="interrupted"):
        model = regressor(evaluations=None, seconds=600).fit(X, NOISY)
    assert model.result_["stop_reason"] == "interrupted" and model.score(X, NOISY) > 0.5


def test_a_hasty_second_ctrl_c_does_not_lose_the_result():
    with CtrlC() as ctrl_c:
        signal.raise_signal(signal.SIGINT)
        signal.raise_signal(signal.SIGINT)
    assert ctrl_c.pressed


def test_a_notebook_shows_the_front_and_names_stay_text():
    frame = FRAME.set_axis(["<script>", "b", "c"], axis=1)
    model = regressor()
    assert "SymbolicRegressor" in model._repr_html_()
    html = model.fit(frame, pd.Series(NOISY, name="<img>"))._repr_mimebundle_()["text/html"]
    assert model.formula_ in html and html.count("<tr") == len(model.front_) + 2
    assert "&lt;script&gt;" in html and "<script>" not in html and "<img>" not in html
