"""`evopool minimize` on this machine."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from evopool import minimize
from evopool.progress import finish_text
from tests.minimising.test_processes import has_ended
from tests.rigs.cluster import wait_for

MODEL = """
import os, time
from pathlib import Path

print("loading")

def cost(x):
    os.system("echo a program prints") if x[0] == -1 else print("calling")
    return float(((x - 1) ** 2).sum())

def hostile(x):
    raise ValueError("\\x1b[2J\\x9b\\a")

def fragile(x):
    return cost(x) if x.tolist() == [-1, 0.5, 3] else os._exit(7)

def stalling(x, scratch):
    with open("calls", "a") as calls:
        print(*x, file=calls)
    if len(Path("calls").read_text().splitlines()) in (10, 20):
        Path("draft").write_text(f"{os.getpid()} {scratch}")
        Path("draft").rename("stalled")
        time.sleep(600)
    return cost(x)
"""


@pytest.fixture(autouse=True)
def model(tmp_path):
    for name in ("model.py", "signal.py"):
        (tmp_path / name).write_text(MODEL)


def command(words, folder):
    return subprocess.Popen(
        [Path(sys.executable).with_name("evopool"), "minimize", *words.split()],
        cwd=folder,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )


def expected(**options):
    result = minimize(lambda x: float(((x - 1) ** 2).sum()), [(-5, 5)] * 2, seed=0, **options)
    return {"x": result.x.tolist(), "fun": result.fun, "nfev": result.nfev, "failed": 0}


def test_json_is_alone_on_standard_output(tmp_path):
    words = "model:cost --bounds -5:5 --dimensions 2 --x0 -1,2 --target -1e-3 --evaluations 30"
    with command(f"{words} --jobs 2 --json", tmp_path) as process:
        out, err = process.communicate()
    assert json.loads(out).items() >= expected(evaluations=30, x0=[-1, 2], batch=2).items()
    assert process.returncode == 0 and "calling" in err and "a program prints" in err


def test_named_parameters_and_a_crash(evopool):
    bounds = ["--bounds", "a=-5:5, k=1e-3:10:log,n=1:8:int", "--x0", "n=3,k=0.5,a=-1"]
    code, out, err = evopool("minimize", "model.py:fragile", *bounds)
    assert "model:fragile: 8.25\n  a = -1.0\n  k = 0.5\n  n = 3\n" in out
    assert "2 evaluations (1 failed)" in out
    assert code == 1 and "ended its process with exit code 7 at a=" in err


def test_more_jobs_than_points_get_advice(evopool):
    words = ["minimize", "math:fsum", "--bounds", "0:1", "--evaluations", 1, "--jobs", 12]
    assert "--batch 12" in evopool(*words, "--batch", 8).err
    assert evopool(*words).err == ""


def test_nothing_finite_is_a_failure_and_still_json(evopool):
    options = ["--bounds", "0:1,0:1", "--on-error", "skip", "--evaluations", 3, "--json"]
    code, out, err = evopool("minimize", "math:hypot", *options)
    assert json.loads(out).items() >= {"fun": None, "success": False, "failed": 3}.items()
    assert code == 1 and "TypeError" in err and "no finite value" in err


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_kill_9_and_ctrl_c_cost_only_the_call_under_way(tmp_path, ending):
    words = "model:stalling --bounds -5:5,-5:5 --evaluations 30 --checkpoint run --log log --json"
    for number in (signal.SIGKILL, ending):
        with command(words, tmp_path) as process:
            wait_for((tmp_path / "stalled").exists)
            process.send_signal(number)
            out, _ = process.communicate()
        pid, scratch = (tmp_path / "stalled").read_text().split()
        wait_for(lambda: has_ended(int(pid)) and not Path(scratch).parent.exists())  # noqa: B023
        (tmp_path / "stalled").unlink()
    assert json.loads(out).items() >= (expected(evaluations=17) | {"success": False}).items()
    with command(words, tmp_path) as process:
        assert json.loads(process.communicate()[0]).items() >= expected(evaluations=30).items()
    lines = [len((tmp_path / name).read_text().splitlines()) for name in ("calls", "log")]
    assert lines == [30 + 2 + 2, 1 + 30]  # two calls were cut short, and two checked the best


@pytest.mark.parametrize("on_error", ["stop", "skip"])
def test_escape_codes_in_an_exception_stay_text(evopool, on_error):
    options = ["--bounds", "0:1", "--evaluations", 1, "--on-error", on_error, "--log", "log"]
    for shown in (evopool("minimize", "model:hostile", *options).err, Path("log").read_text()):
        assert r"ValueError: \x1b[2J\x9b\x07" in shown and shown.replace("\n", "").isprintable()


def test_a_checkpoint_is_refused_once_a_data_file_has_changed(evopool):
    Path("reading.py").write_text("def cost(x): return x[0] + float(open('data').read())")
    Path("data").write_text("0")
    words = ["minimize", "reading:cost", "--bounds", "0:1", "--evaluations", 8, "--checkpoint", "c"]
    assert evopool(*words).code == evopool(*words).code == 0
    Path("data").write_text("21")
    code, out, err = evopool(*words)
    assert (code, out) == (2, "") and err.endswith("add --same-objective\n")
    assert evopool(*words, "--same-objective").code == 0


def test_a_generator_seeded_on_import_is_pointed_out(evopool):
    Path("noisy.py").write_text("import random\nrandom.seed(0)\ncost = lambda x: random.random()")
    words = ["minimize", "noisy:cost", "--bounds", "0:1", "--evaluations", 8]
    assert evopool(*words, "--jobs", 2).err.count("repeat each other's random numbers") == 1
    assert evopool(*words).err == ""


def test_windows_makes_the_calls_in_the_commands_own_process_and_has_no_up(evopool, monkeypatch):
    Path("windows.py").write_text("import os\ndef pid(x): return print('calling') or os.getpid()")
    words = ["minimize", "windows:pid", "--bounds", "0:1", "--evaluations", 2, "--json"]
    monkeypatch.setattr(sys, "path", [*sys.path])
    evopool(*words)  # libraries are imported as on this platform
    monkeypatch.setattr(sys, "platform", "win32")
    code, out, err = evopool(*words)
    assert (code, json.loads(out)["fun"], err) == (0, os.getpid(), "calling\n" * 2)
    for refused, advice in ([*words, "--jobs", 2], "--jobs, --timeout"), (["up"], "docker compose"):
        code, _, err = evopool(*refused)
        assert (code, err.count("\n")) == (2, 1) and advice in err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("modle:cost --bounds 0:1", "No module named 'modle'"),
        ("model:cots --bounds 0:1", "model.py has no function 'cots'"),
        ("other.py:cost --bounds 0:1", "no file 'other.py'"),
        ("signal.py:cost --bounds 0:1", "another module named signal"),
        ("model --bounds 0:1", "MODULE:FUNCTION"),
        ("model:cost", "--bounds"),
        ("model:cost --bounds 0,1", "LOW:HIGH"),
        ("model:cost --bounds 0:1:ln", "'log' or 'int'"),
        ("model:cost --bounds -inf:1", "must be numbers"),
        ("model:cost --bounds a=0:1,a=0:2", "two parameters"),
        ("model:cost --bounds 0:1,0:1 --dimensions 3", "--dimensions 3"),
        ("model:cost --bounds 0:1 --dimensions 99999999999", "from 1 to 1,000"),
        ("model:cost --bounds 0:1 --x0 one", "--x0"),
        ("model:cost --bounds 0:1 --batch 0", "from 1 to"),
        ("model:cost --bounds 0:1 --timeout 0", "timeout"),
        ("model:cost --bounds 0:1 --log model.py", "not a log"),
        ("model:cost --bounds 0:1 --checkpoint model.py", "none of a minimisation"),
        ("model:cost --bounds 0:1 --log run --checkpoint run", "would overwrite"),
        ("model:cost --bounds 0:1 --detach", "add --url"),
    ],
)
def test_bad_input_gets_one_line_and_changes_no_file(evopool, tmp_path, words, cause):
    code, out, err = evopool("minimize", *words.split())
    assert (code, out, err.count("\n")) == (2, "", 1) and cause in err
    assert (tmp_path / "model.py").read_text() == MODEL


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(42, "about 42 s left"), (600, "10 min left, until "), (9e4, "25.0 h"), (1e30, "months")],
)
def test_the_expected_finish(seconds, text):
    assert text in finish_text(seconds)
