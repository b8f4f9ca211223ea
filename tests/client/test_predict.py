"""`evopool predict` and `export`, and the model file that they read."""

import json
import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evopool import SymbolicRegressor
from evopool_core.errors import InputError
from evopool_core.formula.expression import Column, Number, call
from evopool_core.regression.model import Model

TABLE = "T,t,oil,unused,=1+1\n1,2,x,7,3\n3,1,y,5,4\n2,4,x,1,9\n5,3,y,2,2\n"
RATIO = call("/", call("log", Column(0)), Column(1))


@pytest.fixture
def predict(evopool, model_of):
    def run(expression, data, *options, table=TABLE, **fit_options):
        Path("model.json").write_bytes(
            model_of(table, Number(7.0), expression, **fit_options).to_json()
        )
        Path("new.csv").write_text(data)
        return evopool("predict", "model.json", "new.csv", *options)

    return run


def values(outcome):
    assert outcome.code == 0, outcome.err
    return outcome.out.split()[1:]


def test_a_mapped_table_and_model_give_the_same_predictions(evopool, model_of, monkeypatch):
    Path("t.csv").write_text(table := "a,y\n1,2\n3,4\n")
    Path("m.json").write_bytes(model_of(table, Column(0)).to_json())
    monkeypatch.setattr("evopool.cli.files.LARGEST_COPIED_BYTES", 0)
    assert evopool("predict", "m.json", "t.csv").out == "predicted_y\n1.0\n3.0\n"


def test_columns_go_by_name_and_only_the_formulas_are_needed(predict):
    outcome = predict(call("-", Column(0), Column(1)), "note;t;T\nhi;1,5;4\nho;2;3\n")
    assert outcome.out == "predicted_1_1\n2.5\n1.0\n"


def test_every_row_keeps_its_place_and_each_gap_is_explained(predict):
    outcome = predict(RATIO, "T,t\n1,2\n-1,2\n2,0\nNA,2\n,\n\n1,3\n")
    assert values(outcome) == ["0.0", "NaN", "NaN", "NaN", "NaN", "0.0"]
    for cause in ("2 rows where the formula is undefined", "2 rows without 'T'"):
        assert cause in outcome.err
    assert "outside its range in training" in outcome.err


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("k,1,1\naverage,3,3\n", [-1, -3]),
        ("Total,9,9\nk,1,1\nTotal,2,2\n", [-9, -1, -2]),
        ("k,1,1\nnorth,,\n", [-1, np.nan]),
        ("k,1,1\n\nthe north,,\nNA,NA,NA\n,,\n\n", [-1, np.nan, np.nan]),
        ("m,,\nf,1,1\n", [np.nan, -1]),
        ("north\nk,1,1\n  \n# checked\nsouth,tbd\nk,2,2\nwest\n", [np.nan, -1, np.nan, -2, np.nan]),
        ("k,100,200\n", [-100]),
        (",kg,s\nk,1,1\n", [-1]),
    ],
)
def test_no_row_is_dropped_as_a_title_or_a_total(predict, rows, expected):
    outcome = predict(call("neg", Column(0)), "Title\nname,T,t\n" + rows)
    np.testing.assert_equal(list(map(float, values(outcome))), expected)


@pytest.mark.parametrize(
    "data", ["n,T,t\nk1,tbd,tbd\nk2,1,1\n", "T,t\ntbd,tbd\n1,1\n", "T,t\nlow,high\n1,1\n"]
)
def test_a_first_row_of_words_is_not_taken_for_units(predict, data):
    assert predict(RATIO, data).code == 2
    gaps = [f"--missing={word}" for word in ("tbd", "low", "high")]
    assert values(predict(RATIO, data, *gaps)) == ["NaN", "0.0"]


def test_a_footers_label_among_numbers_is_a_gap(predict):
    assert values(predict(RATIO, "T,t\n1,2\n1,3\nTotal,5\n")) == ["0.0", "0.0", "NaN"]


def test_a_text_that_ends_as_its_header_does_is_a_row(predict):
    table = "oil,y\n" + "olive oil,1\nNA,2\nlard,3\n" * 2
    outcome = predict(call("neg", Column(0)), "oil\nolive oil\nlard\nolive oil\n", table=table)
    assert list(map(float, values(outcome))) == [-1, 0, -1]


def test_categorical_numbers_are_matched_by_value(predict):
    table = "mix,y\n1,5\n2.5,7\n30,9\n"
    outcome = predict(
        call("neg", Column(1)), "mix;b\n2,50;1\n1,0;1\n4;1\n", table=table, categorical=["mix"]
    )
    assert values(outcome) == ["-1.0", "-0.0", "NaN"]


def test_na_stays_the_value_that_it_was(predict):
    table = "region,y\n" + "EU,1\nNA,2\n" * 2
    assert values(predict(call("neg", Column(0)), "region\nNA\n", table=table)) == ["-1.0"]


@pytest.mark.parametrize(
    ("table", "options", "data", "expected"),
    [
        ("a;y\n3,548;7\n2,079;9\n", {"decimal": "."}, None, 3548),
        ("a;y\n3.548;7,5\n2.079;9\n", {}, "a;b\n3.548;7\n", 3548),
        ("a;y\n3.548;7,5\n2.079;9\n", {}, "a;b\n3.548;7.5\n", 3.548),
        ("a;y\n3.548;7,5\n2.079;9\n", {}, "a,b\n3.548,7\n", 3.548),
        ("a,y\n3.5,7\n2.5,9\n", {}, "a;b\n3,548;7\n", 3.548),
        ("1,5 2,25 7,5\n3,5 1,75 8,5\n", {"delimiter": "space"}, None, 1.5),
        ("a y\n1,5 2,25\n3,5 1,75\n", {"delimiter": "space"}, "b,a\n1,2.5\n", 2.5),
    ],
)
def test_a_file_of_the_fits_kind_is_read_as_that_was(predict, table, options, data, expected):
    outcome = predict(call("neg", Column(0)), data or table, table=table, **options)
    assert float(values(outcome)[0]) == -expected


def test_the_fits_sheet_is_read_again(evopool, model_of):
    def save(name, **sheets):
        with pd.ExcelWriter(name) as book:
            for sheet, a in sheets.items():
                pd.DataFrame({"a": a, "y": [5, 7]}).to_excel(book, sheet_name=sheet, index=False)
        return name

    both = save("both.xlsx", old=[1, 2], new=[3, 4])
    Path("m.json").write_bytes(model_of(Path(both).read_bytes(), Column(0), sheet="new").to_json())
    assert values(evopool("predict", "m.json", both)) == ["3.0", "4.0"]
    assert values(evopool("predict", "m.json", both, "--sheet", "old")) == ["1.0", "2.0"]
    assert values(evopool("predict", "m.json", save("one.xlsx", more=[8, 9]))) == ["8.0", "9.0"]
    others = save("others.xlsx", p=[1, 2], q=[3, 4])
    assert "fitted on the sheet 'new'" in evopool("predict", "m.json", others).err


def test_python_takes_the_fits_missing_numbers_for_gaps_and_warns_far_outside(model_of, tmp_path):
    (tmp_path / "m.json").write_bytes(model_of("1,2\n3,4\n", Column(0), missing=["-999"]).to_json())
    model, many = SymbolicRegressor.load(tmp_path / "m.json"), np.full((70_000, 1), 3.01)
    with warnings.catch_warnings(action="error"):
        assert (model.predict(many) == 3.01).all()
    many[[5, -1]] = -999
    with pytest.warns(RuntimeWarning, match="2 rows without 'x0'"):
        assert np.flatnonzero(np.isnan(model.predict(many))).tolist() == [5, 69_999]
    assert many[5] == -999
    with pytest.warns(UserWarning, match="In 1 row, .* outside its range in training: 'x0'"):
        assert model.predict([[2], [30]]).tolist() == [2, 30]


def test_an_empty_line_in_a_lone_column_is_a_row(predict):
    assert values(predict(call("neg", Column(0)), "T\n1\n\n3\n")) == ["-1.0", "NaN", "-3.0"]


def test_text_becomes_the_same_indicators(predict):
    outcome = predict(call("neg", Column(2)), "oil,T\ny,1\n Y ,1\nx,1\nz,1\n,1\n")
    assert list(map(float, values(outcome)[:3])) == [-1, -1, 0]
    assert values(outcome)[3:] == ["NaN", "NaN"] and "'z', which the fit never saw" in outcome.err


def test_the_fits_missing_words_still_count(predict):
    outcome = predict(call("neg", Column(0)), "T,t\nBad,1\n-999,1\n2,1\n", missing=["Bad", "-999"])
    assert values(outcome) == ["NaN", "NaN", "-2.0"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("t,oil\n1,x\n", "needs the column 'T'"),
        ("1,2\n3,4\n", "no header"),
        ("T,t\n1,2\nBad,2\n3,4\n", "--missing Bad"),
        ("T,t\nhot,2\ncold,2\n", "must hold numbers"),
    ],
)
def test_a_table_that_does_not_suit_the_model_is_refused(predict, data, cause):
    outcome = predict(RATIO, data)
    assert (outcome.code, outcome.out) == (2, "") and cause in outcome.err


UNIT_ROW, PERCENT = "m,y\nmm,kN\n1,2\n3,4\n", "m,y\n10%,2\n30%,4\n"


@pytest.mark.parametrize(
    ("table", "data", "cause"),
    [
        ("m,y\n1 kg,2\n3 kg,4\n", "m,b\n5 g,1\n", "is in 'g', but the model was fitted on 'kg'"),
        (UNIT_ROW, "m,b\ncm,N\n5,1\n", "is in 'cm', but the model was fitted on 'mm'"),
        (UNIT_ROW, "m\n[Mm]\n5\n", "is in 'Mm'"),
        (UNIT_ROW, "m,b\n5 cm,1\n", "is in 'cm'"),
        (PERCENT, "m,b\n20,1\n", "lacks the '%'"),
        (PERCENT, "m,b\n%,s\n0.2,1\n", "lacks the '%'"),
        ("m,y\n10,2\n30,4\n", "m,b\n20%,1\n", "has the '%'"),
    ],
)
def test_other_units_are_refused(predict, table, data, cause):
    outcome = predict(call("neg", Column(0)), data, table=table)
    assert outcome.code == 2 and cause in outcome.err


@pytest.mark.parametrize(
    ("table", "data"),
    [
        (UNIT_ROW, "m,b\n[mm],N\n0.2,1\n"),
        (UNIT_ROW, "m,b\n0.2,1\n"),
        ("m,k,y\nsacks,bins,score\n1,7,2\n3,5,4\n", "m,b\nsacks,tubs\n0.2,1\n"),
        (PERCENT, "m,b\n20%,1\n"),
        (PERCENT, "m,b\n0.2,1\n"),
    ],
)
def test_the_same_unit_or_none_is_taken(predict, table, data):
    assert values(predict(call("neg", Column(0)), data, table=table)) == ["-0.2"]


def test_unnamed_columns_never_shift(predict):
    table, first = "5,2,4\n3,1,8\n", call("neg", Column(0))
    assert values(predict(first, "6,7\n8,9\n", table=table)) == ["-6.0", "-8.0"]
    assert values(predict(first, table, table=table, target="x0")) == ["-2.0", "-1.0"]
    assert predict(first, "6,7\n8,9\n", table=table, target="x0").code == 2


def test_a_size_picks_a_formula_of_the_front(predict, evopool):
    assert values(predict(RATIO, "other\n1\n2\n", "--size", 1)) == ["7.0", "7.0"]
    assert evopool("export", "model.json", "--to", "latex", "--size", 1).out == "7\n"
    assert "its sizes are 1, 4" in evopool("export", "model.json", "--to", "c", "--size", 2).err
    excel = evopool("export", "model.json", "--to", "excel")
    assert excel[1:] == ("=IF(COUNT(A2,B2)=2,LN(A2)/B2,NA())\n", "A2 is 'T'\nB2 is 't'\n")


def test_out_writes_a_file_but_never_over_an_input(predict):
    assert predict(RATIO, "T,t\n1,2\n", "--out", "out.csv").out == ""
    assert Path("out.csv").read_text() == "predicted_1_1\n0.0\n"
    assert predict(RATIO, "T,t\n1,2\n", "--out", "./new.csv").code == 2
    assert Path("new.csv").read_text() == "T,t\n1,2\n"


def test_a_model_survives_its_file_and_pickle_however_deep(model_of):
    deep = Number(1e-300)
    for _ in range(3000):
        deep = call("+", deep, Column(0))
    model = model_of(TABLE, RATIO, deep)
    assert pickle.loads(pickle.dumps(model)).to_json() == model.to_json()


HARM = "__import__('pathlib').Path('harm').touch()"


def with_nodes(*nodes, digits=None):
    return lambda file: file["outputs"][0].update(front=[{"nodes": nodes, "digits": digits}])


ONE = {"number": 1.0, "fitted": False}
DAMAGE = {
    "version 3.*upgrade evopool": lambda file: file.update(format_version=3, result=None),
    "not of version 1": lambda file: file.update(format_version=1),
    "function 'later'.*upgrade evopool": lambda file: file["functions"].append("later"),
    "no model file": lambda file: file.pop("format"),
    "Field required at 'result.data'": lambda file: file["result"].pop("data"),
    "unknown function": with_nodes(ONE, HARM),
    "not distinct identifiers": lambda file: file["result"]["data"]["inputs"][0].update(name=HARM),
    "no formula of size 9": lambda file: file["result"].update(size=9),
    "does not suit its target": lambda file: file["outputs"][0].update(link="logit"),
    "does not have": with_nodes({"input": 99}),
    "Field required at 'outputs.0.front.0.nodes.0'": with_nodes({"input": -1}),
    "lacks an argument": with_nodes(ONE, "+"),
    "not one formula": with_nodes(),
    "digits do not suit": with_nodes(ONE, digits=[10**9]),
    "finite number": with_nodes(ONE | {"number": float("nan")}),
    "more than 20,000 nodes": with_nodes(ONE, *["neg"] * 10**5),
    "one expression for each": with_nodes(ONE),
    "indicators": lambda file: file["result"]["data"].update(levels={}),
}


def test_the_text_of_a_formula_is_printed_from_its_nodes_and_never_read(model_of):
    model = model_of(TABLE, RATIO)
    stored = model.to_json().replace(model.result.formula.encode(), HARM.encode())
    assert HARM.encode() in stored and Model.from_json(stored).to_json() == model.to_json()


def test_a_stored_number_stays_fitted_or_fixed_whatever_its_value(model_of):
    line = call("+", call("*", Number(2.0, fitted=True), Column(0)), Number(9.81))
    assert Model.from_json(model_of(TABLE, line).to_json()).expressions == (line,)


@pytest.mark.parametrize("reason", DAMAGE)
def test_a_changed_model_file_is_refused_with_a_reason(model_of, reason):
    file = json.loads(model_of(TABLE, RATIO).to_json())
    DAMAGE[reason](file)
    with pytest.raises(InputError, match=reason):
        Model.from_json(json.dumps(file).encode())


@pytest.mark.parametrize(
    "content", [b"", b"[" * 10**5, pickle.dumps(print), b'{"format": "evopool-m']
)
def test_other_files_are_no_models(content):
    with pytest.raises(InputError, match="no model file"):
        Model.from_json(content)
