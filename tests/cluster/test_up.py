"""`evopool up` and the commands that talk to it, as a user types them."""

import json
import os
import re
import signal
import subprocess
import sys
import warnings
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import psutil
import pytest
from sklearn.model_selection import GridSearchCV

from evopool import SymbolicRegressor
from evopool.cli.main import main
from tests.rigs.cluster import EXAMPLE, free_port, wait_for

ROOT = Path(__file__).parents[2]
CALIBRATE = os.path.relpath(ROOT / "examples" / "calibrate.py")
FIT = ["fit", EXAMPLE, "--evaluations", 30_000, "--seed", 5]


class Up:
    """The token is nowhere but in its file, where clients find it."""

    def __init__(self, folder, workers, *options):
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = {k: v for k, v in os.environ.items() if "EVOPOOL_TOKEN" not in k} | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "XDG_STATE_HOME": str(folder),
        }
        self.data_dir = folder / ("a folder too long for the path of a socket " * 3)
        self.command = ["up", "--workers", workers, "--data-dir", self.data_dir, *options]

    def spawn(self, *arguments):
        command = [sys.executable, "-m", "evopool", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, env=self.environment, text=True, **pipes)

    @contextmanager
    def running(self):
        with self.spawn(*self.command, "--port", self.port) as self.process:
            try:
                assert self.url in self.process.stdout.readline(), self.process.stderr.read()
                yield self
            finally:
                self.process.kill()

    def family(self):
        return psutil.Process(self.process.pid).children(recursive=True)


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    with Up(tmp_path_factory.mktemp("up"), 2, "--objective", f"{CALIBRATE}:misfit").running() as up:
        yield up


@pytest.fixture
def evopool(up, capsys, monkeypatch):
    """Run a command in this process, and give its exit code, output and messages."""
    monkeypatch.setenv("XDG_STATE_HOME", str(up.folder))

    def run(*arguments, url=up.url):
        code = main([*map(str, arguments), *(["--url", url] if url else [])])
        return code, *capsys.readouterr()

    return run


def but_for_time(printed):
    return json.loads(printed) | {"seconds": None}


def are_gone(processes):
    return not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in processes)


def test_a_cluster_gives_the_result_of_the_local_run(evopool):
    (code, there, _), (_, here, _) = evopool(*FIT, "--json"), evopool(*FIT, "--json", url=None)
    assert code == 0
    assert but_for_time(there) == but_for_time(here)


def test_the_estimator_finds_the_same_front_on_a_cluster(up, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(up.folder))
    inputs = np.random.default_rng(0).uniform(1, 5, (200, 3))
    target = np.sin(inputs).prod(axis=1)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "No worker is connected")  # they may still be starting
        here, there = (
            SymbolicRegressor(url=url, evaluations=5000, random_state=0).fit(inputs, target)
            for url in (None, up.url)
        )
    assert there.front_ == here.front_
    np.testing.assert_array_equal(there.predict(inputs), here.predict(inputs))


def test_the_estimator_leaves_a_run_on_the_cluster_only_if_asked(up, evopool):
    def stored():
        return {run["id"] for run in json.loads(evopool("runs", "--json")[1])}

    inputs, before = np.random.default_rng(0).uniform(1, 5, (60, 2)), stored()
    model = SymbolicRegressor(url=up.url, evaluations=300, random_state=0)
    search = GridSearchCV(model, {"max_size": [5, 9]}, cv=2, error_score="raise")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "No worker is connected")
        search.fit(inputs, inputs.prod(axis=1))
        assert (stored(), search.best_estimator_.run_id_) == (before, None)
        model.set_params(keep_run=True).fit(inputs, inputs.prod(axis=1))
    assert stored() == before | {model.run_id_}
    assert json.loads(evopool("result", model.run_id_, "--json")[1]) == model.result_


def test_the_example_calibrates_its_model_here_and_on_the_cluster(up):
    here, there = (
        subprocess.check_output([sys.executable, CALIBRATE, *url], env=up.environment, text=True)
        for url in ([], [up.url])
    )
    assert here == there
    found = {name: float(value) for name, value in re.findall(r"(\w+) = (\S+)", here)}
    truth = {"growth": 0.42, "saturation": 1.8, "cell_yield": 0.5, "decay": 0.03, "misfit": 0.034}
    assert found == pytest.approx(truth, rel=0.1)


def test_up_names_an_objective_that_it_cannot_load(evopool, tmp_path):
    code, _, message = evopool("up", "--objective", "math:cost", "--data-dir", tmp_path, url=None)
    assert (code, "has no function 'cost'" in message) == (2, True)


def test_a_detached_run_is_listed_watched_extended_and_deleted(evopool, tmp_path):
    run = evopool(*FIT, "--detach", "--name", "night \x1b[2J")[1].strip()
    assert "The budget was spent" in evopool("watch", run)[1]
    assert re.search(rf"{run}  finished .*'night \\x1b\[2J'", evopool("runs")[1])
    assert evopool("extend", run, "--evaluations", "1e4")[0] == 0
    result = evopool("result", run, "--wait", "--json", "--out", tmp_path / "model.json")[1]
    assert 30_000 < json.loads(result)["evaluations"] <= 40_000
    assert evopool("predict", tmp_path / "model.json", EXAMPLE, url=None)[1].count("\n") == 1031
    assert evopool("delete", run)[0] == 0
    assert evopool("result", run) == (2, "", f"evopool: there is no run {run}\n")


def test_ctrl_c_detaches_and_says_how_to_come_back(up, evopool):
    with up.spawn("fit", EXAMPLE, "--seconds", 600, "--url", up.url) as fit:
        run = next(line for line in fit.stderr if line.startswith("Started run")).split()[2]
        fit.send_signal(signal.SIGINT)
        assert f"evopool watch {run} --url {up.url}" in fit.stderr.read()
    assert "Still running" in evopool("result", run)[1]
    assert evopool("cancel", run)[0] == 0
    assert json.loads(evopool("result", run, "--wait", "--json")[1])["stop_reason"] == "cancelled"


def test_the_curl_commands_of_the_readme_show_the_run_its_species_and_its_formula(up):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    script = next(block for block in blocks if "curl" in block).replace(":8000", f":{up.port}")
    shown = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        cwd=ROOT,
        env=up.environment | {"no_proxy": "*"},
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    assert '"detail"' not in shown
    for field in ('"state":"finished"', '"population":', '"front":'):
        assert field in shown


def test_only_the_owner_reads_the_token_and_the_data(up):
    assert (up.folder / "evopool" / "token").stat().st_mode & 0o777 == 0o600
    assert all(path.stat().st_mode & 0o077 == 0 for path in up.data_dir.rglob("*"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["extend", "0123456789ab"], "how many more"),
        (["watch", "../workers"], "there is no run"),
        ([*FIT, "--set", "no_such=1"], "unknown setting"),
    ],
)
def test_bad_input_gets_one_message(evopool, arguments, cause):
    code, output, message = evopool(*arguments)
    assert (code, output, message.count("\n")) == (2, "", 1)
    assert cause in message


def test_a_wrong_token_or_url_is_named(evopool, monkeypatch):
    monkeypatch.setattr("evopool.remote.FIRST_CONTACT_SECONDS", 0)
    assert "is not the URL of a store" in evopool("runs", url="localhost:8000")[2]
    code, _, message = evopool("runs", url=f"http://127.0.0.1:{free_port()}")
    assert (code, "does not answer" in message) == (1, True)
    monkeypatch.setenv("EVOPOOL_TOKEN", "not-the-token")
    assert "the token is missing or wrong" in evopool("runs")[2]


def test_the_token_of_this_machine_goes_to_no_other(evopool, monkeypatch):
    monkeypatch.setattr("evopool_core.protocol.access.is_this_machine", lambda host: False)
    code, _, message = evopool("runs")
    assert (code, "set EVOPOOL_TOKEN" in message) == (2, True)


def test_a_second_up_on_the_same_folder_or_port_is_refused(up):
    same_folder = [*up.command, "--port", free_port()]
    same_port = ["up", "--data-dir", up.folder / "other", "--port", up.port]
    for arguments, cause in [(same_folder, "another `evopool up`"), (same_port, "in use")]:
        with up.spawn(*arguments) as second:
            assert (cause in second.stderr.read(), second.wait()) == (True, 2)


def test_up_restarts_what_dies_and_nothing_outlives_it(evopool, up):
    own = Up(up.folder, workers=1)
    own.command[-1] = up.folder / "own"
    with own.running():
        run = evopool(*FIT, "--detach", url=own.url)[1].strip()
        for child in own.family():
            if child.name() != "sh":
                child.kill()
        wait_for(lambda: evopool("runs", url=own.url)[0] == 0)
        code, before, _ = evopool("watch", run, "--json", url=own.url)
        family = own.family()
        family[-1].suspend()
    wait_for(lambda: are_gone(family))  # `up` was killed
    with own.running():
        assert code == 0
        assert (0, before) == evopool("result", run, "--json", url=own.url)[:2]
        family = own.family()
        own.process.terminate()
        assert own.process.wait() == 0
        assert are_gone(family)


def test_the_output_of_up_signs_in_once_and_does_not_hold_the_token(tmp_path):
    with Up(tmp_path, workers=0).running() as own:
        greeting = own.process.stdout.readline()
        code = {"Evopool-Code": re.search(rf"{own.url}/#code=(\S+)", greeting)[1]}
        first, again = (
            httpx.post(f"{own.url}/v1/sign-in", headers=code, trust_env=False) for _ in range(2)
        )
        own.process.terminate()
        output = greeting + own.process.stdout.read() + own.process.stderr.read()
    token = (tmp_path / "evopool" / "token").read_text().strip()
    assert (first.json(), again.status_code) == ({"token": token}, 401)
    assert token not in output
