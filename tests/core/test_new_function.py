"""A new function is one row of the table: a copy of the core gets two, and runs."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import evopool_core
from evopool_core.kernel.opcodes import COLUMN, CONSTANT, OPCODES
from tests.released.stored import EXPECTED, FOLDER, assert_goes_on

END_OF_TABLE = "\n)\n\n\n@dataclass(frozen=True)\nclass FunctionSet"
ROWS = """
    Function("asinh", 1, lambda m, x: m.asinh(x), lambda m, x, y: (1/m.sqrt(1 + x*x),), parity=-1),
    Function(
        "hypot",
        2,
        lambda m, a, b: m.sqrt(a * a + b * b),
        lambda m, a, b, y: (a / y, b / y),
        parity=1,
        forms={"sympy": Form("sqrt(({0})**2 + ({1})**2)"), "excel": Form("SQRT(SUMSQ({0},{1}))")},
    ),"""
COMMAND = "import sys; from evopool.cli.main import main; sys.exit(main(sys.argv[1:]))"
FORMULAS = """
import json, sympy
from evopool import SymbolicRegressor
from evopool_core.formula.bounds import bounds
from evopool_core.formula.parsing import parse_formula
from evopool_core.formula.printing import to_python
from evopool_core.formula.simplifying import Simplifier

box, names = [(-3.0, 1.0), (4.0, 4.0)], ["a", "b"]
text = "hypot(-a, -2*b) + hypot(a, b + b) + hypot(b, a) + hypot(3, 4)*asinh(-a)"
model, point = SymbolicRegressor.load("model.json"), {"a": 1.5, "b": 2.5, "c": -0.5}
exec(model.to_numpy(), module := {})
forms = model.to_sympy(), sympy.sympify(open("sympy.txt").read())
print(json.dumps({
    "simplified": to_python(Simplifier(box).simplify(parse_formula(text, names)), names),
    "bounds": bounds(parse_formula("hypot(a, b)", names), box),
    "values": [float(module["predict"](**point)), *(float(form.subs(point)) for form in forms)],
    "texts": [model.to_latex(), model.to_mathml(), model.to_c(), model.to_excel()],
}))
"""


def test_the_opcodes_that_runs_have_stored_keep_their_meaning():
    released = "+ - * / pow neg square sqrt abs exp log sin cos tan tanh"
    assert (CONSTANT, COLUMN) == (0, 1)
    assert [OPCODES[name] for name in released.split()] == list(range(2, 17))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extended")
    shutil.copytree(FOLDER, folder, dirs_exist_ok=True)
    core = shutil.copytree(Path(evopool_core.__file__).parent, folder / "evopool_core")
    table = core / "formula/functions.py"
    assert table.read_text().count(END_OF_TABLE) == 1
    table.write_text(table.read_text().replace(END_OF_TABLE, ROWS + END_OF_TABLE))
    return folder


@pytest.fixture(scope="module")
def python(folder, pytestconfig):
    """Python finds the copy first, since it is in the working folder."""
    cache = {"EVOPOOL_CACHE_DIR": str(pytestconfig.cache.mkdir("extended-kernel"))}

    def run(code, *arguments, exit_code=0):
        command = [sys.executable, "-c", code, *map(str, arguments)]
        done = subprocess.run(
            command, cwd=folder, env=os.environ | cache, capture_output=True, text=True, check=False
        )
        assert done.returncode == exit_code, done.stderr
        return done.stderr if exit_code else done.stdout

    return run


def test_they_are_fitted_simplified_and_exported(python, folder):
    a, b, c = np.random.default_rng(0).uniform(-3, 3, (3, 100))
    table = np.column_stack([a, b, c, np.hypot(a, 1.7 * b) + np.arcsinh(2.3 * c)])
    np.savetxt(folder / "t.csv", table, delimiter=",", header="a,b,c,y", comments="")
    options = "--functions", "+,*,asinh,hypot", "--evaluations", 50_000, "--out", "model.json"
    found = json.loads(python(COMMAND, "fit", "t.csv", *options, "--json"))
    assert found["test_rmse"] < 1e-9 and "hypot(" in found["formula"]
    (folder / "sympy.txt").write_text(python(COMMAND, "export", "model.json", "--to", "sympy"))
    used = json.loads(python(FORMULAS))
    assert used["simplified"] == "2*hypot(a, 2*b) - 5*asinh(a) + hypot(b, a)"
    assert used["bounds"] == [4, 5]
    assert used["values"] == pytest.approx([np.hypot(1.5, 1.7 * 2.5) + np.arcsinh(-1.15)] * 3)
    parts = r"\operatorname{hypot}\left(", "<mo>,</mo>", " hypot(", "SUMSQ("
    assert all(
        part in text.replace("*", " ") for part, text in zip(parts, used["texts"], strict=True)
    )


def test_a_search_with_no_function_left_to_draw_keeps_its_trees_whole(python):
    options = "--functions", "asinh", "--evaluations", 30_000, "--json"
    assert json.loads(python(COMMAND, "fit", "wear.csv", *options))["size"] > 1


def test_what_was_stored_with_columns_of_their_names_still_opens(python):
    predicted = python(COMMAND, "predict", "wear.json", "wear-new.csv").split()[1:]
    assert list(map(float, predicted)) == pytest.approx(EXPECTED["wear.json"]["chosen"])
    run = EXPECTED["default.checkpoint"]
    assert "atan" in run["so_far"]["formula"]
    assert_goes_on(json.loads(python(COMMAND, *run["arguments"])), run["so_far"])


@pytest.mark.parametrize("option", [("--functions", "+,hypot"), ("--start-from", "hypot(atan, 1)")])
def test_a_function_that_a_column_would_hide_is_refused(python, option):
    message = python(COMMAND, "fit", "wear.csv", *option, exit_code=2)
    assert "'hypot' is both a function and a column: rename the column" in message
