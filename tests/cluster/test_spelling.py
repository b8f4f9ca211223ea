"""A message names an option as its caller types it: a flag, a keyword or a field."""

import ast
import re
from pathlib import Path

import pytest

import evopool_core
from evopool import SymbolicRegressor, minimize
from tests.client.conftest import evopool  # noqa: F401

TABLE = "id,a,y\n" + "".join(f"{n},{n * n % 7},{n * n % 11}\n" for n in range(1, 41))
STRAY = TABLE + "41,-inf,1\n42,not read,2\n"
WORKERS = 1


def test_on_the_command_line(evopool):  # noqa: F811
    Path("table.csv").write_text(TABLE)
    Path("stray.csv").write_text(STRAY)
    assert "evopool: --max-size: " in evopool("fit", "table.csv", "--max-size", 0).err
    assert "--missing=-inf --missing 'not read'" in evopool("fit", "stray.csv").err
    assert "(--columns keeps it)" in evopool("fit", "table.csv", "--evaluations", 100).err
    assert "--x0 has 2 values" in evopool("minimize", "a:b", "--bounds", "0:1", "--x0", "0,0").err


def test_in_python():
    for name in ("max_size", "random_state"):
        with pytest.raises(ValueError, match=f"^{name}"):
            SymbolicRegressor(**{name: -1}).fit([[1], [2]], [1, 2])
    with pytest.raises(ValueError, match=r"^on_error: "):
        minimize(sum, [(0, 1)], on_error="ignore")


def test_over_http(http, rig):
    def start(table, **fields):
        dataset = http.post("/v1/datasets", content=table).json()["id"]
        return http.post("/v1/runs", json={"dataset": dataset} | fields).json()

    assert start(TABLE, max_size=0)["detail"].startswith("max_size: ")
    assert start(STRAY)["detail"].endswith('"missing": ["-inf", "not read"]')
    notes = rig.finish(start(TABLE, evaluations=100)["id"]).data.notes
    assert '("columns" keeps it)' in notes[0]


def test_no_message_of_the_core_has_a_flag_written_into_it():
    for file in Path(evopool_core.__file__).parent.rglob("*.py"):
        nodes = list(ast.walk(ast.parse(file.read_text())))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        texts = [n.value for n in nodes if isinstance(n, ast.Constant) and n not in docstrings]
        flagged = [text for text in texts if re.search(r"--[a-z]", str(text))]
        assert not flagged, f"{file.name} should name the option through `errors.option`"
