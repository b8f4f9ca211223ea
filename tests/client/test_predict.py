"""`evopool predict` and `export`, and the model file that they read."""

import json
import pickle
from pathlib import Path

import pytest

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
    for cause in ("2 rows where the formula is undefined", "1 row without 'T'", "1 empty row"):
        assert cause in outcome.err
    assert "outside its range in training" in outcome.err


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


def test_other_units_are_refused(predict):
    outcome = predict(call("neg", Column(0)), "m,b\n5 g,1\n", table="m,y\n1 kg,2\n3 kg,4\n")
    assert "is in 'g', but the model was fitted on 'kg'" in outcome.err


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
DAMAGE = {
    "upgrade evopool": lambda file: file.update(format_version=2, result=None),
    "no model file": lambda file: file.pop("format"),
    "Field required at 'result.data'": lambda file: file["result"].pop("data"),
    "unknown function": lambda file: file["expressions"][0].append(HARM),
    "not distinct identifiers": lambda file: file["result"]["data"]["inputs"][0].update(name=HARM),
    "differs from its expression": lambda file: file["result"]["front"][0].update(formula=HARM),
    "not on the front": lambda file: file["result"].update(formula=HARM),
    "does not have": lambda file: file.update(expressions=[[{"input": 99}]]),
    "greater than or equal to 0|valid number": lambda file: file.update(
        expressions=[[{"input": -1}]]
    ),
    "lacks an argument": lambda file: file.update(expressions=[[1.0, "+"]]),
    "not one formula": lambda file: file.update(expressions=[[]]),
    "finite number": lambda file: file.update(expressions=[[float("nan")]]),
    "more than 20,000 nodes": lambda file: file.update(expressions=[[1.0] + ["neg"] * 10**5]),
    "one expression for each": lambda file: file.update(expressions=[]),
    "indicators": lambda file: file["result"]["data"].update(levels={}),
}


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
