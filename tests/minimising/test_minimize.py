"""`minimize`, with its calls in this process."""

import csv
import math
import os
import signal
import subprocess
import sys
import threading
import traceback
import warnings
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from functools import partial

import numpy as np
import pytest
from scipy.optimize import Bounds, OptimizeResult

from evopool import ObjectiveError, Optimizer, minimize

BOX = [(-5, 5)] * 3
PAPER_METHODS = [{"method": "code"}, {"method": "cbs-code"}]


def bowl(x):
    return float(((x - 1.25) ** 2).sum())


class Noting:
    def __init__(self, function=bowl):
        self.function, self.points = function, []

    def __call__(self, x):
        self.points.append(x.tolist())
        return self.function(x)


def course(result):
    return result.x.tolist(), result.fun, result.nfev, result.failed, result.nit


@pytest.mark.parametrize("options", [{"batch": 1}, {"batch": 12}, *PAPER_METHODS], ids=str)
def test_it_is_the_optimisers_own_loop(options):
    optimizer, asks = Optimizer(BOX, seed=3, noisy=False, **options), []
    while optimizer.nfev < 300:
        points = optimizer.ask()[: 300 - optimizer.nfev]
        asks.append(len(points) == len(optimizer.ask()))
        optimizer.tell(points, [bowl(x) for x in points])
    result = minimize(bowl, BOX, evaluations=300, seed=3, noisy=False, **options)
    assert isinstance(result, OptimizeResult) and result.success
    assert course(result) == (optimizer.x.tolist(), optimizer.fun, 300, 0, sum(asks))


def test_calls_are_made_in_the_callers_thread_and_the_seed_repeats_the_run():
    threads = set()
    first = minimize(lambda x: threads.add(threading.current_thread()) or bowl(x), [(-5, 5)])
    assert (threads, first.nfev) == ({threading.current_thread()}, 1000)
    assert course(minimize(bowl, [(-5, 5)], seed=first.seed)) == course(first)


@pytest.mark.parametrize(
    ("function", "bounds", "evaluations"),
    [
        (bowl, [(2, 2), (-5, 5)], 200),
        (bowl, [(-5, 5)], 200),
        (bowl, BOX, 1),
        (bowl, BOX, 5),
        (lambda x: 7.0, BOX, 500),
        (bowl, [(1e-3, 10, "log"), (-3, 9, "int")], 300),
    ],
    ids=["equal bounds", "one dimension", "one call", "five calls", "flat", "log and int"],
)
def test_no_point_is_outside_the_bounds_and_nfev_is_the_true_count(function, bounds, evaluations):
    noting = Noting(function)
    result = minimize(noting, bounds, evaluations=evaluations, seed=0)
    points, (low, high) = np.array(noting.points), np.array([bound[:2] for bound in bounds]).T
    assert ((low <= points) & (points <= high)).all()
    assert result.nfev == len(points) == evaluations
    assert result.success and result.fun == function(result.x) == min(map(function, points))


def test_a_finite_space_ends_when_each_point_has_had_one_call():
    noting = Noting()
    result = minimize(noting, {"a": (0, 4, "int"), "b": (0, 3, "int"), "c": (2, 2)}, seed=0)
    assert len(set(map(tuple, noting.points))) == 20
    assert len(noting.points) == result.nfev == 20 + 1  # which looks for noise
    assert (result.stop_reason, result.success) == ("exhausted", True)
    assert repr(result.parameters) == "{'a': 1, 'b': 1, 'c': 2.0}"


@pytest.mark.parametrize(
    ("widths", "best"), [([1e-9, 1, 1e9], 0.3), ([1, 1, 1], 1)], ids=["widths", "on a bound"]
)
def test_an_awkward_box_is_as_easy_as_the_unit_box(widths, best):
    def calls(widths, best, seed):
        bounds = [(0, width) for width in widths]
        result = minimize(
            lambda x: ((x / widths - best) ** 2).sum(), bounds, target=1e-6, seed=seed, seconds=60
        )
        assert result.success
        return result.nfev

    awkward, plain = (
        np.median([calls(*box, seed) for seed in range(3)])
        for box in ((widths, best), ([1, 1, 1], 0.3))
    )
    assert awkward <= 2 * plain


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_a_value_that_is_not_finite_ranks_last(bad):
    noting = Noting(lambda x: bad if x[0] < 1 or len(noting.points) <= 100 else bowl(x))
    result = minimize(noting, BOX, evaluations=1500, seed=0)
    assert result.success and result.fun == bowl(result.x) < 1
    assert result.failed == 100 + sum(x[0] < 1 for x in noting.points[100:])
    result = minimize(lambda x: bad, BOX, evaluations=50, seed=0)
    assert (result.success, result.fun, result.failed) == (False, math.inf, 50)
    assert np.isfinite(result.x).all() and "no value was finite" in result.message


def test_an_objective_may_change_its_argument():
    def vandal(x):
        value = bowl(x)
        x[:] = np.nan
        return value

    assert course(minimize(vandal, BOX, evaluations=300, seed=0)) == course(
        minimize(bowl, BOX, evaluations=300, seed=0)
    )


@pytest.mark.parametrize(
    "two",
    [2, np.float32(2), np.int8(2), np.array(2.0), np.array([[2]]), [2.0], Decimal(2)],
    ids=repr,
)
def test_one_number_may_come_in_any_wrapping(two):
    assert minimize(lambda x: two, BOX, evaluations=1).fun == 2


@pytest.mark.parametrize("returned", [None, "2", [1, 2], np.empty(0), 1j, {}], ids=repr)
def test_anything_else_is_an_error(returned):
    with pytest.raises(ObjectiveError, match=r"returned .* instead of one number at x=\["):
        minimize(lambda x: returned, BOX)


@pytest.mark.parametrize("raised", [ZeroDivisionError("no good"), SystemExit(3)], ids=repr)
def test_an_error_comes_with_its_point_and_the_best_so_far(raised):
    def fragile(x):
        if len(noting.points) == 21:
            raise raised
        return bowl(x)

    noting = Noting(fragile)
    with pytest.raises(ObjectiveError) as caught:
        minimize(noting, BOX, seed=0)
    error, (*good, bad) = caught.value, noting.points
    assert f"{type(raised).__name__}: {raised} (test_minimize.py, line" in str(error)
    assert str(bad) in str(error) and error.x.tolist() == bad and error.__cause__ is raised
    assert error.result.fun == min(bowl(np.array(x)) for x in good)
    assert (error.result.nfev, error.result.failed, error.result.success) == (21, 1, False)


def test_a_skipped_error_is_as_a_nan():
    run = partial(minimize, bounds=BOX, evaluations=300, seed=0, on_error="skip")
    result = run(lambda x: bowl(x) if x[0] > 0 else 1 / 0)
    assert course(result) == course(run(lambda x: bowl(x) if x[0] > 0 else math.nan))
    assert result.failed and "ZeroDivisionError" in result.error


def test_a_target_gives_the_same_true_count_on_any_number_of_threads():
    alone, noting = minimize(bowl, BOX, target=0.1, seed=0, batch=8), Noting()
    with ThreadPoolExecutor(4) as threads:
        together = minimize(noting, BOX, target=0.1, seed=0, executor=threads)
    assert course(together) == course(alone)
    assert (alone.stop_reason, alone.fun <= 0.1, alone.nfev) == ("target", True, len(noting.points))
    assert not minimize(bowl, BOX, target=-1, evaluations=10).success


def test_args_x0_and_seconds():
    calls = []
    result = minimize(
        lambda x, shift, calls: calls.append(x) or bowl(x - shift),
        Bounds([-5, -5], [5, 5]),
        args=(2, calls),
        x0=[3.25, 3.25],
        seconds=0.2,
        seed=np.int64(1),
    )
    assert calls[0].tolist() == result.x.tolist() == [3.25, 3.25]
    assert (result.stop_reason, result.nfev) == ("seconds", len(calls))


def test_each_call_that_asks_gets_an_empty_folder_that_is_then_removed():
    folders = []

    def simulate(x, scratch):
        assert not any(scratch.iterdir())
        (scratch / "input").write_text(str(x))
        folders.append(scratch)
        return bowl(x)

    minimize(simulate, BOX, evaluations=5)
    assert len(set(folders)) == 5 and not any(folder.exists() for folder in folders)
    assert minimize(lambda x, scratch: scratch, BOX, args=4, evaluations=1).fun == 4


def test_each_call_that_asks_gets_a_seed_of_its_own():
    def seeds(seed):
        seen = []
        minimize(lambda x, scratch, call_seed: seen.append(call_seed) or 0, BOX, **options(seed))
        return seen

    def options(seed):
        return {"evaluations": 20, "seed": seed, "x0": [0, 0, 0]}

    assert seeds(0) == seeds(0) and len({*seeds(0), *seeds(2**64 - 1)}) == 40
    assert minimize(lambda x, call_seed=7: call_seed, BOX, evaluations=1).fun == 7


def test_one_pair_of_bounds_holds_for_all_of_x0():
    result = minimize(bowl, Bounds(-2, 2), x0=np.zeros(3), evaluations=20, seed=0)
    assert course(result) == course(
        minimize(bowl, [(-2, 2)] * 3, x0=[0] * 3, evaluations=20, seed=0)
    )
    assert Optimizer(Bounds(-2, 2), x0=[1, 1]).ask()[0].tolist() == [1, 1]


def test_a_first_call_that_fails_with_escape_codes_can_be_printed():
    def hostile(x):
        raise ValueError(chr(27) + "[2J")

    with pytest.raises(ObjectiveError) as caught:
        minimize(hostile, BOX)
    shown = "".join(traceback.format_exception(caught.value)) + repr(caught.value.result)
    assert chr(27) not in shown and "in hostile" in shown and "parameters: {}" in shown


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("swallows", [False, True])
def test_ctrl_c_ends_a_call_and_keeps_the_best_so_far(swallows, number):
    def slow(x):
        try:
            if len(noting.points) == 12:
                os.kill(os.getpid(), number)
                threading.Event().wait(600)
        except KeyboardInterrupt:
            if swallows:
                return -1
            raise
        return bowl(x)

    noting = Noting(slow)
    result = minimize(noting, BOX, seed=0)
    assert (result.stop_reason, result.success) == ("interrupted", False)
    assert course(result) == course(minimize(bowl, BOX, seed=0, evaluations=11))


def test_a_programs_own_handler_is_left_alone_and_a_fork_still_ends_at_sigterm():
    def forking(x):
        if (child := os.fork()) == 0:
            try:
                signal.raise_signal(signal.SIGTERM)
            finally:
                os._exit(0)
        signal.raise_signal(signal.SIGHUP)
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

    heard = []
    before = signal.signal(signal.SIGHUP, lambda *_: heard.append(1))
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of the fork
        result = minimize(forking, BOX, evaluations=2)
    signal.signal(signal.SIGHUP, before)
    assert (result.success, result.fun, heard) == (True, -signal.SIGTERM, [1, 1])
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL


def test_the_log_has_every_call_and_replaces_no_other_file(tmp_path):
    log, noting = tmp_path / "calls.csv", Noting(lambda x: bowl(x) if x[1] > 2 else [][0])
    bounds = {"=SUM(A1)": (-5, 5), "n": (0, 9, "int")}
    for _ in range(2):
        result = minimize(noting, bounds, evaluations=30, seed=0, on_error="skip", log=log)
    header, *rows = csv.reader(log.read_text().splitlines())
    assert header == ["'=SUM(A1)", "n", "value", "seconds", "error"]
    assert [[float(row[0]), int(row[1])] for row in rows] == noting.points[30:]
    assert min(float(row[2]) for row in rows if row[2]) == result.fun
    assert sum("IndexError" in row[4] for row in rows) == result.failed > 0
    assert (tmp_path / "calls.1.csv").read_text().count("\n") == 1 + 30
    minimize(bowl, BOX, evaluations=1, log=log)
    assert list(csv.reader((tmp_path / "calls.2.csv").read_text().splitlines())) == [header, *rows]
    log.write_text("t,y\n1,2\n")
    with pytest.raises(ValueError, match="not a log"):
        minimize(bowl, BOX, log=log)
    assert log.read_text() == "t,y\n1,2\n"


def test_a_log_that_cannot_be_written_stops_the_run_and_keeps_the_best_so_far(tmp_path):
    os.mkfifo(log := tmp_path / "pipe")
    reader = os.fdopen(os.open(log, os.O_RDONLY | os.O_NONBLOCK))
    with pytest.raises(ObjectiveError, match="BrokenPipeError") as caught:
        minimize(lambda x: reader.close() or 3, BOX, log=log)
    assert (caught.value.result.fun, caught.value.result.nfev) == (3, 1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"fun": 3}, "fun must be"),
        ({"fun": "math"}, "MODULE:FUNCTION"),
        ({"fun": "math:pi"}, "not a function"),
        ({"bounds": [(1, 0)]}, "above its high"),
        ({"bounds": []}, "from 1 to"),
        ({"evaluations": 0}, "evaluations"),
        ({"method": "cma"}, "cbs-code"),
        ({"target": math.nan}, "target"),
        ({"x0": [9, 0, 0]}, "x0"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"on_error": "ignore"}, "on_error"),
        ({"executor": 4}, "executor"),
        ({"classifier": object()}, "cbs-code"),
        ({"log": "no/such/folder.csv"}, "no folder"),
        ({"url": "http://127.0.0.1:1"}, "top level of a file"),
        ({"n_jobs": 2, "args": threading.Lock()}, "cannot be sent"),
    ],
)
def test_bad_input_is_refused_before_any_call(options, cause):
    noting = Noting()
    with pytest.raises((ValueError, TypeError), match=cause):
        minimize(**{"fun": noting, "bounds": BOX} | options)
    assert not noting.points


def test_a_script_needs_no_guard_and_loads_no_compiler(tmp_path):
    (tmp_path / "script.py").write_text(
        "import sys, evopool\n"
        "def cost(x): return float(abs(x - CENTRE).sum())\n"
        "CENTRE = 0.5\n"
        "options = {'evaluations': 20, 'seed': 0, 'batch': 2}\n"
        "def run(n): return evopool.minimize(cost, [(0, 1)], n_jobs=n, **options)\n"
        "print(run(1).fun == run(2).fun, {'numba', 'sklearn', 'httpx'} & set(sys.modules))\n"
    )
    ran = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True)
    assert (ran.stdout, ran.stderr) == (b"True set()\n", b"")
