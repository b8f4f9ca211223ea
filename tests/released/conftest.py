import json
import shutil
import sys

import pytest

from evopool.cli.main import main
from tests.released.stored import FOLDER


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Work on a copy, since going on with a run writes to its file."""
    shutil.copytree(FOLDER, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    sys.modules.pop("objective", None)


@pytest.fixture
def evopool(capsys):
    """Run a command that must succeed, and give its output."""

    def run(*arguments):
        code = main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        assert code == 0, err
        return json.loads(out) if "--json" in arguments else out

    return run


@pytest.fixture
def cost(folder):
    from objective import cost

    return cost
