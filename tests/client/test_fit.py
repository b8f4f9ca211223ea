"""`evopool fit` on this machine."""

import io
import json
import os
import pty
import signal
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evopool_core.formula.functions import FUNCTIONS
from evopool_core.pool.checkpoint import Checkpoint

SMALL = ("--evaluations", 5000)
NUMPY = {name: getattr(np, name, None) for name in FUNCTIONS}
pytestmark = pytest.mark.usefixtures("compiled")


def result(outcome):
    assert outcome.code == 0, outcome.err
    return json.loads(outcome.out)


def course(found):
    return found["front"], found["formula"], found["evaluations"], found["stop_reason"]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_the_front_stands_beside_a_linear_model(evopool, concrete):
    code, out, err = evopool("fit", concrete, *SMALL)
    assert code == 0 and "test RMSE" in out and "a linear model" in out
    assert "\ncompressive_strength = " in out
    assert "772 of 1,030 rows to fit, 258 held back at random" in err
    assert list(Path().iterdir()) == []


def test_the_table_is_short_and_only_it_is_rounded(evopool, concrete):
    out = evopool("fit", concrete, "--evaluations", 20_000, "--out", "m.json").out
    found = json.loads(Path("m.json").read_text())["result"]
    lead, *_, table, _, full, _ = out.split("\n\n")
    rows = table.split("(a linear model")[0].splitlines()[1:-1]
    assert len(rows) <= 12 < len(found["front"])
    assert sum(int(row[1:].split()[0]) > found["size"] for row in rows) <= len(rows) / 3
    (chosen,) = (row for row in out.splitlines() if row.startswith(">"))
    assert chosen.startswith(f"> {found['size']:4}") and chosen.endswith(lead.split(" ≈ ")[1])
    assert f" {found['most_accurate']['size']:4}  " in table and "most accurate" in table
    assert full.endswith(f"\ncompressive_strength = {found['formula']}")


def test_json_the_printed_formula_and_predict_agree(evopool, concrete):
    found = result(evopool("fit", concrete, *SMALL, "--json", "--test-size", 0, "--out", "m.json"))
    assert found["test_rmse"] is None and 0 < found["evaluations"] <= 5000
    assert (found["seed"], found["stop_reason"]) == (0, "evaluations")
    table = pd.read_csv(concrete)
    for entry in found["front"]:
        out = evopool("predict", "m.json", concrete, "--size", entry["size"]).out
        predicted = np.loadtxt(io.StringIO(out), skiprows=1)
        as_printed = eval(entry["formula"], NUMPY | dict(table.astype(float)))
        np.testing.assert_allclose(predicted, as_printed, rtol=0, atol=1e-9)
        rmse = np.sqrt(np.mean((predicted - table["compressive_strength"]) ** 2))
        assert entry["train_rmse"] == pytest.approx(rmse)


def test_a_seed_gives_one_result_for_any_jobs_and_any_form_of_the_file(
    evopool, concrete, monkeypatch
):
    def fit(data, *options):
        return course(result(evopool("fit", data, "--evaluations", "2e4", "--json", *options)))

    table = pd.read_csv(concrete)
    table.to_excel("t.xlsx", index=False)
    table.to_csv("t.txt", sep=";", decimal=",", encoding="utf-16")
    with Path("t.txt").open() as file:
        monkeypatch.setattr("sys.stdin", file)
        assert fit(concrete, "--jobs", 1) == fit("t.xlsx", "--jobs", 3) == fit("-")
    assert fit(concrete, "--seed", 1) != fit(concrete)


def test_odd_names_are_mapped_and_the_mapping_is_shown(evopool):
    table = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (40, 2)), columns=["T (°C)", "sin"])
    table.assign(y=table.prod(axis=1)).to_csv("t.csv", index=False)
    out = evopool("fit", "t.csv", "--columns", "t (°c), sin").out
    assert "where T_C is the column 'T (°C)'" in out and "where sin_ is the column 'sin'" in out
    assert "The fit is exact" in out


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--target", "strenght"], "no column 'strenght'"),
        (["--evaluations", 0], "evaluations"),
        (["--evaluations", "many"], "--evaluations"),
        (["--seconds", "nan"], "seconds"),
        (["--jobs", 0], "--jobs"),
        (["--test-size", 1], "--test-size"),
        (["--set", "population=9"], "did you mean 'population_size'"),
        (["--set", "population_size"], "KEY=VALUE"),
        (["--functions", "+,sine"], "did you mean 'sin'"),
        (["--preset", "paper"], "unknown preset"),
        (["--columns", ""], "columns"),
        (["--out", "nowhere/m.json"], "there is no folder 'nowhere'"),
        (["--out", "same", "--checkpoint", "same"], "would overwrite"),
        (["--sheet", "1"], "no workbook"),
        (["--detach"], "add --url"),
    ],
)
def test_bad_input_gets_one_line_and_exit_code_2(evopool, concrete, options, cause):
    code, out, err = evopool("fit", concrete, *options)
    assert (code, out, err.count("\n")) == (2, "", 1) and cause in err


def test_the_data_is_never_overwritten_and_must_exist(evopool):
    assert "cannot read 't.csv'" in evopool("fit", "t.csv").err
    Path("t.csv").write_text("a,y\n1,2\n3,4\n")
    Path("notes").write_text("mine")
    for option, path in (("--out", "t.csv"), ("--checkpoint", "t.csv"), ("--checkpoint", "notes")):
        assert evopool("fit", "t.csv", option, path).code == 2
    assert (Path("t.csv").read_text(), Path("notes").read_text()) == ("a,y\n1,2\n3,4\n", "mine")


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        (["--help"], {"numpy", "pydantic"}),
        (
            ["fit", "t.csv", "--evaluations", "100"],
            {"sklearn", "sympy", "pandas", "httpx", "rich", "plotly"},
        ),
    ],
)
def test_a_command_imports_only_what_it_needs(start, tmp_path, command, unwanted):
    (tmp_path / "t.csv").write_text(
        "a;kind;day;y\n" + "1,5;x;2020-01-01;2\n3;y;2020-01-02;?\n7;y;2020-01-03;5\n" * 3
    )
    process = start("-X", "importtime", "-m", "evopool", *command)
    loaded = {line.split("|")[-1].strip() for line in process.communicate()[1].splitlines()}
    assert process.returncode == 0 and "argparse" in loaded and not loaded & unwanted


def test_a_terminal_shows_progress_and_ctrl_c_keeps_the_best_so_far(start, concrete, tmp_path):
    ours, theirs = pty.openpty()
    options = ("--seconds", 600, "--json", "--out", "m.json")
    process = start("-m", "evopool", "fit", concrete, *options, stderr=theirs)
    os.close(theirs)
    shown = b""
    while b"best RMSE" not in shown:
        shown += os.read(ours, 4096)
    process.send_signal(signal.SIGINT)
    found = json.loads(process.communicate(timeout=60)[0])
    os.close(ours)
    assert (process.returncode, found["stop_reason"]) == (0, "interrupted")
    assert found["train_rmse"] < found["front"][0]["train_rmse"] and (tmp_path / "m.json").exists()


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_run_resumed_from_its_checkpoint_ends_as_an_undisturbed_one(
    evopool, start, concrete, ending
):
    command = ("fit", concrete, "--evaluations", 100_000, "--json", "--jobs", 1)
    file = Path("run.checkpoint")
    process = start("-m", "evopool", *command, "--checkpoint", file)
    wait_for(file.exists)
    first = file.read_bytes()
    # Holding it up lets the time for the next save come, however fast the machine is.
    time.sleep(0.1)
    process.send_signal(signal.SIGSTOP)
    time.sleep(1.1)
    process.send_signal(signal.SIGCONT)
    wait_for(lambda: file.read_bytes() != first)
    process.send_signal(ending)
    process.communicate()
    assert any(name.startswith("task/") for name in Checkpoint.from_bytes(file.read_bytes()).parts)
    resumed = evopool(*command, "--checkpoint", file)
    assert "Resuming" in resumed.err and "after 0 evaluations" not in resumed.err
    assert course(result(resumed)) == course(result(evopool(*command)))


def test_a_finished_checkpoint_gives_its_result_or_goes_on_to_a_larger_budget(evopool, concrete):
    def fit(evaluations):
        return result(
            evopool("fit", concrete, "--checkpoint", "c", "--json", "--evaluations", evaluations)
        )

    first = fit(5000)
    assert course(fit(5000)) == course(first) and fit(100)["front"] == first["front"]
    assert 5000 < fit(9000)["evaluations"] <= 9000


@pytest.mark.parametrize(
    ("options", "change", "cause"),
    [
        (["--drop", "age"], bytes, "other data"),
        (["--split-seed", 1], bytes, "other data"),
        (["--seed", 1], bytes, "had --seed 0, and this one has 1"),
        ([], lambda content: content[:-9], "damaged"),
        ([], lambda content: content.replace(b"checkpoint 2", b"checkpoint 3"), "upgrade evopool"),
    ],
)
def test_a_checkpoint_of_another_run_is_refused_and_kept(evopool, concrete, options, change, cause):
    evopool("fit", concrete, *SMALL, "--checkpoint", "c")
    Path("c").write_bytes(content := change(Path("c").read_bytes()))
    outcome = evopool("fit", concrete, *SMALL, "--checkpoint", "c", *options)
    assert outcome.code == 2 and cause in outcome.err and Path("c").read_bytes() == content
