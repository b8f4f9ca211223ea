"""Groups, categories, and a split that does not flatter."""

import re

import numpy as np
import pandas as pd
import pytest

from evopool_core.errors import InputError, options_spelled_as
from evopool_core.protocol.fits import pack_dataset, unpack_dataset
from evopool_core.regression.data.dataset import TableOptions, read_dataset
from evopool_core.tables.reading import VERSION_1_RULES

RNG = np.random.default_rng(0)
ROWS = 120
PLAIN = pd.DataFrame(RNG.uniform(1, 5, (ROWS, 2)), columns=["a", "y"])
SUBJECTS, VISITS = np.divmod(np.arange(ROWS), 6)
DAYS = pd.date_range("2024-01-20", periods=40)


def table(**columns):
    return pd.DataFrame({**columns, **PLAIN.drop(columns=list(columns), errors="ignore")})


def read(frame, *rules, **options):
    with options_spelled_as("flag"):
        dataset = read_dataset(frame.to_csv(index=False).encode(), TableOptions(**options), *rules)
    return unpack_dataset(pack_dataset(dataset))


def sides(dataset, values):
    data = dataset.observations
    return [set(np.asarray(values)[rows.places]) for rows in (data.train, data.test)]


def notes(dataset):
    return " ".join(dataset.summary.notes)


@pytest.mark.parametrize("split", [None, "random", "last"])
@pytest.mark.parametrize(
    "labels",
    [
        SUBJECTS,
        RNG.permutation(SUBJECTS) / 4,
        [f"vat {n}" for n in SUBJECTS],
        [f"{n}" if n else "none yet" for n in SUBJECTS],
        DAYS[RNG.permutation(SUBJECTS)],
    ],
    ids=["whole", "shuffled", "text", "mixed", "dates"],
)
def test_a_group_is_no_input_and_stays_on_one_side(labels, split):
    dataset = read(table(vat=labels), group="VAT", split=split)
    train, test = sides(dataset, labels)
    assert (len(train), len(test), train & test) == (15, 5, set())
    assert (dataset.observations.names, dataset.summary.group) == (("a",), "vat")
    rows = dataset.observations.train
    assert len(set(zip(rows.groups, np.asarray(labels)[rows.places], strict=True))) == 15
    assert len(set(rows.groups)) == 15


def test_a_row_without_a_group_is_kept_and_stands_alone():
    dataset = read(table(vat=[None, None, *SUBJECTS[2:]]), group="vat", test_size=0)
    assert len(set(dataset.observations.train.groups)) == 22


@pytest.mark.parametrize("split", [None, "last"])
@pytest.mark.parametrize("order", [np.arange(ROWS), RNG.permutation(ROWS)], ids=["blocks", "mixed"])
def test_rows_with_the_same_inputs_stay_on_one_side(order, split):
    frame = table(a=PLAIN.a[SUBJECTS[order]].to_numpy())
    dataset = read(frame, split=split)
    train, test = sides(dataset, frame.a)
    assert dataset.observations.train.groups is None and dataset.summary.test_rows == 30
    is_asked_otherwise = split == "last" and order[0] != 0  # the last rows repeat all the others
    assert bool(train & test) == is_asked_otherwise


def test_groups_that_share_inputs_stay_together_while_enough_are_left():
    pairs = table(vat=SUBJECTS, a=SUBJECTS // 2 + VISITS / 10)
    for seed in range(3):
        train, test = sides(read(pairs, group="vat", split_seed=seed), pairs.a)
        assert not train & test
    assert read(table(vat=SUBJECTS, a=VISITS), group="vat").summary.test_rows == 30


def test_a_few_settings_are_all_fitted():
    dataset = read(table(a=VISITS))
    assert len(sides(dataset, VISITS)[0]) == 6 and "only 6 values" in notes(dataset)


@pytest.mark.parametrize("name", ["Subject", "patient", "tree_id", "PlotID"])
def test_a_column_is_a_group_by_its_name_unless_told_otherwise(name):
    frame = table(**{name: SUBJECTS})
    dataset = read(frame)
    assert dataset.summary.hash == read(frame, group=name).summary.hash
    assert f"--categorical {name}" in notes(dataset) and f"--drop {name}" in notes(dataset)
    for undone in ({"columns": [name, "a"]}, {"categorical": [name]}, {"drop": [name]}):
        assert read(frame, **undone).observations.train.groups is None
    assert read(frame, columns=[name, "a"]).observations.names == (name, "a")


@pytest.mark.parametrize(
    "columns", [{"acid": SUBJECTS}, {"material_id": SUBJECTS % 2}, {"patient": SUBJECTS + 0.5}]
)
def test_other_columns_stay_inputs(columns):
    assert read(table(**columns)).observations.names == (*columns, "a")


@pytest.mark.parametrize(
    ("columns", "is_proposed"),
    [
        ({"Chick": SUBJECTS + 1, "age": VISITS}, True),
        ({"Chick": [f"bird {n}" for n in SUBJECTS], "age": VISITS * 1.5}, True),
        ({"Run": RNG.permutation(SUBJECTS)}, True),
        ({"dose": 10 * SUBJECTS, "age": VISITS}, False),
        ({"floor": SUBJECTS}, False),
    ],
)
def test_a_likely_group_is_proposed(columns, is_proposed):
    dataset = read(table(**columns))
    assert (f"--group {next(iter(columns))}." in notes(dataset)) == is_proposed
    assert dataset.observations.train.groups is None


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"group": "y", "target": "y"}, "cannot be the group"),
        ({"group": "lab"}, "too few groups to hold one back: give --test-size 0"),
        ({"group": "labs"}, "did you mean 'lab'"),
        ({"categorical": ["y"]}, "cannot be categorical"),
        ({"categorical": ["a"]}, "120 different values"),
    ],
)
def test_bad_roles_get_their_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        read(table(lab=1), **options)


def test_categorical_numbers_become_indicators():
    dataset = read(table(mix=[1, 2.5, 30] * 40), categorical=["mix"], test_size=0)
    assert dataset.observations.names == ("mix_1", "mix_2_5", "mix_30", "a")
    assert dataset.observations.train.inputs[:3, :3].tolist() == np.eye(3).tolist()


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    ("name", "times", "written"),
    [
        ("year", 1900 + np.arange(ROWS), None),
        ("time", 1990 + np.arange(ROWS) / 12, None),
        ("t", 1.7e9 + 60 * np.arange(ROWS), None),
        ("Year", np.tile(np.arange(2001, 2021), 6), None),
        ("date", DAYS[np.arange(ROWS) % 40], "%Y-%m-%d"),
        ("day", DAYS[np.arange(ROWS) % 40], "%d/%m/%Y"),
    ],
)
def test_the_latest_rows_of_a_series_or_a_panel_are_held_back(name, times, written, step):
    times = times[::step]
    dataset = read(table(**{name: times.strftime(written) if written else times}))
    train, test = sides(dataset, times)
    assert max(train) < min(test) and (dataset.summary.split, dataset.summary.test_rows) == (
        "last",
        30,
    )


@pytest.mark.parametrize(
    "columns",
    [
        {"time_s": np.arange(ROWS)},
        {"dose": 1900 + np.arange(ROWS)},
        {"years": np.arange(ROWS) / 2},
        {"year": 2007 + np.arange(ROWS) // 40},
        {"year": RNG.integers(1950, 2020, ROWS)},
        {"patient": SUBJECTS, "year": 2010 + VISITS},
    ],
)
def test_a_sorted_input_is_no_reason_to_extrapolate(columns):
    assert read(table(**columns)).summary.split == "random"


@pytest.mark.parametrize("column", ["a", "y"])
@pytest.mark.parametrize("values", [[-999, -999], [9999, 9999], [-999, -888], [-999.25, -999.25]])
def test_a_sentinel_gets_a_note_whose_advice_works(column, values):
    frame = PLAIN.copy()
    frame.loc[[3, 40], column] = values
    said = notes(read(frame))
    assert f"{column!r} is" in said and "rows 4, 41 " in said
    words = re.findall(r"--missing[= ](-?[\d.]*\d)", said)
    assert (
        notes(read(frame, missing=words))
        == f"Left out 2 rows with missing values: 2 in {column!r}."
    )


def test_a_number_like_a_sentinel_among_its_kind_gets_no_note():
    assert not notes(read(table(a=np.linspace(-999, 999, ROWS), b=np.linspace(20, 99, ROWS))))


@pytest.mark.parametrize(
    "columns", [{"subject": SUBJECTS}, {"a": SUBJECTS}, {"year": 1900 + np.arange(ROWS)}]
)
def test_a_run_of_version_1_keeps_its_split(columns):
    data = read(table(**columns), VERSION_1_RULES).observations
    assert set(data.test.places) == set(np.random.default_rng(0).permutation(ROWS)[-30:])
    assert data.names[0] in columns
