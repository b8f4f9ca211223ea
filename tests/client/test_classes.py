"""Classification: from Python and the command line, and in every export."""

import csv
import ctypes
import io
import json
import pickle
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import sympy
from playwright.sync_api import sync_playwright
from sklearn.base import clone
from sklearn.metrics import accuracy_score, log_loss, roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from evopool import SymbolicClassifier, SymbolicRegressor
from evopool_core.formula.expression import columns_used
from evopool_core.regression.data.dataset import TableOptions, read_dataset
from evopool_core.regression.model import Model
from evopool_core.regression.model.outputs import any_of
from tests.client.test_exports import by_libreoffice

pytestmark = pytest.mark.usefixtures("compiled")
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.uniform(-2, 2, (400, 3)), columns=["a", "b", "c"])
NOISE = RNG.logistic(size=400)
TWO = pd.Series(np.where(2 * X.a * X.b + X.c > NOISE, "ill", "well"), name="state")
THREE = pd.Series(np.array(["=low", "mid, so-so", "<b>top"])[np.digitize(3 * X.a + NOISE, [-2, 2])])
THREE.name = "state"
QUICK = ("--evaluations", 6000)


def classifier(**parameters):
    return SymbolicClassifier(**{"evaluations": 12_000, "random_state": 0} | parameters)


def write(target, **more):
    X.assign(**more, state=target).to_csv("t.csv", index=False)
    return "t.csv"


@pytest.fixture(scope="module", params=["two", "three"])
def fitted(request, compiled):
    return classifier().fit(X, {"two": TWO, "three": THREE}[request.param])


@pytest.mark.filterwarnings("ignore:There are fewer than 5 rows")
@parametrize_with_checks([SymbolicClassifier(evaluations=600, n_jobs=1)])
def test_scikit_learns_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    check(estimator)


@pytest.mark.parametrize("boundary", ["a**2 + b**2 - 2", "a*b"])
def test_a_planted_boundary_comes_back_with_finite_constants(boundary):
    model = classifier(evaluations=60_000).fit(X, X.eval(boundary) > 0)
    new = pd.DataFrame(np.random.default_rng(1).uniform(-1.9, 1.9, (2000, 3)), columns=X.columns)
    assert model.score(new, new.eval(boundary) > 0) > 0.98
    assert model.result_["size"] <= 13 and "c" not in model.formula_
    assert all(abs(constant["value"]) < 1000 for constant in model.constants_)


@pytest.mark.parametrize("classes", [2, 3])
def test_random_labels_give_a_constant(classes):
    for seed in range(3):
        labels = np.random.default_rng(seed).integers(classes, size=len(X))
        model = classifier().fit(X, labels)
        shares = np.bincount(labels) / len(labels)
        assert [output["size"] for output in model.result_["outputs"]] == [1] * len(model.formulas_)
        np.testing.assert_allclose(model.predict_proba(X[:1])[0], shares, atol=1e-3)


def test_random_labels_give_a_constant_on_a_wide_table():
    random = np.random.default_rng(0)
    model = classifier().fit(random.lognormal(size=(200, 40)), random.integers(2, size=200))
    assert model.result_["size"] == 1


def test_a_skewed_column_is_tried_as_its_logarithm_however_short_the_search():
    doses = np.exp(2 * X)
    model = classifier(evaluations=50).fit(doses, X @ [2, -2, 1] > NOISE)
    assert all(f"log({name})" in model.formula_ for name in X)
    assert "log" not in classifier(functions=["+", "*"]).fit(doses, X.a > NOISE).formula_


def test_a_logarithm_is_defined_a_little_below_a_column_that_nears_zero():
    incomes = np.random.default_rng(0).gamma(2, 10, (400, 1))
    model = classifier(evaluations=50).fit(incomes, 3 * np.log(incomes[:, 0] / 15) > NOISE)
    assert "log(" in model.formula_ and not model.predict([[-0.1]])[0]


def test_a_size_limit_keeps_the_best_formula_that_fits_in_it():
    assert classifier(max_size=5).fit(X, TWO).formula_.endswith("*a*b")


@pytest.mark.parametrize("form", ["k*a*b + m*c", "f(a, b) + m*c"])
def test_a_form_is_that_of_the_log_odds(form):
    model = classifier(form=form).fit(X, TWO)
    assert model.named_formula_.endswith("*a*b + m*c")
    for constant, true in zip(model.constants_, (-2, -1), strict=True):
        assert abs(constant["value"] - true) < 2 * constant["standard_error"] < 0.5


def test_a_defined_function_serves_several_classes():
    y = np.digitize(12 * np.exp(-(X.a**2)) + NOISE, [3, 8])
    model = classifier(define=["bump(x)=exp(-x**2)"], functions=["+", "*"]).fit(X, y)
    outputs = pickle.loads(pickle.dumps(model)).result_["outputs"]
    assert any("bump(" in output["named_formula"] for output in outputs)


def test_the_scores_are_scikit_learns_and_the_formulas_give_the_probabilities(fitted):
    y, result = TWO if len(fitted.classes_) == 2 else THREE, fitted.result_
    found = fitted.predict_proba(X)
    assert result["train_rmse"] is None and result["loss"] == "logistic"
    assert result["train_log_loss"] == pytest.approx(log_loss(y, found))
    assert result["train_accuracy"] == pytest.approx(accuracy_score(y, fitted.predict(X)))
    ranked = found[:, 1] if y is TWO else found
    assert result["train_auc"] == pytest.approx(roc_auc_score(y, ranked, multi_class="ovr"))
    shares = np.tile(y.value_counts(normalize=True).sort_index(), (len(y), 1))
    assert result["majority"]["train_log_loss"] == pytest.approx(log_loss(y, shares))
    assert result["linear"]["train_log_loss"] < result["majority"]["train_log_loss"]
    scores = [eval(f, vars(np) | dict(X.items())) + 0 * X.a for f in fitted.formulas_]
    np.testing.assert_allclose(np.squeeze(scores).T, fitted.decision_function(X))
    named = [output["class"] for output in result["outputs"]]
    assert named == list(fitted.classes_[-len(named) :])


def test_files_pickles_and_threads_give_the_same_model(fitted, tmp_path):
    fitted.save(tmp_path / "m.json")
    y = TWO if len(fitted.classes_) == 2 else THREE
    again = clone(fitted).set_params(n_jobs=1).fit(X, y)
    loaded = SymbolicClassifier.load(tmp_path / "m.json")
    for twin in (loaded, pickle.loads(pickle.dumps(fitted)), again):
        assert twin.result_["outputs"] == fitted.result_["outputs"]
        assert (twin.predict(X) == fitted.predict(X)).all()
    with pytest.raises(ValueError, match=r"SymbolicClassifier\.load"):
        SymbolicRegressor.load(tmp_path / "m.json")
    damaged = json.loads((tmp_path / "m.json").read_text())
    damaged["outputs"] *= 2
    with pytest.raises(ValueError, match="one output for each"):
        Model.from_json(json.dumps(damaged).encode())


@pytest.mark.parametrize("labels", [[False, True], [-1, 1], [2, 10]])
def test_labels_keep_their_type_and_order(labels, tmp_path):
    y = np.array(labels)[(TWO == "ill") * 1]
    classifier(evaluations=500).fit(X, y).save(tmp_path / "m.json")
    classes = SymbolicClassifier.load(tmp_path / "m.json").classes_
    assert classes.tolist() == labels and classes.dtype == y.dtype


def test_every_export_gives_probabilities(fitted, tmp_path):
    rows, is_binary = X[:4], len(fitted.classes_) == 2
    wanted = fitted.predict_proba(rows)[:, int(is_binary) :]
    used = rows.to_numpy()[:, columns_used(any_of(fitted._model, None))]
    exec(fitted.to_numpy(), space := {})
    found = {"numpy": space["predict"](*used.T)}
    formulas = np.atleast_1d(fitted.to_sympy()).tolist()
    found["sympy"] = np.transpose(sympy.lambdify(list(X), formulas)(*rows.to_numpy().T))
    cells = fitted.to_excel().splitlines()
    found["excel"] = by_libreoffice(rows.to_numpy().tolist(), cells, tmp_path).T
    (tmp_path / "p.c").write_text(fitted.to_c() + "\n")
    flags = ["-std=c99", "-pedantic", "-Wall", "-Werror", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, "p.c", "-o", "p.so", "-lm"], cwd=tmp_path, check=True)
    function, found["c"] = ctypes.CDLL(tmp_path / "p.so").predict, np.zeros_like(wanted, order="C")
    function.restype = ctypes.c_double if is_binary else None
    for row, out in zip(used, found["c"], strict=True):
        given = function(*map(ctypes.c_double, row), *([] if is_binary else [out.ctypes]))
        out[:] = given if is_binary else out
    for name, values in found.items():
        np.testing.assert_allclose(values.reshape(wanted.shape), wanted, 1e-9, err_msg=name)
    assert fitted.to_latex().splitlines()[-1].startswith(r"\frac{1}{1 +" if is_binary else "p_k")
    assert all(len(ElementTree.fromstring(line)) for line in fitted.to_mathml().splitlines())


def test_the_plot_and_the_notebook(fitted):
    titles = {note.text for note in fitted.plot().layout.annotations}
    assert {"ROC curve", "Calibration", "Confusion table", "Effect of a"} < titles
    assert fitted.plot(X, fitted.predict(X)).data
    assert "the majority" in fitted._repr_html_() and "<b>top" not in fitted._repr_html_()


def test_weights_move_the_probabilities():
    rare = X.a + NOISE > 2.5
    plain = classifier(evaluations=2000).fit(X, rare).predict_proba(X)[:, 1]
    balanced = classifier(evaluations=2000, class_weight="balanced").fit(X, rare)
    weights = np.where(rare, 1 / rare.mean(), 1 / (1 - rare.mean())) / 2
    assert plain.mean() == pytest.approx(rare.mean(), abs=0.01)
    found = balanced.predict_proba(X)[:, 1]
    assert np.average(found, weights=weights) == pytest.approx(0.5, abs=0.01)
    assert balanced.result_["train_log_loss"] == pytest.approx(
        log_loss(rare, found, sample_weight=weights)
    )


def test_a_direction_holds_for_the_probability():
    y = 3 * np.sin(1.5 * X.a) + X.b > NOISE
    model = classifier(increasing=["a"], decreasing=["c"]).fit(X, y)
    steps = pd.DataFrame({"a": np.linspace(-1.9, 1.9, 50), "b": 0.0, "c": 0.0})
    rises = np.diff(model.predict_proba(steps)[:, 1])
    assert rises.min() >= 0 and rises.sum() > 0.5 and model.warnings_ == []


@pytest.mark.parametrize("target", [TWO, THREE], ids=["two", "three"])
def test_a_text_target_is_classified_and_predicted(evopool, target):
    outcome = evopool("fit", write(target), *QUICK, "--out", "m.json")
    assert outcome.code == 0 and "Predicting whether 'state' is" in outcome.err
    assert all(words in outcome.out for words in ("AUC", "a logistic regression", "the majority"))
    assert "RMSE" not in outcome.out
    X.assign(a=X.a.mask(X.index == 1))[:50].to_csv("new.csv", index=False)
    for _ in range(2):  # it may replace its own file
        assert evopool("predict", "m.json", "new.csv", "--out", "p.csv").code == 0
    header, *rows = csv.reader(io.StringIO(Path("p.csv").read_text()))
    model = SymbolicClassifier.load("m.json")
    assert header[0] == "predicted_state" and len(header) == 1 + len(model.classes_)
    assert all(name.startswith("probability_") for name in header[1:])
    assert rows.pop(1) == ["", *["NaN"] * len(model.classes_)]
    known = X[:50].drop(1)
    assert [row[0] for row in rows] == [c.replace("=low", "'=low") for c in model.predict(known)]
    np.testing.assert_allclose(np.array(rows)[:, 1:].astype(float), model.predict_proba(known))


def test_numbers_are_classes_only_if_asked(evopool):
    table = write((TWO == "ill") * 1)
    assert "only 0 and 1. If those are classes, add --classify" in evopool("fit", table, *QUICK).err
    result = json.loads(evopool("fit", table, *QUICK, "--classify", "--json").out)
    assert result["test_rmse"] is None and result["outputs"][0]["class"] == "1"
    assert result["test_log_loss"] < 0.8 * result["linear"]["test_log_loss"]


@pytest.mark.parametrize("group", [None, "clinic"])
def test_splits_are_stratified(group):
    clinics = np.arange(400) // 4
    labels = np.where(clinics < 8, "rare", np.where(clinics % 3, "x", "y"))
    table = X.assign(clinic=clinics, state=labels).to_csv(index=False).encode()
    for seed in range(5):
        data = read_dataset(table, TableOptions(split_seed=seed, group=group)).observations
        held = np.bincount(data.test.target.astype(int))
        assert np.abs(held - np.unique(labels, return_counts=True)[1] / 4).max() <= 1 + 3 * bool(
            group
        )
        assert not group or not set(data.train.groups) & set(data.test.groups)


def test_groups_of_mixed_classes_are_stratified_too():
    clinics = np.arange(400) // 5
    labels = np.where(np.arange(400) % 5 < np.where(clinics % 2, 1, 3), "ill", "well")
    table = X.assign(clinic=clinics, state=labels).to_csv(index=False).encode()
    for seed in range(5):
        test = read_dataset(table, TableOptions(split_seed=seed, group="clinic")).observations.test
        assert test.target.mean() == pytest.approx(0.6, abs=0.015)


def test_a_small_class_gets_a_warning_and_groups_are_kept(evopool):
    table = write(TWO.mask(TWO.index < 2, "dead"), ward=np.arange(400) // 5)
    outcome = evopool("fit", table, *QUICK, "--group", "ward")
    assert outcome.code == 0 and "fewer than 5 rows to learn 'dead'" in outcome.out


@pytest.mark.parametrize(
    ("target", "options", "cause"),
    [
        (TWO.mask(TWO.index == 0, "dead"), [], "only one row has the class 'dead'"),
        ("same", [], "only one class"),
        (X.a.round().astype(str).mask(X.index < 3, "oops"), [], "oops"),
        (X.a.round().astype(str).mask(X.index < 3, "oops"), ["--classify"], "oops"),
        (X.a.round().astype(str).mask(X.index < 300, "too low"), [], "too low"),
        (X.a, ["--classify"], "there may be 30 classes"),
        (TWO, ["--loss", "robust"], "leave out --loss robust"),
        (TWO, ["--target-range", "0:1"], "leave out --target-range"),
        (THREE, ["--increasing", "a"], "--increasing is for the log-odds of two classes"),
        (TWO, ["--target", "state", "--target", "c"], "needs a run of its own"),
    ],
)
def test_what_cannot_be_classified_is_refused(evopool, target, options, cause):
    outcome = evopool("fit", write(target), *QUICK, *options)
    assert outcome.code != 0 and cause in outcome.err


def test_the_reports_draw(evopool):
    troubles = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.on("console", lambda message: troubles.append(message.text))
        page.on("pageerror", lambda error: troubles.append(error))
        for target in (TWO, THREE):
            assert evopool("fit", write(target), *QUICK, "--report", "r.html").code == 0
            page.goto(Path("r.html").resolve().as_uri())
            titles = set(page.locator(".x-title").all_text_contents())
            assert {"false positive rate", "predicted probability", "a"} <= titles
            assert set(target) == set(page.locator(".confusion tbody th").all_text_contents())
            assert sum(map(int, page.locator(".confusion td").all_text_contents())) == 100
    assert troubles == []


@pytest.mark.parametrize("kind", ["boolean", "Int64"])
def test_nullable_labels_keep_their_type(kind):
    y = (TWO == "ill").astype(kind)
    model = classifier(evaluations=2000).fit(X, y)
    assert model.classes_.dtype == y.dtype.numpy_dtype and model.score(X, y) > 0.6
    np.testing.assert_allclose(np.exp(model.predict_log_proba(X)), model.predict_proba(X))


def test_each_of_several_classes_has_a_most_accurate_formula():
    for output in classifier(evaluations=3000).fit(X, THREE).result_["outputs"]:
        assert output["most_accurate"] == output["front"][0]
