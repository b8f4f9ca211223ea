"""No command destroys a file of another kind, or a finished run's result."""

import json
import os
import pty
import signal
from pathlib import Path

import numpy as np
import pytest

from evopool import SymbolicRegressor
from tests.rigs.cluster import wait_for

FIT = ("fit", "t.csv", "--evaluations", 200)
pytestmark = pytest.mark.usefixtures("compiled")


@pytest.fixture(autouse=True)
def table(tmp_path):
    rows = np.random.default_rng(0).uniform(size=(40, 2))
    np.savetxt(tmp_path / "t.csv", rows, delimiter=",", header="a,y", comments="")


def stop_reason(name):
    return json.loads(Path(name).read_text())["result"]["stop_reason"]


def test_an_output_replaces_only_its_own_kind(evopool):
    commands = {
        "model": (*FIT, "--out"),
        "report": (*FIT, "--report"),
        "predictions": ("predict", "used", "t.csv", "--out"),
    }
    evopool(*FIT, "--out", "used")
    others = {"page": "<!doctype html><title>Mine</title>", "json": "{}", "csv": "predicted_y,a\n"}
    for name, text in others.items():
        Path(name).write_text(text)
    for name, command in commands.items():
        Path(name).touch()  # as `mktemp` leaves it
        assert evopool(*command, name).code == evopool(*command, name).code == 0
    for name, command in commands.items():
        for other in {*commands, *others} - {name}:
            before = Path(other).read_bytes()
            code, _, err = evopool(*command, other)
            assert code == 2 and "is left as it is" in err and Path(other).read_bytes() == before


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_rerun_keeps_the_finished_result_and_its_own(evopool, start, ending):
    outputs = ("--out", "m.json", "--report", "r.html")
    evopool(*FIT, *outputs)
    finished = Path("m.json").read_bytes(), Path("r.html").read_bytes()
    rerun = start("-m", "evopool", *FIT[:2], "--seconds", 600, "--checkpoint", "c", *outputs)
    wait_for(Path("c").exists)
    second = evopool(*FIT, "--checkpoint", "c")
    assert second.code == 2 and "another run is using 'c'" in second.err
    rerun.send_signal(ending)
    assert "m.interrupted-1.json" in rerun.communicate(timeout=60)[1] and rerun.returncode == 0
    assert (Path("m.json").read_bytes(), Path("r.html").read_bytes()) == finished
    assert stop_reason("m.interrupted-1.json") == "interrupted"
    assert Path("r.interrupted-1.html").exists()


def test_a_terminal_that_hangs_up_costs_the_fit_nothing(start, tmp_path):
    ours, theirs = pty.openpty()
    options = ("--seconds", 600, "--out", "m.json", "--report", "r.html")
    process = start("-m", "evopool", *FIT[:2], *options, stdout=theirs, stderr=theirs)
    os.close(theirs)
    shown = b""
    while b"best RMSE" not in shown:
        shown += os.read(ours, 4096)
    os.close(ours)
    process.send_signal(signal.SIGHUP)
    process.wait(60)
    assert stop_reason(tmp_path / "m.json") == "interrupted" and (tmp_path / "r.html").exists()


def test_save_replaces_only_a_model_and_keeps_a_finished_one(evopool):
    evopool(*FIT, "--out", "m.json")
    finished = Path("m.json").read_text()
    Path("cut.json").write_text(finished.replace('reason":"evaluations', 'reason":"interrupted'))
    interrupted = SymbolicRegressor.load("cut.json")
    with pytest.raises(ValueError, match="is not a model"):
        interrupted.save("t.csv")
    with pytest.warns(RuntimeWarning, match=r"kept as m\.1\.json"):
        interrupted.save("m.json")
    interrupted.save("m.json")
    assert (stop_reason("m.json"), Path("m.1.json").read_text()) == ("interrupted", finished)
    SymbolicRegressor.load("m.1.json").save("m.json")
    assert stop_reason("m.json") == "evaluations" and not Path("m.2.json").exists()
