"""Which columns and rows a fit gets, and how they are split."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evopool_core.errors import InputError
from evopool_core.formula.names import formula_names, is_formula_name
from evopool_core.protocol.fits import pack_dataset, unpack_dataset
from evopool_core.regression.data.dataset import TableOptions, read_dataset
from evopool_core.regression.data.scaling import draw_sample
from evopool_core.tables.reading import VERSION_1_RULES

ROWS = 100
DAYS = pd.date_range("2021-01-01", periods=ROWS, freq="5D")


def frame(**columns):
    measured = np.random.default_rng(0).normal(size=ROWS)
    return pd.DataFrame({**columns, "a": measured, "y": np.arange(ROWS) * 0.5})


def dataset(table, **options):
    return read_dataset(table.to_csv(index=False).encode(), TableOptions(**options))


def test_the_target_is_found_whatever_its_case_and_spaces():
    assert dataset(frame()).summary.target == "y"
    assert dataset(frame(Speed=1.5), target=" SPEED ").observations.names == ("a", "y")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "strenght"}, "did you mean 'strength'"),
        ({"drop": ["zzz"]}, "the columns are 'strength', 'kind', 'a' and 'y'"),
        ({"target": "a", "drop": ["a"]}, "cannot be dropped"),
        ({"columns": ["y"]}, "no column is left"),
        ({"test_size": 0.999}, "fewer than 2"),
    ],
)
def test_bad_choices_get_their_cause(options, message):
    with pytest.raises(InputError, match=message):
        dataset(frame(strength=2.5, kind=["p", "q"] * 50), **options)


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("car", [f"car {n}" for n in range(ROWS)], "names"),
        ("day", DAYS.strftime("%d.%m.%Y"), "dates"),
        ("date", 44000 + 3 * np.arange(ROWS), "dates"),
        ("sample", np.arange(1, ROWS + 1), "row numbers"),
        ("part_id", np.random.default_rng(0).permutation(ROWS) * 7, "row numbers"),
        ("rare", [1.5] * 20 + [None] * 80, "80 of its 100 values are missing"),
        ("void", [None] * ROWS, "empty"),
    ],
)
def test_a_column_that_is_no_input_is_left_out_with_a_line(name, cells, reason):
    summary = dataset(frame(**{name: cells})).summary
    assert [variable.name for variable in summary.inputs] == ["a"]
    assert summary.train_rows + summary.test_rows == ROWS
    assert summary.notes[0].startswith(f"Left out {name!r}") and reason in summary.notes[0]


def test_a_count_stays_if_it_is_named_or_the_only_input():
    table = frame(n=np.arange(ROWS))
    assert dataset(table, columns=["n", "a"]).observations.names == ("n", "a")
    assert dataset(table, drop=["a"]).observations.names == ("n",)


@pytest.mark.parametrize("name", ["time_s", "day", "n", "cycle"])
def test_a_count_is_an_input_unless_it_is_named_like_an_id(name):
    counts = dict.fromkeys([name, "", "No.", "obs", "RowID"], np.arange(ROWS))
    assert dataset(frame(**counts)).observations.names == (name, "a")


def test_each_row_knows_its_place_in_the_table():
    table = frame(b=[None, 1.5] * 10 + [2.5] * 80)
    data = unpack_dataset(pack_dataset(dataset(table))).observations
    for rows in (data.train, data.test, data.train.first(5), draw_sample(data.train, True)):
        assert rows.target.tolist() == table.y[rows.places].tolist()
    assert dataset(table.iloc[[21, 20, 21, 22]]).observations.train.places.min() == 0


def test_rows_with_gaps_are_counted_by_column():
    summary = dataset(frame(b=[None] * 3 + [2.5] * 97, c=[1.5] * 98 + [None] * 2)).summary
    assert summary.notes == ("Left out 5 rows with missing values: 3 in 'b', 2 in 'c'.",)
    assert (summary.rows, summary.train_rows + summary.test_rows) == (100, 95)


def test_text_with_few_values_becomes_indicators():
    read = dataset(frame(oil=list("xyzx") * 25, wet=["yes", "no"] * 50), test_size=0)
    assert read.observations.names == ("oil_x", "oil_y", "oil_z", "wet_yes", "a")
    assert read.observations.train.inputs[:2, :4].tolist() == [[1, 0, 0, 1], [0, 1, 0, 0]]


def test_a_quarter_is_held_back_by_the_split_seed_and_none_of_a_small_table():
    first, again, other = (dataset(frame(), split_seed=seed).observations for seed in (0, 0, 1))
    assert len(first.test.target) == 25
    assert sorted([*first.train.target, *first.test.target]) == frame()["y"].tolist()
    assert first.test.target.tolist() == again.test.target.tolist() != other.test.target.tolist()
    assert dataset(frame()[:49]).observations.test is None


@pytest.mark.parametrize(
    "times",
    [
        *(DAYS.strftime(f) for f in ("%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y", "%m/%d/%y", "%b %d, %Y")),
        1.6e9 + 60 * np.arange(ROWS),
    ],
)
@pytest.mark.parametrize("step", [1, -1])
def test_the_latest_rows_are_held_back_from_a_table_in_time_order(times, step):
    read = dataset(frame(time=times)[::step])
    assert read.summary.split == "last"
    assert read.observations.test.target.min() > read.observations.train.target.max()


def test_the_split_is_random_if_the_dates_are_in_no_order_or_it_is_asked_for():
    assert dataset(frame(day=DAYS).sample(frac=1, random_state=0)).summary.split == "random"
    assert dataset(frame(day=DAYS), split="random").summary.split == "random"
    assert dataset(frame(), split="last").observations.test.target.min() == 37.5


def test_names_stay_as_they_are_where_python_allows():
    labels = ["E", "gamma", "温度", "lambda", "sin", "T (°C)", "T_C", "2nd", "µ", "<script>", "%"]
    assert formula_names(labels) == [
        *("E", "gamma", "温度", "lambda_", "sin_", "T_C_2", "T_C", "x_2nd"),
        *("\N{GREEK SMALL LETTER MU}", "script", "pct"),
    ]


def test_names_tell_values_apart():
    steel = "the grade of the stainless steel that was used is "
    labels = ["b A+", "b A-", "b A", "age <30", "age >30", "x-ray", steel + "304", steel + "316"]
    *short, one, other = formula_names(labels)
    assert short == ["b_A_plus", "b_A_minus", "b_A", "age_below_30", "age_above_30", "x_ray"]
    assert one.endswith("304") and other.endswith("316")


@given(st.lists(st.text(max_size=60) | st.text("a_2 ", max_size=4)))
def test_any_labels_get_distinct_identifiers(labels):
    names = formula_names(labels)
    assert len(set(names)) == len(labels) and all(map(is_formula_name, names))


def test_hyphenated_words_are_labels_and_no_accountants_minus():
    table = frame(college=["2-year", "4-year"] * 50, debt=["2.5- kg", "4 kg"] * 50)
    read = dataset(table, test_size=0)
    assert sorted(read.summary.levels["college"]) == ["2-year", "4-year"]
    debts = read.observations.train.inputs[:, read.observations.names.index("debt")]
    assert set(debts) == {-2.5, 4}
    earlier = read_dataset(table.to_csv(index=False).encode(), TableOptions(), VERSION_1_RULES)
    assert set(earlier.observations.train.inputs[:, 0]) == {-2, -4}
