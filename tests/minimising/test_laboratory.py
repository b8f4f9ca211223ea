"""Choices, steps, programs, earlier calls and ways to stop, in Python and on the command line."""

import json
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from evopool import minimize
from tests.minimising.test_minimize import Noting, bowl, course

MIXED = {"k": {"choice": ["rbf", "poly", "=1"]}, "t": {"low": 0, "high": 10, "step": 0.5}}
PROGRAM = """
import json, sys
k, t = sys.argv[1], float(sys.argv[2])
print("starting")
if k == "bad":
    sys.exit("mesh \\x1b[2J did not converge")
print(json.dumps({"value": (t - 7) ** 2 + len(k), "stress": 50 * t}))
"""
COMMAND = f"{shlex.quote(sys.executable)} -IS sim.py {{k}} {{t}}"
run = partial(minimize, bounds=[(-5, 5)] * 2, evaluations=40, seed=0)


@pytest.fixture
def found(evopool):
    Path("sim.py").write_text(PROGRAM)
    Path("lab.py").write_text("def misfit(x): return {'value': [*(x - 1), 1], 'size': x @ x}")
    return lambda *words: json.loads(evopool("minimize", *words, "--json").out)


def test_a_call_by_name_gets_a_choices_value_and_maximize_keeps_the_sign():
    result = run(
        lambda k, t: len(k) - (t - 3.3) ** 2, bounds=MIXED, by_name=True, maximize=True, target=3.9
    )
    assert (result.parameters, result.x.tolist()) == ({"k": "poly", "t": 3.5}, [1, 3.5])
    assert (result.fun, result.stop_reason) == (pytest.approx(3.96), "target")


def test_patience_counts_the_calls_since_the_last_gain():
    noting = Noting(lambda x: max(10 - len(noting.points), 0))
    result = run(noting, patience=7, noisy=False)
    assert (result.nfev, result.stop_reason, result.success) == (10 + 7, "patience", True)


def test_a_callback_sees_each_generation_and_may_stop_the_run():
    def callback(result):
        seen.append((result.nfev, result.fun))
        if result.nfev == 12:
            raise StopIteration

    seen = []
    result = run(bowl, batch=4, callback=callback)
    assert [calls for calls, _ in seen] == [4, 8, 12] and seen[-1][1] == result.fun
    assert (result.nfev, result.stop_reason) == (12, "callback")


def test_a_best_point_on_a_bound_is_pointed_out():
    assert not run(bowl).warnings
    (warning,) = run(bowl, bounds={"a": (-5, 5), "b": (2, 5)}).warnings
    assert "the low bound of b" in warning


def test_the_batch_follows_the_jobs_and_a_resumed_run_keeps_its_own(tmp_path):
    saved = partial(run, bowl, checkpoint=tmp_path / "run")
    with ThreadPoolExecutor(2) as threads:
        assert (run(bowl).batch, saved(executor=threads, evaluations=10).batch) == (1, 8)
    resumed = saved()
    assert (resumed.batch, course(resumed)) == (8, course(run(bowl, batch=8)))
    with pytest.raises(ValueError, match="in its batch"):
        saved(batch=1)


@pytest.mark.parametrize(
    "options",
    [
        {"residuals": True, "constraints": ["size <= 1", "x0 <= x1"]},
        {"maximize": True, "patience": 30, "known": ([[0, 0]], [-3])},
    ],
)
def test_a_resumed_run_ends_as_an_undisturbed_one(tmp_path, options):
    def reply(x):
        return {"value": x - 1 if "residuals" in options else -bowl(x), "size": x @ x}

    saved = partial(run, reply, batch=4, checkpoint=tmp_path / "run", **options)
    saved(evaluations=10)
    resumed, whole = saved(), saved(checkpoint=None)
    assert resumed | {"x": 0, "seconds": 0} == whole | {"x": 0, "seconds": 0}


def test_known_calls_cost_nothing_and_are_not_made_again():
    points, noting = np.random.default_rng(0).uniform(-5, 5, (12, 2)), Noting()
    result = run(noting, known=(points, [*map(bowl, points[:-1]), np.nan]), evaluations=3)
    assert (result.nfev, len(noting.points)) == (3, 3) and result.fun < 1e-4


def test_a_program_is_minimised_and_its_log_serves_as_known_calls(found):
    words = ["--command", COMMAND, "--bounds", "k=choice:rbf:a;b=$c d,t=0:10:step=0.5"]
    words += ["--constraint", "stress <= 250"]
    first = found(*words, "--evaluations", 20, "--log", "log.csv")
    assert (first["parameters"], first["outputs"]) == ({"k": "rbf", "t": 5}, {"stress": 250})
    assert Path("log.csv").read_text().startswith("k,t,stress,value,seconds,error\n")
    again = found(*words, "--evaluations", 1, "--known", "log.csv")
    assert (again["parameters"], again["nfev"]) == (first["parameters"], 1)


def test_a_failed_program_shows_its_own_error_output(found, evopool):
    code, _, err = evopool("minimize", "--command", COMMAND, "--bounds", "k=choice:bad,t=0:1")
    assert code == 1 and r'exited with code 1 and wrote "mesh \x1b[2J did not converge"' in err


def test_a_log_keeps_residuals_and_outputs_to_the_last_digit(found, evopool):
    words = ["lab:misfit", "--bounds", "a=-5:5,b=-5:5", "--residuals", "--constraint", "size<=9"]
    first = found(*words, "--evaluations", 15, "--log", "log.csv")
    out = evopool("minimize", *words, "--evaluations", 1, "--known", "log.csv").out
    assert first["standard_errors"] == pytest.approx({"a": 1, "b": 1}, rel=1e-3)
    assert f"a    = {first['x'][0]!r} ± 1\n" in out


def test_a_workbook_serves_as_known_calls(found):
    book = openpyxl.Workbook()
    for row in [("T", "K", "yield"), (3, "rbf", -5), (4, "Poly", None), (40, "rbf", -9)]:
        book.active.append(row)
    book.save("lab.xlsx")
    words = ["--command", COMMAND, "--bounds", "k=choice:rbf:poly,t=0:10", "--known", "lab.xlsx"]
    result = found(*words, "--evaluations", 2)
    assert (result["parameters"], result["fun"]) == ({"k": "rbf", "t": 3}, -5)
    assert result["settings"]["known"] == 2  # the third lies outside the bounds


def test_no_feasible_point_is_a_failure(evopool):
    code, out, err = evopool("minimize", "math:fsum", "--bounds", "0:1", "--constraint", "x0>=2")
    assert code == 1 and "x0 = 1.0" in out and "no point was feasible" in err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--bounds 0:1", "MODULE:FUNCTION or with --command"),
        ("--command 'no-such-program {x0}' --bounds 0:1", "no program"),
        ("--command 'echo {a}' --bounds b=0:1", "{a}, which is none"),
        ("--command 'echo {a}' --bounds a=0:1,b=0:1", "lacks {b}"),
        ("--command 'echo {a} | cat' --bounds a=0:1", "without a shell"),
        ("math:fsum --bounds 0:1:step=0", "above 0"),
        ("math:fsum --bounds k=choice:a:a", "twice"),
        ("math:fsum --bounds 0:1:step=0.5 --x0 0.2", "steps of 0.5"),
        ("math:fsum --bounds 0:1 --constraint x0<1", "<=, >= or =="),
        ("math:fsum --bounds 0:1 --constraint 'x0<=1 and x0>=0'", "give each by itself"),
        ("math:fsum --bounds 0:1 --constraint x[0]<=1", "by name: 'x0'"),
        ("math:fsum --bounds k=choice:a:b --constraint k<=1", "choice of words"),
        ("math:fsum --bounds 0:1 --residuals --maximize", "excludes --maximize"),
        ("math:fsum --bounds 0:1 --residuals --method code", "only the default method"),
        ("math:fsum --bounds 0:1 --known missing.csv", "missing.csv"),
    ],
)
def test_bad_input_gets_one_line(evopool, words, cause):
    code, out, err = evopool("minimize", *shlex.split(words))
    assert (code, out, err.count("\n")) == (2, "", 1) and cause in err


def test_a_program_may_put_commas_between_its_residuals(found):
    words = "--command", "echo {a},0.5", "--bounds", "a=-1:2", "--residuals", "--evaluations", "8"
    assert found(*words)["fun"] == pytest.approx(0.25)


@pytest.mark.parametrize("fun", [lambda a, goal: (a - goal) ** 2, lambda goal, a: (a - goal) ** 2])
def test_args_take_the_places_that_names_leave(fun):
    result = run(fun, bounds={"a": (-5, 5)}, by_name=True, args=(2,), evaluations=15)
    assert result.parameters == {"a": pytest.approx(2, abs=1e-3)}
