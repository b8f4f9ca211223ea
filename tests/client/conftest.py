import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from evopool.cli.main import main
from evopool_core.formula.expression import size
from evopool_core.formula.printing import to_python
from evopool_core.regression.data.dataset import TableOptions, read_dataset
from evopool_core.regression.model import Model
from evopool_core.regression.model.result import FitResult


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture(scope="session")
def concrete():
    return Path(__file__).parents[2] / "examples/concrete.csv"


@pytest.fixture(scope="session")
def compiled():
    from evopool_core.regression.evolution.evolver import compile_search

    compile_search(on_compile=lambda: None)


@pytest.fixture
def evopool(capsys, monkeypatch, tmp_path):
    """Run the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as end:
            code = end.code
        return Outcome(code, *capsys.readouterr())

    return run


@pytest.fixture
def start(compiled, tmp_path):
    """Start Python as a process of its own, which is killed if the test leaves it running."""
    processes = []

    def run(*arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        command = [sys.executable, *map(str, arguments)]
        environment = os.environ | {"TERM": "xterm"}
        processes.append(
            subprocess.Popen(command, cwd=tmp_path, text=True, env=environment, **options)
        )
        return processes[-1]

    yield run
    for process in processes:
        with process:
            process.kill()


@pytest.fixture(scope="session")
def model_of():
    """Make the model of a table that has these expressions on its front. The last is chosen."""

    def make(table, *expressions, **options):
        content = table.encode() if isinstance(table, str) else table
        data = read_dataset(content, TableOptions(test_size=0, **options)).summary
        names = [variable.name for variable in data.inputs]
        front = [
            {"formula": to_python(e, names), "size": size(e), "train_rmse": 1, "test_rmse": None}
            for e in expressions
        ]
        run = {"evaluations": 1, "seconds": 1, "seed": 0, "stop_reason": None, "settings": {}}
        linear = {"train_rmse": 1, "test_rmse": None}
        result = FitResult(**front[-1], front=front, linear=linear, version="0", data=data, **run)
        return Model.from_json(Model(result, expressions).to_json())

    return make
